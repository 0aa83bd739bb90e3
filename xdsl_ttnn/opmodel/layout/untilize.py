"""Tiles to row-major pages, dropping the tile padding where there is any."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout import work_split
from xdsl_ttnn.opmodel.layout.programs import (
    FACE,
    cores_with_data,
    has_aligned_pages,
    launch,
    require_on_device,
)
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned


def untilized_dtype(dtype: str) -> str:
    return "bf16" if dtype == "bfp_bf8" else dtype


def untilize(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    source = x.tensor
    require_on_device(source, trace.chip)
    result = Tensor(source.shape, untilized_dtype(source.dtype), placement)
    if len(source.shape) > 4 and placement.sharded:
        raise Unknown("untilizing more than four dimensions into shards is not modelled")
    if not is_tile_aligned(source.shape):
        if source.placement.sharded:
            return _unpadding_shards(trace, x, result)
        if placement.sharded:
            raise Illegal("unpadding an interleaved tensor gives an interleaved result")
    require_on_device(result, trace.chip)
    if placement.sharded and not has_aligned_pages(result):
        raise Illegal("the rows of its result's shards are not a multiple of 16 bytes")
    if source.placement.sharded:
        cores, circular = cores_with_data(source), _shard_buffers(source, result)
    elif is_tile_aligned(source.shape):
        cores, circular = _whole_tiles(trace, source, result)
    else:
        cores, circular = unpadding(trace, source, result)
    return launch(trace, "untilize", x, result, cores, circular)


def _squares(trace: Trace, source: Tensor, result: Tensor, rows: int) -> tuple[int, int] | None:
    """Cores and circular buffers if the work goes by squares. `rows` is the height it weighs."""
    plane_rows, columns = work_split.plane_tiles(source.shape)
    if not work_split.prefers_squares(
        plane_rows * columns, rows, columns, source.tiles[0], trace.chip
    ) and (columns == 1 or 2 * columns * source.tile_bytes < work_split.visible_room(trace)):
        return None
    pair = source.tile_bytes + result.tile_bytes
    cores, tiles = work_split.split_into_squares(trace, source.shape, pair)
    return cores, tiles * pair


def unpadding(trace: Trace, source: Tensor, result: Tensor) -> tuple[int, int]:
    """Cores and circular buffers of the program that unpads an interleaved tensor."""
    rows, columns = source.tiles
    by_rows = (
        work_split.row_cores(rows, trace.chip),
        columns * (source.tile_bytes + result.tile_bytes),
    )
    return _squares(trace, source, result, work_split.plane_tiles(source.shape)[0]) or by_rows


def _whole_tiles(trace: Trace, source: Tensor, result: Tensor) -> tuple[int, int]:
    chip, (rows, columns) = trace.chip, source.tiles
    pair = source.tile_bytes + result.tile_bytes
    if not result.placement.sharded and (squares := _squares(trace, source, result, rows)):
        return squares
    half_l1 = chip.l1_size // 2 - chip.l1_base
    if columns <= half_l1 // (2 * source.tile_bytes):
        depth = 1 if rows <= chip.cores else 2
        return work_split.row_cores(rows, chip), depth * columns * pair
    if rows == 1 and not result.placement.sharded:
        return _dividing_cores(columns, chip), 2 * pair
    if result.placement.shard:
        if source.shape[-1] % result.placement.shard[1] or result.placement.shard[1] % TILE:
            raise Unknown("untilizing very long rows into uneven shards is not modelled")
        columns = result.placement.shard[1] // TILE
    return 1, work_split.largest_divisor(columns, half_l1 // pair) * pair


def _dividing_cores(tiles: int, chip: Chip) -> int:
    columns = work_split.largest_divisor(tiles, chip.columns)
    return columns * work_split.largest_divisor(tiles // columns, chip.rows)


def _shard_buffers(source: Tensor, result: Tensor) -> int:
    held = source.placement
    assert held.shard
    if result.placement == held._replace(tiled=False):
        return 0
    tiles = held.shard[1] // TILE * (1 if held.shard[0] == TILE else 2)
    return tiles * (result.tile_bytes + (source.tile_bytes if is_uneven(source) else 0))


def _unpadding_shards(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    source, held, asked = x.tensor, x.tensor.placement, result.placement
    assert held.shard
    if len(source.shape) < 2 and (asked.sharded or held.scheme == WIDTH):
        raise Unknown("untilizing these shards of a vector is not modelled")
    if asked.sharded and (held.scheme == BLOCK or asked.scheme != held.scheme):
        raise Illegal(f"unpadding cannot go from {held.scheme} to {asked.scheme}")
    if asked.sharded:
        result, tiles = _unpadded_shards(source, result)
    elif held.scheme != HEIGHT and math.prod(source.shape[:-2]) > 1:
        raise Illegal(f"a {held.scheme} batch cannot be unpadded into an interleaved result")
    else:
        tiles = 2 * held.shard[1] // TILE
        if _is_one_face_wide(source):
            trace.warn(
                "shards 16 wide reach an interleaved result as faces, not rows (tt-metal 53026)"
            )
    require_on_device(result, trace.chip)
    return launch(trace, "untilize", x, result, cores_with_data(source), tiles * result.tile_bytes)


def _unpadded_shards(source: Tensor, result: Tensor) -> tuple[Tensor, int]:
    """The result, whose shards follow the operand's, and the tiles that are buffered for it."""
    held = source.placement
    assert held.shard
    height, width = result.extent
    shard_tiles = held.shard[0] * held.shard[1] // (TILE * TILE)
    if held.scheme == WIDTH:
        if is_uneven(source) and held.core_count != cores_with_data(source):
            raise Illegal("unpadding uneven width shards needs data on every core")
        planes, shard = math.prod(source.shape[:-2]), (height, held.shard[1])
    else:
        planes = max(1, shard_tiles // math.prod(work_split.plane_tiles(source.shape)))
        even = round_up(ceil_div(height, held.core_count), TILE)
        shard = planes * source.shape[-2] if planes > 1 else even, width
    kept = result.at(result.placement._replace(shard=shard, cores=held.cores))
    return kept, FACE if _is_one_face_wide(source) else 2 * (shard_tiles // planes)


def _is_one_face_wide(source: Tensor) -> bool:
    """Whether the library copies faces in place of untilizing."""
    height, width = (1, *source.shape)[-2:]
    return width == FACE and height % TILE == 0
