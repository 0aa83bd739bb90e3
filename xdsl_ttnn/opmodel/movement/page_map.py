"""The size of the table with which a tiled reshape gathers each tile of its result.

The table lists runs that are contiguous in both tiles. Every source tile gets as many slots as
the busiest one needs, and every result tile as many as the neediest, so the circular buffer that
holds one tile's slots follows from the two shapes alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import TILE, Shape, ceil_div
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.movement.programs import last_two

_SLOT_BYTES = 16
# The result tiles that are visited, and the different ones among them that are worked out.
_MOST_VISITED, _MOST_DIFFERENT = 1 << 15, 1 << 12
_ROW_OFFSET = [row // FACE * FACE * TILE + row % FACE * FACE for row in range(TILE)]
_COLUMN_OFFSET = [column // FACE * FACE * FACE + column % FACE for column in range(TILE)]


@remembered
def page_map_bytes(source: Shape, result: Shape) -> tuple[int, bool]:
    """The size, and whether it is exact: with too many different tiles, it is an upper bound."""
    (height, width), (new_height, new_width) = last_two(source), last_two(result)
    images = math.prod(result[:-2])
    # Without padding between them, images are just further rows of tiles.
    if height % TILE == 0:
        height = TILE
    if new_height % TILE == 0:
        images, new_height = images * new_height // TILE, TILE
    # Neighbouring columns of tiles that never part company behave alike: keep one of them.
    common = math.gcd(width, new_width)
    if common % TILE == 0:
        width, new_width = width * TILE // common, new_width * TILE // common
    # Where no image of the result leaves its row of the source, a shorter row behaves alike.
    if (row := math.lcm(new_height * new_width, TILE)) and width % row == 0:
        height, width = 1, row
    visited = _result_tiles(height, width, images, new_height, new_width)
    tiles = set(islice(visited, _MOST_VISITED))
    if exact := len(tiles) <= _MOST_DIFFERENT and next(visited, None) is None:
        slots = max(_slots(*tile, height, width, new_width) for tile in tiles)
        return (slots + slots % 16) * _SLOT_BYTES, exact
    return (most_slots(height, width, new_height, new_width) + 15) * _SLOT_BYTES, exact


def most_slots(height: int, width: int, new_height: int, new_width: int) -> int:
    """No tile of the result needs more, wherever in the source it starts."""
    rows, columns = min(new_height, TILE), min(new_width, TILE)

    def tiles_under(length: int) -> int:
        """The most source tiles that so many consecutive elements lie in."""
        breaks = ceil_div(length - 1, width)  # between lines
        bands = 1 + min(breaks, ceil_div(breaks, TILE) + ceil_div(breaks, height))
        return min(bands * ceil_div(width, TILE), 1 + ceil_div(length - 1, TILE) + breaks)

    def may_share_a_tile(rows_apart: int) -> bool:
        lines, shift = divmod(rows_apart * new_width, width)
        return lines <= TILE and min(shift, width - shift) < TILE + columns

    tiles = min(rows * tiles_under(columns), tiles_under((rows - 1) * new_width + columns))
    # A row's run ends at its own middle, at a face of the source, and with a line.
    runs = min(columns, 4 + ceil_div(columns - 1, width))
    return tiles * runs * sum(map(may_share_a_tile, range(rows)))


def _result_tiles(
    height: int, width: int, images: int, new_height: int, new_width: int
) -> Iterator[tuple[int, int, int]]:
    """Each tile's start within a source image, its rows and its columns, until they repeat."""
    period, image = height * width, new_height * new_width
    for first in range(0, min(images * image, math.lcm(period, image)), image):
        for top in _until_repeated(new_height, new_width, period):
            rows = min(TILE, new_height - top)
            for left in _until_repeated(new_width, 1, period):
                columns = min(TILE, new_width - left)
                start = (first + top * new_width + left) % period
                within_a_row = start % width + (rows - 1) * new_width + columns <= width
                yield start % width % TILE if within_a_row else start, rows, columns


def _until_repeated(size: int, stride: int, period: int) -> Iterator[int]:
    """Where tiles start along an axis: whole ones for one period, and a last one that is not."""
    whole = size - size % TILE
    yield from range(0, min(whole, TILE * period // math.gcd(period, TILE * stride)), TILE)
    if whole < size:
        yield whole


def _slots(start: int, rows: int, columns: int, height: int, width: int, new_width: int) -> int:
    runs: dict[tuple[int, int, int], int] = {}
    continuation = None
    for row in range(rows):
        column = 0
        while column < columns:
            line, x = divmod(start + row * new_width + column, width)
            image, y = divmod(line, height)
            tile = image, y // TILE, x // TILE
            read = _ROW_OFFSET[y % TILE] + _COLUMN_OFFSET[x % TILE]
            written = _ROW_OFFSET[row] + _COLUMN_OFFSET[column]
            if (tile, read, written) != continuation:
                runs[tile] = runs.get(tile, 0) + 1
            length = min(FACE - x % FACE, FACE - column % FACE, width - x, columns - column)
            continuation = tile, read + length, written + length
            column += length
    return len(runs) * max(runs.values())
