"""Shard geometry: how a tensor is cut over cores."""

from __future__ import annotations

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    WIDTH,
    Placement,
    Scheme,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, extent, round_up


@remembered
def shard(
    shape: Shape, scheme: Scheme, grid: tuple[int, int], chip: Chip, tiled: bool = True
) -> Placement:
    """Cuts a tensor into at most rows x columns shards, on as many cores as get data.

    Height sharding takes a grid of (n, 1), and width sharding (1, n).
    """
    height, width = extent(shape, tiled)
    unit = TILE if tiled else 1
    size = round_up(ceil_div(height, grid[0]), unit), round_up(ceil_div(width, grid[1]), unit)
    rows, columns = ceil_div(height, size[0]), ceil_div(width, size[1])
    if scheme == BLOCK:
        return Placement("l1", tiled, scheme, size, rectangle(rows, columns))
    return Placement("l1", tiled, scheme, size, first_cores(rows * columns, chip.columns))


@remembered
def shardings(shape: Shape, chip: Chip, tiled: bool = True) -> tuple[Placement, ...]:
    """Every even cut of a tensor that leaves no core empty, most cores first."""
    if 0 in shape:
        return ()
    counts = range(1, chip.cores + 1)
    grids: list[tuple[Scheme, tuple[int, int]]] = [(HEIGHT, (n, 1)) for n in counts]
    grids += [(WIDTH, (1, n)) for n in counts]
    grids += [(BLOCK, (r, c)) for r in counts[: chip.rows] for c in counts[: chip.columns]]
    found = dict.fromkeys(shard(shape, scheme, grid, chip, tiled) for scheme, grid in grids)
    return tuple(sorted(found, key=lambda placement: -placement.core_count))


def shard_grid(tensor: Tensor) -> tuple[int, int]:
    """Rows and columns of the shards that hold data."""
    height, width = tensor.extent
    size = tensor.placement.shard or (height, width)
    return ceil_div(height, size[0]), ceil_div(width, size[1])


def has_empty_cores(tensor: Tensor) -> bool:
    rows, columns = shard_grid(tensor)
    return rows * columns < tensor.placement.core_count


def is_uneven(tensor: Tensor) -> bool:
    """Whether the last shard of a row or column is only partly filled."""
    size, (height, width) = tensor.placement.shard, tensor.extent
    return size is not None and bool(height % size[0] or width % size[1])


def has_padded_rows(tensor: Tensor) -> bool:
    """Row-major height shards that are wider than the tensor, as convolutions make them."""
    size = tensor.placement.shard
    by_rows = tensor.placement.scheme == HEIGHT and not tensor.tiled
    return by_rows and size is not None and size[1] > tensor.extent[1]


@remembered
def sharding_problem(tensor: Tensor, chip: Chip) -> str:
    """Why the shards don't suit the tensor, or an empty string.

    The library refuses all of these but for `has_padded_rows`, which few rules cover.
    """
    placement = tensor.placement
    if placement.shard is None:
        return ""
    if min(placement.shard) < 1 or not placement.cores:
        return "its shards are empty"
    if placement.tiled and (placement.shard[0] % TILE or placement.shard[1] % TILE):
        return "its shards are not whole tiles"
    outside = any(x >= chip.columns or y >= chip.rows for _, _, x, y in placement.cores)
    if placement.in_l1 and outside:
        return f"its cores lie outside the chip's {chip.rows}x{chip.columns} grid"
    height, width = tensor.extent
    rows, columns = shard_grid(tensor)
    if placement.scheme == HEIGHT and placement.shard[1] != width:
        return f"height shards must be as wide as the tensor, {width}"
    if placement.scheme == WIDTH and placement.shard[0] != height:
        return f"width shards must be as high as the tensor, {height}"
    if placement.scheme == BLOCK:
        if len(placement.cores) > 1:
            return "block shards need a rectangle of cores"
        if rows > placement.grid[0] or columns > placement.grid[1]:
            return f"it has {rows}x{columns} shards, more than its grid holds"
    if rows * columns > placement.core_count:
        return f"it has {rows * columns} shards for {placement.core_count} cores"
    return ""
