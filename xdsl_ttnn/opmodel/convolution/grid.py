"""The cores that a convolution or a pool works on, and how the library picks them."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    WIDTH,
    CoreRanges,
    Placement,
    Scheme,
    bounding_grid,
    count_cores,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.tensor import TILE, ceil_div, round_up


class Grid(NamedTuple):
    scheme: Scheme
    cores: CoreRanges
    rows: int  # parts that the pixels are cut into
    columns: int  # parts that the channels are cut into

    def shard_rows(self, pixels: int, unit: int = TILE) -> int:
        return round_up(ceil_div(pixels, self.rows), unit)

    def shard_columns(self, channels: int, unit: int = TILE) -> int:
        return round_up(ceil_div(channels, self.columns), unit)

    def placement(self, tiled: bool, shard: tuple[int, int]) -> Placement:
        return Placement("l1", tiled, self.scheme, shard, self.cores)


@remembered
def grid_on(scheme: Scheme, cores: CoreRanges) -> Grid:
    if scheme == BLOCK:
        return Grid(scheme, cores, *bounding_grid(cores))
    count = count_cores(cores)
    return Grid(scheme, cores, count, 1) if scheme == HEIGHT else Grid(scheme, cores, 1, count)


def grid_of(placement: Placement) -> Grid:
    return grid_on(placement.scheme, placement.cores)


@remembered
def new_grid(scheme: Scheme, rows: int, columns: int, chip: Chip) -> Grid:
    if scheme == BLOCK:
        return Grid(scheme, rectangle(rows, columns), rows, columns)
    count = rows if scheme == HEIGHT else columns
    return grid_on(scheme, first_cores(count, chip.columns))


def most_cores(scheme: Scheme, chip: Chip) -> tuple[int, int]:
    """Into how many parts the pixels and the channels can be cut."""
    if scheme == BLOCK:
        return chip.rows, chip.columns
    return (1, chip.cores) if scheme == WIDTH else (chip.cores, 1)


@remembered
def most_busy(units: int, limit: int, multiple: int = 1) -> int:
    """The most parts, each a `multiple` of units, that leave none empty."""
    for parts in range(limit, 1, -1):
        if (parts - 1) * round_up(ceil_div(units, parts), multiple) < units:
            return parts
    return 1


def busy_cores(placement: Placement, pixels: int, channels: int) -> int:
    height, width = placement.shard or (pixels, channels)
    return ceil_div(pixels, height) * ceil_div(channels, width)
