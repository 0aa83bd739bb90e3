"""Lowered TTIR ops give the values that NumPy does."""

import numpy as np
import pytest

import xdsl_ttnn

RNG = np.random.default_rng(0)
X, Y = (RNG.integers(-4, 5, (2, 3, 4)).astype(np.float32) for _ in range(2))
ROW = np.array([1, 2, -1, 3], np.float32)
IMAGE = RNG.integers(-4, 5, (1, 4, 6, 16)).astype(np.float32)
IDS = np.array([[2, 0], [1, 2]])
TYPES = {"f": "f32", "i": "i64", "b": "i1"}


def type_of(array):
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{TYPES[array.dtype.kind]}>"


def ttir(kind, attrs, inputs, result):
    names, types = [f"%a{i}" for i in range(len(inputs))], [type_of(each) for each in inputs]
    arguments = ", ".join(map(": ".join, zip(names, types, strict=True)))
    made = type_of(result)
    op = f'"ttir.{kind}"({", ".join(names)}) <{{{attrs}}}> : ({", ".join(types)}) -> {made}'
    return f"func.func @main({arguments}) -> {made} {{\n%0 = {op}\nreturn %0 : {made}\n}}\n"


def dims(**lists):
    return ", ".join(f"{k} = array<i64{': ' * bool(v)}{v}>" for k, v in lists.items())


def normed(x, axes):
    return (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)


CASES = [
    ("div", "", [IDS * 3 - 7, IDS + 1], np.array([[0, -7], [-2, 0]])),
    ("pow", "", [np.abs(X), np.abs(ROW)], np.abs(X) ** np.abs(ROW)),
    ("lt", "", [IDS, IDS.T], IDS < IDS.T),
    ("where", "", [IDS > 1, IDS, -IDS], np.where(IDS > 1, IDS, -IDS)),
    ("typecast", "", [X / 8], X != 0),
    ("typecast", "", [X * 0.75], (X * 0.75).astype(int)),
    ("reduce_or", "dim_arg = [2 : i32], keep_dim = false", [np.minimum(X, 0)], (X < 0).any(2)),
    ("reduce_and", "dim_arg = [0 : i32], keep_dim = true", [X > 0], (X > 0).all(0, keepdims=True)),
    ("sum", "keep_dim = false", [IDS * 1001], IDS.sum() * np.array(1001)),
    ("argmax", "dim_arg = [1 : i32], keep_dim = false", [X], X.argmax(1)),
    ("broadcast", dims(broadcast_dimensions="1, 3, 1"), [X[:, :1]], X[:, :1].repeat(3, 1)),
    ("transpose", "dim0 = -3 : si32, dim1 = 2 : si32", [X], X.swapaxes(0, 2)),
    ("index", "begin = 1 : i32, dim = 2 : i32, end = 4 : i32, step = 2 : i32", [X], X[..., 1::2]),
    ("reverse", dims(dimensions="0, 2"), [X], X[::-1, :, ::-1]),
    (
        "pad",
        "padding = array<i32: 0, 0, 1, 0, 0, 2>, value = 7.0 : f32",
        [X],
        np.pad(X, [(0, 0), (1, 0), (0, 2)], constant_values=7),
    ),
    ("embedding", "", [IDS, X[0]], X[0][IDS]),
    (
        "embedding",
        "",
        [IDS, np.arange(6).reshape(3, 2) + 1001],
        np.arange(6).reshape(3, 2)[IDS] + 1001,
    ),
    (
        "arange",
        "arange_dimension = 0 : i64, start = 2 : si64, end = 8 : si64, step = 3 : si64",
        [],
        np.array([[2, 2], [5, 5]]),
    ),
    ("constant", "value = dense<[[2, 0], [1, 2]]> : tensor<2x2xi64>", [], IDS),
    ("linear", "transpose_b = true", [X, Y[0], ROW[:3]], X @ Y[0].T + ROW[:3]),
    ("matmul", "transpose_a = true", [X[0], Y], X[0].T @ Y),
    (
        "dot_general",
        dims(batch_dims_lhs="1", batch_dims_rhs="1", contract_dims_lhs="0", contract_dims_rhs="0"),
        [X, Y],
        np.einsum("kbi,kbj->bij", X, Y),
    ),
    (
        "dot_general",
        dims(
            batch_dims_lhs="", batch_dims_rhs="", contract_dims_lhs="2, 0", contract_dims_rhs="2, 0"
        ),
        [X, Y],
        np.einsum("aik,ajk->ij", X, Y),
    ),
    ("layer_norm", dims(normalized_shape="3, 4"), [X], normed(X, (1, 2))),
    (
        "batch_norm_inference",
        "dimension = 2 : i32, epsilon = 0.0 : f32",
        [X, ROW, ROW + 1, -ROW, ROW**2],
        (X + ROW) / np.abs(ROW) * ROW + ROW + 1,
    ),
    (
        "max_pool2d",
        "kernel = array<i32: 2, 3>, stride = array<i32: 2, 3>, ceil_mode = false",
        [IMAGE],
        IMAGE.reshape(1, 2, 2, 2, 3, 16).max((2, 4)),
    ),
    ("upsample2d", "scale_factor = array<i32: 2, 1>", [IMAGE], IMAGE.repeat(2, 1)),
]


@pytest.mark.parametrize(("kind", "attrs", "inputs", "expected"), CASES, ids=[c[0] for c in CASES])
def test_values(kind, attrs, inputs, expected):
    document = xdsl_ttnn.parse(ttir(kind, attrs, inputs, expected))
    (result,) = xdsl_ttnn.run(document, inputs).results
    assert result.shape == expected.shape
    np.testing.assert_allclose(result, expected, rtol=1e-4, atol=1e-5)
    assert '"ttir.' in xdsl_ttnn.to_text(document)  # running lowers a copy


def test_a_cache_is_updated_in_place():
    cache, new = np.zeros((2, 3, 32, 32), np.float32), np.ones((1, 3, 2, 32), np.float32)
    types = [type_of(cache), type_of(new), "tensor<1xi64>"]
    document = xdsl_ttnn.parse(
        f'func.func @main(%c: {types[0]}, %n: {types[1]}, %p: {types[2]}) {{\n"ttir.update_cache"'
        f"(%c, %n, %p) <{{batch_offset = 0 : i32}}> : ({', '.join(types)}) -> ()\nreturn\n}}\n"
    )
    xdsl_ttnn.compile(document)
    new[0, :, 1] = 2
    updated = xdsl_ttnn.run(document, [cache, new, [5]]).updated[0]
    cache[0, :, 5], cache[1, :, 5] = 1, 2
    np.testing.assert_array_equal(updated, cache)
