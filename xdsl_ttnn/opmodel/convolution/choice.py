"""The library's own choice of a sharding for a convolution's input."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement, Scheme, canonical_cores
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.blocks import blocks_for, circular_bytes
from xdsl_ttnn.opmodel.convolution.grid import (
    Grid,
    grid_of,
    grid_on,
    most_busy,
    most_cores,
    new_grid,
)
from xdsl_ttnn.opmodel.convolution.halo import element_bytes
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.convolution.tables import ENTRY_BYTES
from xdsl_ttnn.opmodel.convolution.window import Window, halo_rows
from xdsl_ttnn.opmodel.layout.work_split import largest_divisor

NARROWEST = 8  # channels that fill an aligned 16 bytes


def channel_unit(conv: Conv, scheme: Scheme, tiled: bool, shard_width: int = NARROWEST) -> int:
    """The multiple to which a core's channels are padded."""
    if tiled or scheme == WIDTH or conv.is_product or shard_width % NARROWEST:
        return TILE
    return math.gcd(shard_width, TILE)


def unit_of(conv: Conv, placement: Placement) -> int:
    width = placement.shard[1] if placement.shard else NARROWEST
    return channel_unit(conv, placement.scheme, placement.tiled, width)


def best_grid(conv: Conv, scheme: Scheme, unit: int, chip: Chip, block_rows: int) -> Grid:
    most_rows, most_columns = most_cores(scheme, chip)
    rows = most_busy(ceil_div(conv.window.output_rows, TILE), most_rows, block_rows // TILE or 1)
    parts = ceil_div(conv.in_channels, TILE if scheme == WIDTH else unit)
    if not conv.is_product:
        return new_grid(scheme, rows, most_busy(parts, most_columns), chip)
    if scheme == BLOCK:
        parts = math.gcd(parts, ceil_div(conv.out_channels, TILE))
    return new_grid(scheme, rows, largest_divisor(parts, most_columns), chip)


def input_shard(conv: Conv, grid: Grid, tiled: bool, unit: int) -> tuple[int, int]:
    height_unit = 1 if grid.scheme == WIDTH and not tiled else TILE
    height = grid.shard_rows(conv.window.input_rows, height_unit)
    return height, grid.shard_columns(conv.in_channels, unit)


def require_untransposed(conv: Conv, scheme: Scheme) -> None:
    """Wherever the library lays out block shards itself, transpose_shards swaps their axes."""
    if scheme == BLOCK and conv.settings.transpose_shards:
        raise Unknown("the op model does not cover transposed shards")


def new_sharding(conv: Conv, placement: Placement, tiled: bool, chip: Chip) -> Placement | None:
    """Where the library moves an input that lies at `placement`; None if it takes it as it is."""
    settings, unit = conv.settings, unit_of(conv, placement)
    scheme, misfit = settings.shard_layout, True
    if placement.shard:
        misfit = placement.shard[1] % unit != 0
        if conv.is_product:
            misfit |= placement.shard[0] % TILE != 0
            covered = placement.grid[1] * placement.shard[1]
            if placement.scheme == BLOCK and covered != conv.in_channels:
                scheme, misfit = BLOCK, True
    if settings.override_sharding_config:
        if not settings.core_grid or not settings.shard_layout or not scheme:
            raise Unknown("override_sharding_config needs a core_grid and a shard_layout")
        grid = grid_on(scheme, canonical_cores(settings.core_grid))
        if grid != new_grid(scheme, grid.rows, grid.columns, chip):
            raise Unknown("its core_grid is not the first cores of the chip")
        most_rows, most_columns = most_cores(scheme, chip)
        if grid.rows > most_rows or grid.columns > most_columns:
            raise Unknown("its core_grid lies outside the chip")
    elif misfit or settings.reshard_if_not_optimal:
        if not scheme:
            raise Illegal("it must reshard its input, and has no shard_layout to go by")
        grid = best_grid(conv, scheme, unit, chip, settings.act_block_h_override)
    else:
        return None
    require_untransposed(conv, scheme)
    if not misfit and grid == grid_of(placement):
        return None
    return grid.placement(tiled, input_shard(conv, grid, tiled, channel_unit(conv, scheme, tiled)))


class Estimate(NamedTuple):
    """The library's forecast of a convolution's bytes on a core."""

    cores: int
    halo: int
    convolving: int  # with the halo


def estimate(
    conv: Conv, grid: Grid, tiled: bool, chip: Chip, window: Window, shard_width: int = 0
) -> Estimate:
    """The halo is forecast for `window`, which is not always the convolution's own."""
    unit = channel_unit(conv, grid.scheme, tiled)
    blocks = blocks_for(conv, grid, grid.shard_columns(conv.in_channels, unit), chip)
    if not blocks.width or not window.is_sensible or conv.out_dtype == "bfp_bf4":
        raise Unknown("the library's forecast of its size breaks down")
    depth = round_up(conv.in_channels, unit) * math.prod(window.kernel) // TILE
    slices = ceil_div(conv.out_channels, TILE) // blocks.columns
    total = circular_bytes(conv, blocks, depth, slices, forecast=True)
    total += blocks.rows * blocks.columns * TILE_BYTES[conv.out_dtype]
    if conv.settings.config_tensors_in_dram:
        total += blocks.rows * TILE * ENTRY_BYTES
    pixel = (shard_width or blocks.channels) * element_bytes(conv.dtype)
    halo = halo_rows(window, grid.shard_rows(window.output_rows)) * pixel
    return Estimate(grid.rows * max(grid.columns, blocks.outputs.columns), halo, total + halo)


@remembered
def automatic_scheme(conv: Conv, tiled: bool, chip: Chip, window: Window) -> Scheme:
    """For an interleaved input with no shard_layout: the one that is forecast to need least L1."""
    if conv.is_depthwise_line:
        return HEIGHT
    require_untransposed(conv, BLOCK)
    block_rows = conv.settings.act_block_h_override
    sizes: dict[Scheme, int] = {}
    schemes: tuple[Scheme, ...] = (HEIGHT, BLOCK) if conv.is_product else (HEIGHT, BLOCK, WIDTH)
    for scheme in schemes:
        grid = best_grid(conv, scheme, channel_unit(conv, scheme, tiled), chip, block_rows)
        forecast = estimate(conv, grid, tiled, chip, window)
        if scheme != BLOCK or forecast.cores >= chip.columns:
            sizes[scheme] = forecast.convolving
    return min(sizes, key=sizes.__getitem__)
