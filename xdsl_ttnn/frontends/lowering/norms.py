"""Normalizations and softmax."""

from __future__ import annotations

import math

from xdsl_ttnn.frontends.lowering.arithmetic import as_float, elementwise, reduce
from xdsl_ttnn.frontends.lowering.builder import Lowering
from xdsl_ttnn.ops.program import Handle

Affine = tuple[Handle | None, Handle | None]  # a weight and a bias


def softmax(b: Lowering, x: Handle, dim: int) -> Handle:
    """Without `numericStable` the library's kernel overflows on large scores."""
    x = b.with_rank(as_float(b, x), rank := max(len(x.shape), 1))
    return b.op("softmax", x, dimension=dim % rank, numericStable=True)


def log_softmax(b: Lowering, x: Handle, dim: int) -> Handle:
    shifted = b.op("subtract", x, reduce(b, "max", x, [dim], True))
    return b.op(
        "subtract", shifted, b.op("log", reduce(b, "sum", b.op("exp", shifted), [dim], True))
    )


def row_norm(
    b: Lowering, kind: str, x: Handle, dims: int, affine: Affine, epsilon: float
) -> Handle:
    """`layer_norm` or `rms_norm` over the last `dims` dimensions. The library takes only one."""
    width = math.prod(x.shape[-dims:])
    rows = b.reshape(x, (*(x.shape[:-dims] or (1,)), width))
    weight, bias = (each and b.reshape(b.cast(each, x.dtype), (width,)) for each in affine)
    if weight is None and bias is not None:
        weight = b.filled((width,), 1, x.dtype)
    return b.reshape(b.op(kind, rows, weight, bias, epsilon=epsilon), x.shape)


def batch_norm(
    b: Lowering,
    x: Handle,
    dim: int,
    statistics: tuple[Handle, Handle],
    affine: Affine,
    epsilon: float,
) -> Handle:
    """With the running mean and variance of the channels along `dim`."""
    dim %= len(x.shape)
    mean, variance, weight, bias = (
        each and _along(b, each, x, dim) for each in (*statistics, *affine)
    )
    assert mean and variance
    if dim == 1 and len(x.shape) == 4:  # all that the library's op takes
        return b.op("batch_norm_inference", x, mean, variance, weight, bias, epsilon=epsilon)
    spread = b.op("rsqrt", elementwise(b, "add", variance, epsilon))
    return _scaled(b, b.op("multiply", b.op("subtract", x, mean), spread), (weight, bias))


def group_norm(b: Lowering, x: Handle, groups: int, affine: Affine, epsilon: float) -> Handle:
    """Of batch x channels x ..., spelled out: a group may be far wider than a norm's L1 allows."""
    shape = x.shape[0], groups, x.shape[1] // groups, math.prod(x.shape[2:])
    grouped = b.reshape(x, shape)
    centred = b.op("subtract", grouped, reduce(b, "mean", grouped, [2, 3], True))
    variance = reduce(b, "mean", b.op("multiply", centred, centred), [2, 3], True)
    normed = b.op("multiply", centred, b.op("rsqrt", elementwise(b, "add", variance, epsilon)))
    weight, bias = (each and _along(b, each, x, 1) for each in affine)
    return _scaled(b, b.reshape(normed, x.shape), (weight, bias))


def _along(b: Lowering, vector: Handle, x: Handle, dim: int) -> Handle:
    shape = [size if index == dim else 1 for index, size in enumerate(x.shape)]
    return b.reshape(b.cast(vector, x.dtype), shape)


def _scaled(b: Lowering, x: Handle, affine: Affine) -> Handle:
    weight, bias = affine
    x = x if weight is None else b.op("multiply", x, weight)
    return x if bias is None else b.op("add", x, bias)
