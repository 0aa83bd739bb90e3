"""Row-major pages to tiles, padding the last two dimensions where they need it."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import DRAM, DRAM_ROW_MAJOR, HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout import work_split
from xdsl_ttnn.opmodel.layout.moves import to_memory_config
from xdsl_ttnn.opmodel.layout.programs import (
    cores_with_data,
    launch,
    page_bytes,
    require_on_device,
    stored_width,
)

TILIZED_DTYPES = frozenset({"bf16", "f32", "u32", "si32", "u16"})


def is_tile_aligned(shape: Shape) -> bool:
    return len(shape) > 1 and not (shape[-2] % TILE or shape[-1] % TILE)


def is_cut_padded_vector(tensor: Tensor) -> bool:
    """The library makes a vector as a view of a matrix, which it refuses for such shards."""
    shape, shard = tensor.shape, tensor.placement.shard
    return len(shape) == 1 and shard is not None and shape[0] % TILE > 0 and shard[1] < shape[0]


def tilize(trace: Trace, x: Buffer, placement: Placement, dtype: str) -> Buffer:
    source = x.tensor
    require_on_device(source, trace.chip)
    if source.dtype not in TILIZED_DTYPES:
        raise Illegal(f"{source.dtype} cannot be tilized on the device")
    result = Tensor(source.shape, dtype, placement)
    if source.placement.shard is None:
        require_on_device(result, trace.chip)
        if is_cut_padded_vector(result):
            raise Illegal("a vector that is not whole tiles cannot be tilized into several shards")
        return _from_interleaved(trace, x, result, padding=not is_tile_aligned(source.shape))
    return _from_shards(trace, x, result)


def tilize_with_padding(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    """The program that pads, which some ops use whether or not there is anything to pad."""
    source = x.tensor
    if source.placement.sharded or placement.sharded:
        raise Unknown("padding row-major shards to tiles is not modelled")
    if source.dtype not in TILIZED_DTYPES:
        raise Illegal(f"{source.dtype} cannot be tilized on the device")
    return _from_interleaved(trace, x, source.at(placement), padding=True)


def _row_fits(trace: Trace, source: Tensor, result: Tensor) -> bool:
    columns = ceil_div(stored_width(source), TILE)
    row_bytes = columns * (source.tile_bytes + result.tile_bytes)
    return columns == 1 or row_bytes < work_split.visible_room(trace)


def _from_interleaved(trace: Trace, x: Buffer, result: Tensor, *, padding: bool) -> Buffer:
    source, chip = x.tensor, trace.chip
    height, width = (1, 1, *source.shape)[-2:]
    rows, columns = work_split.plane_tiles(source.shape)
    whole_tiles = height * width // (TILE * TILE) if padding else rows * columns
    wide = work_split.prefers_squares(whole_tiles, rows, columns, result.tiles[0], chip)
    if wide or not _row_fits(trace, source, result):
        return _by_squares(trace, x, result)
    return _by_rows(trace, x, result)


def _by_rows(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    rows, columns = result.tiles
    circular = columns * (x.tensor.tile_bytes + result.tile_bytes)
    return launch(trace, "tilize", x, result, work_split.row_cores(rows, trace.chip), circular)


def _by_squares(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    pair = x.tensor.tile_bytes + result.tile_bytes
    cores, tiles = work_split.split_into_squares(trace, result.shape, pair)
    staged_row = tiles * x.tensor.tile_bytes // TILE + 2 * trace.chip.alignment
    return launch(trace, "tilize", x, result, cores, tiles * pair + staged_row)


def _from_shards(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    source, held = x.tensor, x.tensor.placement
    assert held.shard
    if len(source.shape) < 2 or held.shard[0] % TILE or held.shard[1] % TILE:
        raise Illegal("only shards of whole tiles can be tilized")
    if len(source.shape) > 4 and stored_width(source) != source.shape[-1]:
        raise Unknown("folding uneven row-major shards to four dimensions is not modelled")
    if source.shape[-2] % TILE:
        return _padding_shards(trace, x, result)
    if not _row_fits(trace, source, result):
        return _through_dram(trace, x, result)
    asked = result.placement
    if asked.scheme == held.scheme:  # the operand's shards are kept, whichever were asked for
        kept = result.at(held._replace(tiled=True))
        return launch(trace, "tilize", x, kept, cores_with_data(kept), 0)
    require_on_device(result, trace.chip)
    if held.scheme == HEIGHT and asked.in_l1 and not asked.sharded:
        row = result.tiles[1] * result.tile_bytes
        return launch(trace, "tilize", x, result, cores_with_data(source), row)
    return _by_rows(trace, x, result)


def _through_dram(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    rows = to_memory_config(trace, x, DRAM_ROW_MAJOR)
    tiles = _by_squares(trace, rows, result.at(DRAM))
    made = to_memory_config(trace, tiles, result.placement)
    if made is not tiles:
        trace.free(tiles)
    trace.free(rows)
    return made


def _padding_shards(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    source, held = x.tensor, x.tensor.placement
    assert held.shard
    if held.scheme == HEIGHT:
        raise Unknown("tilizing unaligned height shards makes their padding part of the shape")
    same_width = stored_width(source) == result.extent[1]
    if not (same_width and held.scheme == result.placement.scheme == WIDTH):
        require_on_device(result, trace.chip)
        return _by_rows(trace, x, result)
    kept = result.at(held._replace(tiled=True, shard=(result.extent[0], held.shard[1])))
    plane = work_split.plane_tiles(source.shape)[0] * held.shard[1] // TILE
    circular = 2 * plane * source.tile_bytes + page_bytes(source)
    return launch(trace, "tilize", x, kept, cores_with_data(kept), circular)
