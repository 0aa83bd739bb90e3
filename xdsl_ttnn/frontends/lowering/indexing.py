"""Selecting, padding and updating parts of a tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.frontends.lowering.builder import FLOATS, Lowering, supported
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized


def narrow(b: Lowering, x: Handle, dim: int, taken: slice) -> Handle:
    """As Python slices a list, along one dimension."""
    dim %= len(x.shape)
    indices = range(x.shape[dim])[taken]
    supported(indices, "gives an empty tensor, which the chip cannot hold")
    if indices == range(x.shape[dim]):
        return x
    if indices.step < 0:
        return b.concat([narrow(b, x, dim, slice(i, i + 1)) for i in indices], dim)
    rank = len(x.shape)
    return b.op(
        "slice_static",
        x,
        begins=resized((0,) * rank, dim, indices[0]),
        ends=resized(x.shape, dim, indices[-1] + 1),
        step=resized((1,) * rank, dim, indices.step),
    )


def pick(b: Lowering, x: Handle, dim: int, indices: Sequence[int]) -> Handle:
    """Known indices along a dimension, as a slice for each run of them."""
    runs: list[range] = []
    for index in (each % x.shape[dim] for each in indices):
        if runs and runs[-1].stop == index:
            runs[-1] = range(runs[-1].start, index + 1)
        else:
            runs.append(range(index, index + 1))
    return b.concat([narrow(b, x, dim, slice(run.start, run.stop)) for run in runs], dim)


def take(b: Lowering, x: Handle, dim: int, indices: Handle) -> Handle:
    """NumPy's `take`. The library's embedding does it fastest, but only in bf16."""
    dim %= len(x.shape)
    before, after = x.shape[:dim], x.shape[dim + 1 :]
    others = [index for index in range(len(x.shape)) if index != dim]
    table = b.reshape(b.permute(x, [dim, *others]), (x.shape[dim], math.prod(before + after)))
    count, rank = math.prod(indices.shape), len(indices.shape)
    if x.dtype in FLOATS:
        ids = b.rows(b.with_rank(indices, 2), "u32")
        rows = b.cast(b.op("embedding", ids, b.rows(table, "bf16")), x.dtype)
    else:
        ids = b.broadcast(b.reshape(indices, (count, 1)), (count, table.shape[1]))
        rows = gather(b, table, 0, ids)
    rows = b.reshape(rows, (*indices.shape, *before, *after))
    return b.permute(
        rows, [*range(rank, rank + dim), *range(rank), *range(rank + dim, len(rows.shape))]
    )


def gather(b: Lowering, x: Handle, dim: int, indices: Handle) -> Handle:
    """torch's `gather`. The library needs two dimensions or more."""
    rank = max(len(x.shape), 2)
    dim = dim % len(x.shape) + rank - len(x.shape)
    operands = b.with_rank(x, rank), b.with_rank(b.cast(indices, "u32"), rank)
    return b.reshape(b.op("gather", *operands, dim=dim), indices.shape)


def pad(b: Lowering, x: Handle, sides: Sequence[tuple[int, int]], value: float) -> Handle:
    """A negative side cuts. The library pads at most the last three of a tensor's dimensions."""
    for dim, (before, after) in enumerate(sides):
        x = narrow(b, x, dim, slice(max(-before, 0), min(after, 0) or None))
    sides = [(max(before, 0), max(after, 0)) for before, after in sides]
    for dim in range(len(sides) - 3 if len(sides) > 4 else 0):
        edges = (n and b.filled(resized(x.shape, dim, n), value, x.dtype) for n in sides[dim])
        first, last = edges
        x, sides[dim] = b.concat([each for each in (first, x, last) if each], dim), (0, 0)
    if not any(map(any, sides)):
        return x
    shape = [size + sum(pair) for size, pair in zip(x.shape, sides, strict=True)]
    x = b.with_rank(x, min(len(sides), 4))
    padding = [each for pair in sides[-4:] for each in pair]
    source = b.rows(x) if any(padding[::2]) else x  # tiles are padded only at their end
    padded = b.op("pad", source, padding=padding, value=float(value), use_multicore=True)
    return b.reshape(b.tiled(padded), shape)


def replace(b: Lowering, x: Handle, dim: int, start: int, part: Handle) -> Handle:
    """A copy of `x` that has `part` from `start` on, along one dimension."""
    dim %= len(x.shape)
    around = slice(0, start), slice(start + part.shape[dim], x.shape[dim])
    first, last = (narrow(b, x, dim, each) if each.start < each.stop else None for each in around)
    return b.concat([each for each in (first, b.cast(part, x.dtype), last) if each], dim)


def fill_cache(b: Lowering, cache: Handle, new: Handle, first_user: int = 0) -> None:
    """Writes users x heads x tokens x size at the start of the cache, a user at a time."""
    new = b.cast(new, cache.dtype)
    for user in range(new.shape[0]):
        tokens = narrow(b, new, 0, slice(user, user + 1))
        b.multi_op("fill_cache", cache, tokens, batch_offset=first_user + user)


def update_cache(b: Lowering, cache: Handle, new: Handle, position: Handle) -> None:
    """Writes one token, 1 x users x heads x size, at a position that is known only at run time.

    The library's plain `update_cache` wants the position on the host; the paged one reads it here.
    """
    positions = b.broadcast(b.with_rank(b.cast(position, "si32"), 1), (cache.shape[0],))
    b.multi_op("paged_update_cache", cache, b.cast(new, cache.dtype), b.rows(positions))
