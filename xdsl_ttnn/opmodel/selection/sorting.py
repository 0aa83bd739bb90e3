"""sort and topk: bitonic merges of pairs of tiles, on one core for each row or on several."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.movement.programs import advance, release, view
from xdsl_ttnn.opmodel.movement.steps import fill_tile_padding, pad, slice_tensor
from xdsl_ttnn.opmodel.selection.rows import selected_dim, swapped
from xdsl_ttnn.ops.reduction import Selection, Sort, TopK

_NARROWEST = 2 * TILE
_BF16_TILE = TILE_BYTES["bf16"]
_MOST_SORTED_ON_A_CORE, _MOST_EXCHANGED = 64, 128  # tiles
_SPLIT_WIDTHS, _MOST_SPLIT_K = (8192, 16384, 32768), 64  # when topk cuts a row among cores


class Work(NamedTuple):
    cores: int
    merges: int  # for each tile of the result
    circular_bytes: int


def trace_topk(call: Call, trace: Trace) -> list[Buffer]:
    op, (x,) = TopK(call), trace.operands
    dim = selected_dim(call, op.dim, trace.chip)
    if not 0 < op.k <= op.input.shape[dim]:
        raise Unknown("its k is zero, or larger than its dimension")
    if not op.input.tiled or op.input.dtype not in ("bf16", "bfp_bf8"):
        raise Illegal("topk needs tiles of bf16 or bfp_bf8")
    rows = swapped(trace, x, dim)
    missing = max(_NARROWEST - rows.tensor.shape[3], 0)
    wide = pad(trace, rows, [(0, missing)], multicore=not op.input.placement.in_l1)
    filled = advance(trace, wide, fill_tile_padding(trace, wide), rows)
    kept = ceil_div(op.k, TILE)
    work = _topk_work(filled.tensor, TILE_BYTES[op.index_dtype], kept, trace.chip)
    results = _select(trace, op, filled.tensor, kept * TILE, work)
    made = _restored(trace, op, results, op.k, dim)
    release(trace, (filled, rows), x)
    return made


def _topk_work(x: Tensor, index: int, kept: int, chip: Chip) -> Work:
    """`index` is the size of a tile of indices, and `kept` the width of the result in tiles."""
    rows, width = x.tiles
    if width * TILE not in _SPLIT_WIDTHS or kept * TILE > _MOST_SPLIT_K:
        circular = (2 + kept) * (x.tile_bytes + index + 2 * (_BF16_TILE + index))
        return Work(min(rows, chip.cores), width, circular)
    cores = _power_below(chip.columns - 1) * _power_below(chip.rows - 2)
    if width < 2 * cores or cores < 4:
        raise Unknown("how topk cuts a row for this grid is not modelled")
    gathered, pair = cores * kept, _BF16_TILE + index
    circular = 4 * (x.tile_bytes + index) + (2 + gathered + max(width // cores, gathered)) * pair
    return Work(
        1, ceil_div(width // cores + gathered, kept), circular
    )  # the last core sets the pace


def trace_sort(call: Call, trace: Trace) -> list[Buffer]:
    op, (x,) = Sort(call), trace.operands
    if op.stable:
        raise Illegal("the library has no stable sort")
    dim = selected_dim(call, op.dim, trace.chip)
    if op.input.shape[dim] == 1:
        return [x, trace.upload(op.input._replace(dtype=op.index_dtype))]
    if not op.input.tiled:
        raise Unknown("sorting row-major data is not modelled")
    if op.input.dtype not in ("bf16", "f32", "u16"):
        raise Illegal(f"sort does not take {op.input.dtype}")
    rows = fill_tile_padding(trace, swapped(trace, x, dim))
    length, stored = op.input.shape[dim], rows.tensor.extent[1]
    width = op.padded_length if op.padded_length != stored else length
    wide = advance(trace, rows, pad(trace, rows, [(0, width - length)]), x)
    work = _sort_work(wide.tensor, TILE_BYTES[op.index_dtype], trace.chip)
    made = _restored(trace, op, _select(trace, op, wide.tensor, width, work), length, dim)
    release(trace, (wide,), x)
    return made


def _sort_work(x: Tensor, index: int, chip: Chip) -> Work:
    (rows, width), pair = x.tiles, x.tile_bytes + index
    levels = width.bit_length() - 1
    merges = ceil_div(levels * (levels + 1), 4)  # each stage merges every tile with one other
    if width <= _MOST_SORTED_ON_A_CORE:
        return Work(min(rows, chip.cores), merges, (width + 6) * pair + TILE * TILE)
    if width > chip.cores * _share(width, chip.cores):  # the cores swap tiles through the result
        return Work(min(width // 2, chip.cores - 1), merges, 6 * pair)
    held = _share(width, _power_below(chip.cores))
    return Work(width // held, merges, (held + 8) * pair + TILE_BYTES["u32"] + _BF16_TILE)


def _share(tiles: int, cores: int) -> int:
    return min(max(tiles // cores, 2), _MOST_EXCHANGED)


def _power_below(number: int) -> int:
    """The largest power of two that is at most `number`, and at least 1."""
    return 1 << max(number, 1).bit_length() - 1


def _select(trace: Trace, op: Selection, x: Tensor, width: int, work: Work) -> list[Buffer]:
    shape, target = (*x.shape[:3], width), op.result.placement._replace(tiled=True)
    results = tuple([Tensor(shape, dtype, target) for dtype in (x.dtype, op.index_dtype)])
    made = [trace.allocate(result) for result in results]
    trace.run(Kernel("sort", work.cores, (x,), results, window=work.merges), work.circular_bytes)
    return made


def _restored(
    trace: Trace, op: Selection, results: list[Buffer], length: int, dim: int
) -> list[Buffer]:
    """Cuts the rows to their length, and swaps them back into the operand's memory."""

    def each(step: Callable[[Buffer], Buffer], buffers: list[Buffer]) -> list[Buffer]:
        return [advance(trace, old, step(old), trace.operands[0]) for old in buffers]

    ends = *results[0].tensor.shape[:3], length
    cut = each(lambda x: slice_tensor(trace, x, (0,) * 4, ends, (1,) * 4), results)
    back = each(lambda x: swapped(trace, x, dim, op.input.placement), cut)
    return [view(x, op.shapes()[0]) for x in back]
