"""How the convolution kernel cuts its work into blocks, and the circular buffers they take."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, ceil_div
from xdsl_ttnn.opmodel.answer import Blocking, Feed
from xdsl_ttnn.opmodel.convolution.grid import Grid, most_busy, most_cores, new_grid
from xdsl_ttnn.opmodel.convolution.halo import element_bytes, halo_dtype
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.layout.work_split import largest_divisor

SCRATCH_BYTES = 64
BURST_BYTES = {"wormhole_b0": 8192, "blackhole": 16384}  # the longest single NoC read


class Blocks(NamedTuple):
    """Sizes are in tiles, on one core."""

    inputs: Grid
    outputs: Grid
    channels: int  # of the input on one core, with padding; not in tiles
    rows: int  # of the result
    columns: int
    height: int  # of a block of windows
    width: int
    coalesced: bool  # a depthwise line reads all its taps at once


def blocks_for(conv: Conv, grid: Grid, channels: int, chip: Chip) -> Blocks:
    outputs = grid
    if grid.scheme != HEIGHT and not conv.is_product:
        limit = most_cores(grid.scheme, chip)[1]
        columns = most_busy(ceil_div(conv.out_channels, TILE), limit)
        outputs = new_grid(grid.scheme, grid.rows, columns, chip)
    rows = outputs.shard_rows(conv.window.output_rows) // TILE
    columns = outputs.shard_columns(conv.out_channels) // TILE
    override = conv.settings.act_block_h_override // TILE
    # For width shards the library leaves a last, partial row of tiles out of this count.
    whole_rows = conv.window.output_rows // TILE if grid.scheme == WIDTH else rows
    height = largest_divisor(whole_rows, override) if override else rows
    tall, wide = conv.window.kernel
    coalesced = False
    if grid.scheme == WIDTH:
        width = channels * tall * wide // conv.settings.act_block_w_div // TILE
    elif grid.scheme == BLOCK:
        width = ceil_div(channels * wide * (tall if conv.settings.full_inner_dim else 1), TILE)
    elif conv.is_depthwise_line:
        in_one_read = channels * wide * element_bytes(conv.dtype) <= BURST_BYTES[chip.arch]
        adjacent = wide > 1 and conv.window.dilation[1] == 1
        coalesced = in_one_read and adjacent and channels % TILE == 0
        width = ceil_div(channels * (wide if coalesced else 1), TILE)
    else:
        width = ceil_div(channels * wide, TILE)
    return Blocks(grid, outputs, channels, rows, columns, height, width, coalesced)


def weights_depth(conv: Conv, blocks: Blocks) -> int:
    """Rows of tiles in the prepared weights."""
    (tall, wide), grid = conv.window.kernel, blocks.inputs
    if grid.scheme == WIDTH:
        return blocks.channels * grid.columns * tall * wide // TILE
    whole = grid.scheme == BLOCK and conv.settings.full_inner_dim
    return blocks.width * grid.columns * (1 if whole else tall)


def blocking_of(conv: Conv, blocks: Blocks, depth: int) -> Blocking:
    """The blocks as the cost model sees them, for weights of `depth` tiles."""
    settings, grid = conv.settings, blocks.inputs
    fp32 = bool(conv.compute.get("fp32_dest_acc_en"))
    registers = 4 if fp32 else 8
    wide = largest_divisor(blocks.columns, registers)
    tall = largest_divisor(blocks.height, registers // wide) if wide == blocks.columns else 1
    step = 1 if conv.is_depthwise_line else blocks.width
    count = blocks.rows // blocks.height
    columns = max(grid.columns, blocks.outputs.columns)
    weights = Feed(count, grid.rows, settings.enable_weights_double_buffer)
    if grid.scheme == HEIGHT and count > 1:
        weights = Feed(1, grid.rows, False)  # fetched for the first block, and kept
    return Blocking(
        count,
        (blocks.height, blocks.columns),
        (tall, wide),
        ceil_div(depth, step),
        step,
        Feed(count, columns, settings.enable_act_double_buffer),
        weights,
        fp32,
        bool(conv.compute.get("packer_l1_acc")),
    )


def circular_bytes(
    conv: Conv, blocks: Blocks, depth: int, slices: int, *, forecast: bool = False
) -> int:
    """All but the reader's table, for weights of `depth` tiles in `slices` columns of blocks.

    The library's forecast does not know that a single column of cores multicasts nothing.
    """
    settings, scheme = conv.settings, blocks.inputs.scheme
    gathered_tile, result_tile = TILE_BYTES[halo_dtype(conv.dtype)], TILE_BYTES[conv.out_dtype]
    block = blocks.height * blocks.width
    buffered = block * (2 if settings.enable_act_double_buffer else 1)
    total = SCRATCH_BYTES + block * result_tile
    if scheme == HEIGHT:
        total += buffered * gathered_tile
    else:
        alone = blocks.inputs.columns == blocks.outputs.columns == 1 and not forecast
        if not alone:
            total += buffered * result_tile  # what the other columns multicast
        if scheme == WIDTH:
            total += 2 * blocks.width * gathered_tile
        elif alone or halo_dtype(conv.dtype) != conv.out_dtype:
            total += buffered * gathered_tile
    parameters = _weight_tiles(conv, blocks) + blocks.columns * conv.has_bias
    steps = depth // blocks.width * (slices if scheme == BLOCK else 1)
    return total + parameters * TILE_BYTES[conv.weights_dtype] + _partial_bytes(conv, blocks, steps)


def _weight_tiles(conv: Conv, blocks: Blocks) -> int:
    tall, wide = conv.window.kernel
    depth = blocks.width
    if conv.is_depthwise_line:
        depth = blocks.height * (wide if blocks.coalesced else 1)
    if blocks.inputs.scheme == HEIGHT and blocks.height < blocks.rows:
        return blocks.columns * depth * tall  # kept whole, for every block of windows to use
    return blocks.columns * depth * (2 if conv.settings.enable_weights_double_buffer else 1)


def _partial_bytes(conv: Conv, blocks: Blocks, steps: int) -> int:
    """Partial sums lie in the result's own buffer where they have its format."""
    dtype = conv.out_dtype
    if conv.is_depthwise_line:
        by_tap = not blocks.coalesced and blocks.height < blocks.rows
        return by_tap * blocks.height * blocks.columns * TILE_BYTES[dtype]
    if conv.compute.get("packer_l1_acc") and steps > (1 if conv.has_bias else 2):
        dtype = "f32" if conv.compute.get("fp32_dest_acc_en") else "bf16"
    if conv.tiled_result and dtype == conv.out_dtype:
        return 0
    return blocks.rows * blocks.columns * TILE_BYTES[dtype]
