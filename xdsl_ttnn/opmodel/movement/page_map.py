"""The size of the table with which a tiled reshape gathers each tile of its result.

The table lists runs that are contiguous in both tiles. Every source tile gets as many slots as
the busiest one needs, and every result tile as many as the neediest, so the circular buffer that
holds one tile's slots follows from the two shapes alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import TILE, Shape
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.movement.programs import last_two

_SLOT_BYTES = 16
_ROW_OFFSET = [row // FACE * FACE * TILE + row % FACE * FACE for row in range(TILE)]
_COLUMN_OFFSET = [column // FACE * FACE * FACE + column % FACE for column in range(TILE)]


@remembered
def page_map_bytes(source: Shape, result: Shape) -> int:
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
    tiles = set(_result_tiles(height, width, images, new_height, new_width))
    slots = max(_slots(*tile, height, width, new_width) for tile in tiles)
    return (slots + slots % 16) * _SLOT_BYTES


def _result_tiles(
    height: int, width: int, images: int, new_height: int, new_width: int
) -> Iterator[tuple[int, int, int]]:
    """Each tile's start within a source image, its rows and its columns, until they repeat."""
    period, image = height * width, new_height * new_width
    for first in range(0, min(images * image, math.lcm(period, image)), image):
        for top in range(0, new_height, TILE):
            rows = min(TILE, new_height - top)
            for left in range(0, new_width, TILE):
                columns = min(TILE, new_width - left)
                start = (first + top * new_width + left) % period
                within_a_row = start % width + (rows - 1) * new_width + columns <= width
                yield start % width % TILE if within_a_row else start, rows, columns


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
