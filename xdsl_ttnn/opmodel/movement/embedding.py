"""Embedding: rows of a row-major table, tilized on the way when both sizes are whole tiles."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.tensor import TILE, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.layout.steps import to_layout, typecast
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    element_bytes,
    launch,
    page_alignment,
    page_count,
    release,
    row_bytes,
)

_DOUBLE_BUFFERED_TILES = 64
_UNCHUNKED_TILES = 256
_INDEX_PAGE_BYTES = 32


def embedding(trace: Trace, indices: Buffer, table: Buffer, asked: Tensor) -> Buffer:
    _check(indices.tensor, table.tensor)
    rows = to_layout(trace, table, False)
    found = _look_up(trace, indices.tensor, rows.tensor, asked)
    found = advance(trace, found, to_layout(trace, found, asked.tiled), table)
    if asked.tiled and asked.dtype != found.tensor.dtype:
        found = advance(trace, found, typecast(trace, found, asked.dtype), table)
    release(trace, (rows,), table)
    return found


def _check(indices: Tensor, table: Tensor) -> None:
    if indices.placement.sharded or table.placement.sharded:
        raise Unknown("an embedding with a sharded operand")
    if not indices.shape or math.prod(indices.shape[1:-1]) != 1:
        raise Unknown("an embedding's indices must be a vector or a batch of vectors")
    if indices.tiled and len(indices.shape) == 1:
        raise Unknown("the library takes a tiled vector of indices for a square of them")
    if not 2 <= len(table.shape) <= 4 or math.prod(table.shape[:-2]) != 1:
        raise Unknown("an embedding's table must be a matrix")
    if indices.dtype not in ("u32", "bf16"):
        raise Illegal(f"an embedding's indices must be u32 or bf16, not {indices.dtype}")
    # A tiled block float table becomes bf16 as it is untilized.
    if table.dtype != "bf16" and not table.dtype.startswith("bfp"):
        raise Illegal(f"an embedding's table must be bf16, not {table.dtype}")


def _look_up(trace: Trace, indices: Tensor, table: Tensor, asked: Tensor) -> Buffer:
    length, width = indices.shape[-1], table.shape[-1]
    shape = (*indices.shape[:-1][:1], length, width)
    fused = asked.tiled and not indices.tiled and length % TILE == width % TILE == 0
    result = Tensor(shape, table.dtype, asked.placement._replace(tiled=fused))
    reads = (indices, result.at(table.placement))
    if fused:
        units = result.placement.core_count or result.tiles[0]
        return launch(trace, "embedding", reads, result, units, _fused_bytes(indices, result))
    if result.placement.sharded:
        raise Unknown("a sharded embedding that is not tilized on the way")
    units, alignment = page_count(result), page_alignment(indices, trace.chip)
    row = round_up(row_bytes(result), alignment)
    if indices.tiled:
        circular = 2 * row + FACE * _INDEX_PAGE_BYTES
    else:
        circular = row * (2 if units > trace.chip.cores else 1)
        circular += alignment // element_bytes(indices) * _INDEX_PAGE_BYTES
    return launch(trace, "embedding", reads, result, units, circular)


def _fused_bytes(indices: Tensor, result: Tensor) -> int:
    height, width = result.extent
    shard = result.placement.shard
    if shard and (height % shard[0] or width % shard[1]):
        raise Illegal("an embedding's result needs even shards")
    tiles = (shard[1] if shard else width) // TILE
    if tiles > _UNCHUNKED_TILES:
        tiles = _DOUBLE_BUFFERED_TILES
    if tiles <= _DOUBLE_BUFFERED_TILES:
        tiles *= 2
    return (1 if shard else 2) * tiles * result.tile_bytes + TILE * element_bytes(indices)
