"""A tensor's shape, data type and placement, and the bytes that follow from them."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import DRAM, Placement

TILE = 32
Shape = tuple[int, ...]

# Data types go by ttcore's names. Block floats exist only as tiles.
ELEMENT_BYTES = {"f32": 4, "bf16": 2, "f16": 2, "u32": 4, "si32": 4, "u16": 2, "u8": 1}
BLOCK_FLOAT_TILE_BYTES = {
    "bfp_bf8": 1088,
    "bfp_f8": 1088,
    "bfp_bf4": 576,
    "bfp_f4": 576,
    "bfp_bf2": 320,
    "bfp_f2": 320,
}
TILE_BYTES = {
    **{dtype: size * TILE * TILE for dtype, size in ELEMENT_BYTES.items()},
    **BLOCK_FLOAT_TILE_BYTES,
}


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


class Tensor(NamedTuple):
    shape: Shape
    dtype: str  # a key of TILE_BYTES
    placement: Placement = DRAM

    def at(self, placement: Placement) -> Tensor:
        return Tensor(self.shape, self.dtype, placement)

    @property
    def tiled(self) -> bool:
        return self.placement.tiled

    @property
    def tile_bytes(self) -> int:
        return TILE_BYTES[self.dtype]

    @property
    def extent(self) -> tuple[int, int]:
        """Height and width in elements, with leading dimensions folded in and tile padding."""
        return extent(self.shape, self.placement.tiled)

    @property
    def tiles(self) -> tuple[int, int]:
        """Rows and columns of tiles, were the tensor tiled."""
        height, width = extent(self.shape, True)
        return height // TILE, width // TILE

    @property
    def bytes(self) -> int:
        """Size over all cores or banks, with tile padding but without alignment."""
        return _bytes(self.shape, self.dtype, self.placement.tiled)

    def __str__(self) -> str:
        return "x".join([*map(str, self.shape), self.dtype]) + f" in {self.placement}"


@remembered
def extent(shape: Shape, tiled: bool) -> tuple[int, int]:
    *batch, height, width = (1, 1, *shape)
    if tiled:
        height, width = round_up(height, TILE), round_up(width, TILE)
    return math.prod(batch) * height, width


@remembered
def _bytes(shape: Shape, dtype: str, tiled: bool) -> int:
    height, width = extent(shape, tiled)
    return height * width * TILE_BYTES[dtype] // (TILE * TILE)


@remembered
def bank_bytes(tensor: Tensor, chip: Chip) -> int:
    """What the tensor takes from each L1 core, or from each DRAM bank."""
    placement = tensor.placement
    on_cores = placement.memory != "dram"
    height, width = placement.shard or tensor.extent
    if placement.tiled:
        pages, page = ceil_div(height, TILE) * ceil_div(width, TILE), tensor.tile_bytes
    else:
        row = ceil_div(width * tensor.tile_bytes, TILE * TILE)
        pages, page = height, round_up(row, L1_PAGE_ALIGNMENT if on_cores else chip.alignment)
    if placement.shard is None:
        pages = ceil_div(pages, chip.cores if on_cores else chip.dram_banks)
    return pages * page
