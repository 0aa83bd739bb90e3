"""Repeat and repeat_interleave."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR, HEIGHT, Placement, l1_interleaved
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.steps import to_layout, to_memory_config, typecast
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.concat import checked_axis, concat
from xdsl_ttnn.opmodel.movement.permute import transpose
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    destination,
    launch,
    page_count,
    release,
    row_bytes,
    switch_sharding,
    view,
)

_READ_SLACK = 128
_CONCAT_BATCH = 32


def repeat(trace: Trace, x: Buffer, counts: Shape, placement: Placement | None = None) -> Buffer:
    """One program for each repeated axis, innermost first. Ragged tiles are repeated as rows."""
    tensor, rank = x.tensor, max(len(x.tensor.shape), len(counts))
    if min(counts, default=1) < 1:
        raise Unknown("a repeat with an empty result")
    if not rank:
        raise Illegal("a repeat cannot take a rank-0 tensor without counts")
    if all(count == 1 for count in counts):
        return x
    counts, current = _extended(counts, rank), view(x, _extended(tensor.shape, rank))
    target = working = destination(tensor, placement)
    if not stays_in_shards(current.tensor, counts, target):
        working = Placement(target.memory, target.tiled)
        if tensor.placement.sharded:
            current = to_memory_config(trace, current, l1_interleaved(tensor.tiled))
    if not is_tile_aligned(current.tensor.shape):
        current = advance(trace, current, to_layout(trace, current, False), x)
    for axis in reversed(range(rank)):
        if counts[axis] > 1:
            repeated = _repeat_axis(trace, current.tensor, axis, counts[axis], working)
            current = advance(trace, current, repeated, x)
    if tensor.tiled and not current.tensor.tiled:
        current = advance(trace, current, to_layout(trace, current, True, dtype=tensor.dtype), x)
    if target != working:
        current = advance(trace, current, switch_sharding(trace, current, target), x)
    return current


def _extended(sizes: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(sizes)) + sizes


def stays_in_shards(x: Tensor, counts: Shape, target: Placement) -> bool:
    """Whether one axis is repeated, and each core holds all that it needs for that."""
    source, axes = x.placement, [axis for axis, count in enumerate(counts) if count > 1]
    if source.shard is None or len(axes) != 1 or len(x.shape) < 2 or is_uneven(x):
        return False
    if source.tiled and not is_tile_aligned(x.shape):
        return False
    if target.sharded and (target.scheme, target.cores) != (source.scheme, source.cores):
        return False
    if axes[0] == len(x.shape) - 1:
        return source.tiled or source.scheme == HEIGHT
    return source.shard[0] % math.prod(x.shape[axes[0] : -1]) == 0


def _repeat_axis(trace: Trace, x: Tensor, axis: int, count: int, placement: Placement) -> Buffer:
    shape = (*x.shape[:axis], x.shape[axis] * count, *x.shape[axis + 1 :])
    result = Tensor(shape, x.dtype, destination(x, placement))
    if x.tiled:
        return launch(trace, "repeat", (x,), result, page_count(x), x.tile_bytes + _READ_SLACK)
    if x.dtype == "u8":
        raise Illegal("rows of u8 cannot be repeated")
    row = row_bytes(x)
    # Along the last axis, short rows are first doubled until they are aligned.
    page = row * 16 // math.gcd(row, 8) if axis == len(shape) - 1 else row + _READ_SLACK
    pages = 1 if x.placement.sharded or result.placement.sharded else 2
    return launch(trace, "repeat", (x,), result, page_count(x), pages * page)


def repeat_interleave(
    trace: Trace, x: Buffer, count: int, axis: int, placement: Placement | None = None
) -> Buffer:
    """Concatenates rows in DRAM, where a bf16 result then stays whatever was asked."""
    tensor, target = x.tensor, destination(x.tensor, placement)
    if count < 1:
        raise Unknown("a repeat_interleave with an empty result")
    if count == 1:
        return to_memory_config(trace, x, target)
    axis = checked_axis(axis, len(tensor.shape))
    if tensor.placement.sharded and tensor.tiled and not is_tile_aligned(tensor.shape):
        raise Unknown("a repeat_interleave of shards that are not whole tiles")
    if axis == len(tensor.shape) - 1:
        turned = transpose(trace, x, -1, -2, target)
        repeated = repeat_interleave(trace, turned, count, -2, target)
        result = transpose(trace, repeated, -1, -2, target)
        release(trace, (repeated, turned), x, result)
        return result
    cast = x if tensor.dtype == "bf16" else typecast(trace, x, "bf16", target)
    rows = advance(trace, cast, to_layout(trace, cast, False), x)
    outer, size, inner = tensor.shape[:axis], tensor.shape[axis], tensor.shape[axis + 1 :]
    copies = [view(rows, (*outer, size, 1, *inner))] * count
    batches = [
        concat(trace, copies[start : start + _CONCAT_BATCH], axis + 1, DRAM_ROW_MAJOR)
        for start in range(0, count, _CONCAT_BATCH)
    ]
    joined = view(concat(trace, batches, axis + 1, DRAM_ROW_MAJOR), (*outer, size * count, *inner))
    paged = to_layout(trace, joined, tensor.tiled)
    result = paged if tensor.dtype == "bf16" else typecast(trace, paged, tensor.dtype, target)
    release(trace, (paged, joined, *batches, rows), x, result)
    return result
