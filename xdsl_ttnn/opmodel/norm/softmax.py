"""Softmax: one program for the last of at most four dimensions, and general ones for the rest."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.norm.checks import (
    FULL_TILE,
    HALF_TILE,
    accumulates_in_fp32,
    check_operands,
    result_like,
)
from xdsl_ttnn.ops.norm import Softmax

_WHOLE_ROW_SHARE = 0.9  # of L1; a row whose buffers would take more is read in parts
_PART_TILES = 80
_GENERAL_TOP = 512 << 10  # the general programs hold a whole line only below this address


def trace_softmax(call: Call, trace: Trace) -> list[Buffer]:
    check_operands(call)
    x, chip = call.operands[0], trace.chip
    rank, dimension = len(x.shape), Softmax(call).dimension
    if not -rank <= dimension < rank:
        raise Illegal(f"a tensor of rank {rank} has no dimension {dimension}")
    if not x.tiled:
        raise Unknown("softmax tilizes some row-major operands and refuses others")
    if x.dtype not in ("f32", "bf16", "bfp_bf8"):
        raise Illegal("softmax takes f32, bf16 or bfp_bf8")
    result = result_like(x, call, chip)
    if not can_write(result):
        raise Illegal("softmax cannot cut a result with padded rows into narrower shards")
    fp32 = accumulates_in_fp32(call, x.dtype == "f32")
    after = rank - 1 - dimension % rank
    length = ceil_div(x.shape[dimension], TILE) if after < 2 else x.shape[dimension]
    if after == 0 and rank <= 4:
        circular = _row_bytes(x, fp32, Softmax(call).numeric_stable, chip)
    elif x.dtype == "f32" and not fp32:
        raise Illegal("over this dimension, a softmax of f32 must accumulate in f32")
    elif after < 2:
        circular = _line_bytes(x, length, fp32, chip)
    else:
        sums = FULL_TILE if fp32 else x.tile_bytes
        circular = 5 * x.tile_bytes + 5 * sums
    made = trace.allocate(result)
    cores = min(x.tiles[0] * x.tiles[1] // length, chip.cores)
    trace.run(Kernel("softmax", cores, (x,), (result,)), circular)
    return [made]


def can_write(result: Tensor) -> bool:
    """The library strips a result's padding with a view, which needs whole rows in a shard."""
    shard = result.placement.shard
    padded = any(size % TILE for size in result.shape[-1:])
    return not (shard and padded) or shard[1] == result.extent[1]


def _row_bytes(x: Tensor, fp32: bool, stable: bool, chip: Chip) -> int:
    width, tile = x.tiles[1], x.tile_bytes
    sums = FULL_TILE if fp32 else HALF_TILE
    step = next(s for s in (8, 6, 4, 3, 2, 1) if width % s == 0 and (s <= 4 or not fp32))
    # The stable form passes over a row twice: as it was read, or as a copy with its padding masked.
    masked = stable and x.shape[-1] % TILE > 0
    read = width if stable and not masked else 2 * step
    rows = (read + 2 * step) * tile + (1 + masked) * width * sums
    singles = (2 + stable) * sums + max(tile, HALF_TILE) + HALF_TILE
    if rows + 5 * sums <= _WHOLE_ROW_SHARE * chip.l1_size:
        return rows + singles
    part = _PART_TILES // step * step
    return (part + 2 * step) * tile + (2 * part + 3) * sums + singles


def _line_bytes(x: Tensor, length: int, fp32: bool, chip: Chip) -> int:
    tile = x.tile_bytes
    plain = max(tile, HALF_TILE)
    sums = FULL_TILE if fp32 else plain
    # In choosing, the library counts one small buffer too few.
    whole = 2 * length * (tile + sums) + 3 * (plain + sums)
    if chip.l1_base + whole - plain <= _GENERAL_TOP:
        return whole
    return 4 * tile + 3 * plain + 6 * sums
