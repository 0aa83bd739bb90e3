"""How tilizing and untilizing deal a tensor out to cores: by rows of tiles, or by squares."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, Shape, ceil_div
from xdsl_ttnn.opmodel.answer import Trace, Unknown

WIDE_TILES = 32  # squares are considered for rows longer than this


class Split(NamedTuple):
    cores: int
    buffered_tiles: int  # on the fullest core, in each circular buffer


def plane_tiles(shape: Shape) -> tuple[int, int]:
    """Rows and columns of tiles in the last two dimensions."""
    height, width = (1, 1, *shape)[-2:]
    return ceil_div(height, TILE), ceil_div(width, TILE)


def visible_room(trace: Trace) -> int:
    """The room that the library reckons with. In an empty L1 it overlooks L1-small."""
    chip, room = trace.chip, trace.room()
    return chip.l1_size - chip.l1_base if room >= chip.l1_capacity else room


def row_cores(rows: int, chip: Chip) -> int:
    return ceil_div(rows, ceil_div(rows, chip.cores))


def _squares(rows: int, columns: int, side: int) -> int:
    return ceil_div(rows, side) * ceil_div(columns, side)


@remembered
def _side(tiles: int, rows: int, columns: int, cores: int) -> int:
    """The smallest square that holds a core's share of `tiles` and leaves a core over."""
    side = math.isqrt(max(ceil_div(tiles, cores), 1) - 1) + 1
    while _squares(rows, columns, side) >= cores:
        side += 1
    return side


def prefers_squares(tiles: int, rows: int, columns: int, all_rows: int, chip: Chip) -> bool:
    """Whether squares of a rows x columns plane would busy more cores than `all_rows` rows."""
    if columns <= WIDE_TILES or (rows <= WIDE_TILES and columns <= rows):
        return False
    side = _side(tiles, rows, columns, chip.cores)
    return row_cores(all_rows, chip) < _squares(rows, columns, side)


def split_into_squares(trace: Trace, shape: Shape, tile_pair_bytes: int) -> Split:
    rows, columns = plane_tiles(shape)
    side = _side(rows * columns, rows, columns, trace.chip.cores)
    limit = visible_room(trace) // tile_pair_bytes
    if side <= limit:
        return Split(_squares(rows, columns, side), min(side, columns))
    return _split_in_strips(rows, columns, limit - 1, trace.chip.cores)


@remembered
def _split_in_strips(rows: int, columns: int, limit: int, cores: int) -> Split:
    """Squares too wide for L1 are worked in equal strips: most cores first, then widest strips."""
    best = 0, 0, 0
    for side in range(1, max(rows, columns) + limit + 1):
        count = _squares(rows, columns, side)
        if count < best[0]:
            break
        if count <= cores and limit > 0 and columns % side <= limit:
            strip = largest_divisor(side, limit)
            if (count, strip) > best[:2]:
                best = count, strip, side
    count, strip, side = best
    if not count:
        raise Unknown("the library may find no way to split the work into what L1 has free")
    return Split(count, max(strip if side <= columns else 0, columns % side))


@remembered
def largest_divisor(number: int, limit: int) -> int:
    return next(divisor for divisor in range(limit, 0, -1) if number % divisor == 0)
