"""Slices: whole tiles where the cut allows, and otherwise rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.placement import HEIGHT, L1_ROW_MAJOR, WIDTH, Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.steps import to_layout, to_memory_config
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.layout.work_split import visible_room
from xdsl_ttnn.opmodel.movement.programs import (
    destination,
    element_bytes,
    launch,
    page_alignment,
    page_count,
    release,
    row_bytes,
)

_READ_BYTES = 4096  # short rows are read in batches of up to this much
_CHUNK_BYTES = 8192  # rows that don't fit are read in pieces of up to this much


class Cut(NamedTuple):
    shape: Shape
    first_column: int
    strided: bool
    on_tiles: bool  # it starts on a tile's corner and takes everything from there
    whole: bool


@remembered
def cut_of(shape: Shape, begins: Shape, ends: Shape, steps: Shape) -> Cut:
    if not shape:
        return Cut(shape, 0, strided=False, on_tiles=False, whole=True)
    if not len(shape) == len(begins) == len(ends) == len(steps):
        raise Illegal("a slice needs a begin, an end and a step for each axis")
    strided = any(step != 1 for step in steps)
    whole = not strided and not any(begins) and ends == shape
    begins, ends = (
        tuple(at + size if at < 0 else at for at, size in zip(bounds, shape, strict=True))
        for bounds in (begins, ends)
    )
    ranges = list(zip(begins, ends, steps, shape, strict=True))
    if not all(0 <= begin < end <= size and step > 0 for begin, end, step, size in ranges):
        raise Unknown("a slice that is empty, runs backwards or leaves its operand")
    sizes = tuple(ceil_div(end - begin, step) for begin, end, step, _ in ranges)
    on_tiles = not strided and len(shape) > 1 and is_tile_aligned(begins)
    return Cut(sizes, begins[-1], strided, on_tiles, whole)


def slice_tensor(
    trace: Trace,
    x: Buffer,
    begins: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    placement: Placement | None = None,
) -> Buffer:
    tensor = x.tensor
    cut = cut_of(tensor.shape, tuple(begins), tuple(ends), tuple(steps))
    target = destination(tensor, placement)
    if cut.whole:
        return to_memory_config(trace, x, target) if tensor.shape else x
    if placement is None and target.shard:
        target = _recut(Tensor(cut.shape, tensor.dtype, target), cut)
    if not tensor.tiled:
        return _slice_row_major(trace, x, cut, target)
    if cut.on_tiles:
        result = Tensor(cut.shape, tensor.dtype, target)
        part = result.at(tensor.placement)
        return launch(trace, "slice", (part,), result, page_count(result), 2 * tensor.tile_bytes)
    if cut.strided and tensor.dtype == "bfp_bf8":
        raise Illegal("a strided slice cannot take bfp_bf8")
    if target.sharded:
        raise Unknown("a slice into shards that starts inside a tile or has a stride")
    rows = to_layout(trace, x, False, target._replace(tiled=False))
    sliced = _slice_rows(trace, rows.tensor, cut, target._replace(tiled=False))
    tiles = to_layout(trace, sliced, True)
    release(trace, (sliced, rows))
    return tiles


def _recut(result: Tensor, cut: Cut) -> Placement:
    """With no placement given, the result is spread over the operand's cores."""
    source = result.placement
    grids: dict[str, tuple[int, int]] = {
        HEIGHT: (source.core_count, 1),
        WIDTH: (1, source.core_count),
    }
    rows, columns = grids.get(source.scheme, source.grid)
    unit = TILE if source.tiled and cut.on_tiles else 1
    height, width = result.extent
    shard = round_up(ceil_div(height, rows), unit), round_up(ceil_div(width, columns), unit)
    return source._replace(shard=shard)


def _slice_row_major(trace: Trace, x: Buffer, cut: Cut, target: Placement) -> Buffer:
    """Shards that the program cannot address are swapped for interleaved L1 around it."""
    source, shape = x.tensor.placement, x.tensor.shape
    ragged = shape[-1] % TILE != 0
    if not source.sharded:
        unreadable = False
    elif source.scheme == HEIGHT:
        direct = target.scheme == HEIGHT and not cut.strided
        unreadable = len(shape) > 1 and not is_tile_aligned(shape) and not direct
    else:
        unreadable = ragged or cut.first_column != 0
    if not unreadable and not (ragged and target.sharded and target.scheme != HEIGHT):
        return _slice_rows(trace, x.tensor, cut, target)
    staged = to_memory_config(trace, x, L1_ROW_MAJOR) if unreadable else x
    if staged.tensor.placement.sharded:
        raise Unknown("a slice of ragged rows between different kinds of shards")
    sliced = _slice_rows(trace, staged.tensor, cut, L1_ROW_MAJOR)
    result = to_memory_config(trace, sliced, target)
    release(trace, (sliced, staged), x, result)
    return result


def _slice_rows(trace: Trace, x: Tensor, cut: Cut, target: Placement) -> Buffer:
    chip = trace.chip
    result = Tensor(cut.shape, x.dtype, target)
    alignment = max(page_alignment(x, chip), page_alignment(result, chip))
    if cut.strided:
        circular = 2 * round_up(row_bytes(x), alignment)
    elif x.placement.scheme == target.scheme == HEIGHT:
        raise Unknown("a row-major slice from height shards to height shards")
    else:
        skewed = cut.first_column * element_bytes(x) % page_alignment(x, chip) != 0
        circular = _row_buffer_bytes(trace, result, alignment, skewed=skewed)
    return launch(trace, "slice", (result.at(x.placement),), result, page_count(result), circular)


def _row_buffer_bytes(trace: Trace, result: Tensor, alignment: int, *, skewed: bool) -> int:
    row = round_up(row_bytes(result), alignment)
    page = round_up(row, 2 * alignment) if skewed else row
    if page > _CHUNK_BYTES and 2 * page > (budget := visible_room(trace)):
        if skewed:
            raise Illegal(f"a slice's unaligned rows need {2 * page} B of circular buffers")
        return 4 * (min(_CHUNK_BYTES, budget // 8) // alignment * alignment)
    rows = round_up(ceil_div(page_count(result), trace.chip.cores), 32)
    batch = next((n for n in range(_READ_BYTES // row, 1, -1) if rows % n == 0), 1)
    return 2 * batch * page
