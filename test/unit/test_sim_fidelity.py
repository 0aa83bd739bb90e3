"""The simulator's model of the matrix engine. benchmarks/fidelity.py holds it to real kernels."""

import math

import numpy as np
import pytest

import xdsl_ttnn
from xdsl_ttnn import Builder
from xdsl_ttnn.sim.ops.error_function import erf, erfc
from xdsl_ttnn.sim.rounding import rounded


def product(first, second, dtype="bf16", **precision):
    b = Builder()
    document = b.finish(b.matmul(b.input(first, dtype), b.parameter(second, dtype)))
    xdsl_ttnn.set_precision(document, **precision)
    return document


@pytest.mark.parametrize(
    ("fidelity", "expected"),
    [
        ("lofi", 1),
        ("hifi2", 1 + 2**-5),
        ("hifi3", 1 + 2**-5 + 2**-7),
        ("hifi4", (1 + 2**-5) * (1 + 2**-7)),
    ],
)
def test_each_phase_adds_its_bits(fidelity, expected):
    document = product((1, 1), (1, 1), "f32", fidelity=fidelity)
    inputs = [[[-1 - 2**-7 - 2**-11]], [[1 + 2**-5 + 2**-10]]]  # no phase reads the last bits
    assert xdsl_ttnn.run(document, inputs, fidelity=True).results[0] == -expected
    assert xdsl_ttnn.run(document, inputs).results[0] < -expected


def test_sums_in_bf16_lose_more_the_longer_they_are():
    def error(terms, fp32):
        document = product((32, terms), (terms, 32), fidelity="hifi4", fp32_accumulation=fp32)
        plain, once, again = (xdsl_ttnn.run(document, fidelity=f).results[0] for f in (0, 1, 1))
        assert np.array_equal(once, again)
        return np.linalg.norm(once - plain) / np.linalg.norm(plain)

    assert error(8192, True) < 0.002
    assert 0.002 < 1.3 * error(128, False) < error(8192, False) < 0.02


@pytest.mark.parametrize("shapes", [((64,), (64, 32)), ((2, 32, 64), (64,)), ((64,), (64,))])
def test_vectors(shapes):
    b = Builder()
    operands = [b.input(shape) for shape in shapes]
    shape = np.matmul(*map(np.ones, shapes)).shape or (1,)
    document = b.finish(b.op("matmul", operands, shape))
    runs = [xdsl_ttnn.run(document, checked=False, fidelity=f).results[0] for f in (False, True)]
    assert np.allclose(*runs, atol=0.05 * np.abs(runs[0]).max() + 0.05)


def test_the_error_function_has_ten_digits():
    x = np.concatenate([np.linspace(-9, 9, 1001), np.geomspace(1e-20, 1, 99), [np.inf, -np.inf]])
    assert np.allclose(erf(x), [math.erf(each) for each in x], rtol=1e-9, atol=0)
    assert np.allclose(erfc(x), [math.erfc(each) for each in x], rtol=1e-10, atol=0)


@pytest.mark.parametrize("dtype", ["bf16", "bfp_bf8"])
def test_a_large_tensor_rounds_as_its_rows_do(dtype):
    values = np.random.default_rng(0).normal(size=(70, 1000)).astype(np.float32)
    values[50, 3] = np.inf
    assert np.array_equal(rounded(values, dtype), [rounded(row, dtype) for row in values])
