"""Matrix products, and attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from xdsl_ttnn.frontends.lowering.arithmetic import as_float, elementwise
from xdsl_ttnn.frontends.lowering.builder import Lowering
from xdsl_ttnn.frontends.lowering.indexing import pad
from xdsl_ttnn.frontends.lowering.norms import softmax
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import broadcast

Dims = Sequence[int]


def swapped(b: Lowering, x: Handle) -> Handle:
    """With its last two dimensions exchanged."""
    rank = len(x.shape)
    return x if rank < 2 else b.permute(x, [*range(rank - 2), rank - 1, rank - 2])


def matmul(b: Lowering, x: Handle, y: Handle, bias: Handle | None = None) -> Handle:
    """NumPy's `matmul`. The library broadcasts a batch only over a second operand that has none."""
    x, y = as_float(b, x), as_float(b, y)
    batch = broadcast(x.shape[:-2], y.shape[:-2])
    shape = (*batch, *x.shape[-2:-1], *(y.shape[-1:] if len(y.shape) > 1 else ()))
    x = b.with_rank(x, max(len(x.shape), 2))
    y = b.reshape(y, (*y.shape, 1)) if len(y.shape) == 1 else y
    if x.shape[-1] == 1 == y.shape[-2]:  # exact, where the matrix unit would round f32
        product = elementwise(b, "multiply", x, y)
    elif math.prod(y.shape[:-2]) == 1:
        y = b.with_rank(y, 2)
        if bias is not None and math.prod(bias.shape) == y.shape[1] == (1, *bias.shape)[-1] > 1:
            row = b.with_rank(b.cast(bias, y.dtype), 1)
            return b.reshape(b.op("linear", x, y, row), broadcast(shape, bias.shape))
        product = b.op("matmul", x, y)
    else:
        whole = (b.broadcast(each, (*batch, *each.shape[-2:])) for each in (x, y))
        product = b.op("matmul", *(b.with_rank(each, min(len(batch) + 2, 4)) for each in whole))
    product = b.reshape(product, shape)
    return product if bias is None else elementwise(b, "add", product, bias)


def dot_general(
    b: Lowering, x: Handle, y: Handle, batch: tuple[Dims, Dims], summed: tuple[Dims, Dims]
) -> Handle:
    """The result has the batch dimensions, then the rest of `x`, then the rest of `y`."""

    def sizes(value: Handle, dims: Dims) -> list[int]:
        return [value.shape[dim] for dim in dims]

    free_x, free_y = (
        [dim for dim in range(len(value.shape)) if dim not in (*batch[side], *summed[side])]
        for side, value in enumerate((x, y))
    )
    outer, rows, columns = sizes(x, batch[0]), sizes(x, free_x), sizes(y, free_y)
    depth = math.prod(sizes(x, summed[0]))
    flat_rows = [math.prod(rows)] if outer or not rows else rows
    left = b.reshape(b.permute(x, [*batch[0], *free_x, *summed[0]]), [*outer, *flat_rows, depth])
    right = b.permute(y, [*batch[1], *summed[1], *free_y])
    right = b.reshape(right, [*outer, depth, math.prod(columns)])
    return b.reshape(matmul(b, left, right), [*outer, *rows, *columns])


def attention(
    b: Lowering,
    query: Handle,
    key: Handle,
    value: Handle,
    mask: Handle | None = None,
    causal: bool = False,
    scale: float | None = None,
) -> Handle:
    """Of ... x heads x tokens x size. The mask is added to the scores.

    The library's kernel takes bf16 heads of whole tiles. Others are spelled out.
    """
    shape = (*query.shape[:-1], value.shape[-1])
    (queries, size), keys = query.shape[-2:], key.shape[-2]
    if causal and (mask is not None or queries != keys or not _has_kernel(query, key, value)):
        hidden = b.literal(np.triu(np.full((queries, keys), -np.inf), 1), query.dtype)
        mask, causal = hidden if mask is None else elementwise(b, "add", mask, hidden), False
    if _has_kernel(query, key, value):
        if mask is not None:
            mask = b.with_rank(b.cast(mask, "bf16"), 4)
            mask = b.broadcast(mask, (*mask.shape[:2], queries, keys))
            # The kernel reads the mask's tile padding as if it were more keys.
            key, value = (_whole_tiles(b, each, -2, 0) for each in (key, value))
            mask = _whole_tiles(b, mask, -1, -math.inf)
        operands = (b.with_rank(each, 4) for each in (query, key, value))
        result = b.op(
            "scaled_dot_product_attention", *operands, mask, is_causal=causal, scale=scale
        )
        return b.reshape(result, shape)
    if len(key.shape) > 2 and 1 < key.shape[-3] < query.shape[-3]:
        group, dim = query.shape[-3] // key.shape[-3], len(key.shape) - 3
        key, value = (b.op("repeat_interleave", x, repeats=group, dim=dim) for x in (key, value))
    scores = matmul(b, query, swapped(b, key))
    scores = elementwise(b, "multiply", scores, size**-0.5 if scale is None else scale)
    if mask is not None:
        scores = elementwise(b, "add", scores, b.cast(mask, scores.dtype))
    return matmul(b, softmax(b, scores, -1), value)


def _whole_tiles(b: Lowering, x: Handle, dim: int, filler: float) -> Handle:
    sides = [(0, 0)] * len(x.shape)
    sides[dim] = 0, -x.shape[dim] % TILE
    return pad(b, x, sides, filler)


def _has_kernel(query: Handle, key: Handle, value: Handle) -> bool:
    return (
        query.dtype == key.dtype == value.dtype == "bf16"
        and len(query.shape) == len(key.shape) <= 4
        and query.shape[:-3] == key.shape[:-3]
        and key.shape == value.shape
        and query.shape[-1] % TILE == 0
    )
