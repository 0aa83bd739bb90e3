"""Matmuls and convolutions with the errors of the matrix engine, for those who ask for them.

Fidelity is exact: the engine multiplies a few bits of each operand in each phase, and a lower
fidelity leaves phases out. Accumulation in bf16 is statistical: rounding each partial sum would
take as long as the chip's own simulator, so noise of the same variance stands in for it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.arithmetic import CONVOLUTIONS, Arithmetic, arithmetic_of
from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.opmodel.cost.products import PHASES
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.sim.kernel import Kernel, Op, floats
from xdsl_ttnn.sim.ops import convolution, matmul
from xdsl_ttnn.sim.rounding import BLOCK_FLOATS, Array

# The significant bits of an operand that the first phase reads, and that all phases do.
_ACTIVATION_BITS, _WEIGHT_BITS = (7, 11), (5, 10)
_SIGNIFICANT_BITS = {"f32": 24, "f16": 11, "bf16": 8, **BLOCK_FLOATS}
_TERMS = 16  # that one instruction adds to a sum
# Mean squares, as shares of a value's: of rounding it to bf16 and to bfp8, and of the bits that
# the first phase leaves of a weight and of an activation.
_BF16_ROUNDING, _BFP8_ROUNDING = 0.045 * 2.0**-14, 0.7 * 2.0**-14
_WEIGHT_REST, _ACTIVATION_REST = 0.15 * 2.0**-8, 0.07 * 2.0**-12
_ALIGNING = 0.25 * 2.0**-20  # of rounding eight products to 11 bits below the largest one's first
# Tiles of K in a step, where no program config says: between the library's 2 and a plan's 8.
_ASSUMED_DEPTH = 4


def _matmul(op: Op[Product]) -> Array:
    a, b = matmul.factors(op)
    result = _in_phases(op.call, np.matmul, a, b)
    if share := _noise_share(op.call, a.shape[-1]):
        rows = np.square(a).mean(axis=-1, keepdims=b.ndim > 1)
        columns = np.einsum("...kn,...kn->...n", b, b) if b.ndim > 1 else b @ b
        columns = columns[..., None, :] if a.ndim > 1 and b.ndim > 1 else columns
        result = _with_noise(result, rows * columns, share, b)
    return matmul.finished(op, result)


def _convolution(op: Op[Convolution]) -> Array:
    bare = configured(op.call, {"weights_dtype": None, "activation": None})
    bare = bare._replace(operands=bare.operands[:2])

    def sums(x: Array, matrix: Array) -> Array:
        return np.asarray(convolution.KERNELS[bare.kind].compute(Op(bare, (x, matrix))))

    x, weights = (
        floats(op.input),
        convolution.stored_weights(op),
    )
    result = _in_phases(op.call, sums, x, weights)
    if share := _noise_share(op.call, op.spec.fan_in):
        terms = np.vdot(x, x) / x.size * np.einsum("kn,kn->n", weights, weights)
        result = _with_noise(result, terms, share, weights)
    return convolution.finished(op, result)


def _in_phases(call: Call, product: Callable[[Array, Array], Array], x: Array, w: Array) -> Array:
    """The phases add, in turn: the heads, the weights' rest, the activations' rest, both rests."""
    how = arithmetic_of(call)
    phases, x_type = PHASES[how.fidelity], call.operands[0].dtype
    weights = _leading(w, how.weights, _WEIGHT_BITS[phases > 1])
    activations = _leading(x, x_type, _ACTIVATION_BITS[phases > 3])
    result = product(activations, weights)
    if phases == 3:
        rest = _leading(x, x_type, _ACTIVATION_BITS[1]) - activations
        result += product(np.nan_to_num(rest), _leading(w, how.weights, _WEIGHT_BITS[0]))
    return result


def _leading(values: Array, dtype: str, bits: int) -> Array:
    """The first significant bits of each value. The engine cuts the rest off, towards zero."""
    if _SIGNIFICANT_BITS.get(dtype, 0) <= bits:
        return values
    mask = np.uint32(0xFFFFFFFF << (_SIGNIFICANT_BITS["f32"] - bits) & 0xFFFFFFFF)
    return (values.view(np.uint32) & mask).view(np.float32)


def _noise_share(call: Call, terms: int) -> float:
    """The variance that all roundings add to a sum, over the mean square of its partial sums."""
    how = arithmetic_of(call)
    if terms < 2 or how.weights not in _SIGNIFICANT_BITS:
        return 0.0
    if how.fp32:
        return _ALIGNING
    config = call.attrs.get(PROGRAM_CONFIG) or {}
    step = min(terms, TILE * max(config.get("in0_block_w", _ASSUMED_DEPTH), 1))
    # With the packer's help, the registers hold the sum of only one step.
    rounding = _BF16_ROUNDING * (step / terms if how.packer else 1)
    # A term that is smaller than the rounding is lost whole, which is the smaller error.
    added = (2 * _TERMS / terms * size for size in _phase_sizes(how, call.operands[0].dtype))
    share = _ALIGNING + terms / _TERMS * sum(min(rounding, each) for each in added)
    if how.packer:
        return share + (terms / step - 1) * _BF16_ROUNDING
    return share + (terms / step - 1) * _BFP8_ROUNDING * (call.results[0].dtype in BLOCK_FLOATS)


def _phase_sizes(how: Arithmetic, activations: str) -> list[float]:
    """The mean square of each phase's products, as a share of the first's."""
    weight = _WEIGHT_REST * (_SIGNIFICANT_BITS[how.weights] > _WEIGHT_BITS[0])
    activation = _ACTIVATION_REST * (_SIGNIFICANT_BITS.get(activations, 0) > _ACTIVATION_BITS[0])
    return [1.0, weight, activation, weight * activation][: PHASES[how.fidelity]]


def _with_noise(sums: Array, squared_terms: Array, share: float, weights: Array) -> Array:
    """Partial sums wander from 0 to the result, so their mean square is r²/3 + Σ terms²/6.

    The noise is seeded by the weights, so that it is the same in each run, but not in each layer.
    """
    seed = zlib.crc32(weights[(0,) * (weights.ndim - 1)].tobytes()) if weights.size else 0
    draws = np.frombuffer(np.random.default_rng(seed).bytes(sums.size), np.int8)
    noise = np.asarray(np.square(sums))
    noise += squared_terms / 2
    np.sqrt(noise, out=noise)
    noise *= draws.reshape(sums.shape)
    noise *= share**0.5 / 128  # uniform draws have a third of their bound's square as variance
    noise[~np.isfinite(noise)] = 0
    noise += sums
    return noise


KERNELS = {
    "matmul": Kernel(_matmul),
    "linear": Kernel(_matmul),
    **dict.fromkeys(CONVOLUTIONS, Kernel(_convolution)),
}
