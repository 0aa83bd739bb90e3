"""A convolution whose whole image is in L1 at once: reshard, halo, move, convolve."""

from __future__ import annotations

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.sharding import has_empty_cores
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.blocks import (
    Blocks,
    blocking_of,
    blocks_for,
    circular_bytes,
    weights_depth,
)
from xdsl_ttnn.opmodel.convolution.choice import automatic_scheme, new_sharding, unit_of
from xdsl_ttnn.opmodel.convolution.grid import busy_cores, grid_of, new_grid
from xdsl_ttnn.opmodel.convolution.halo import (
    MOST_PAGES,
    deliver,
    gather_halo,
    reallocate,
    reshard,
    shard_interleaved,
)
from xdsl_ttnn.opmodel.convolution.pointwise import multiply, tilized
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.convolution.readers import block_heights
from xdsl_ttnn.opmodel.convolution.tables import ENTRY_BYTES, reader_table_bytes
from xdsl_ttnn.opmodel.convolution.window import NO_PADDING
from xdsl_ttnn.opmodel.layout.steps import to_layout


class Held:
    """The activation at its current step. The library frees each temporary as it replaces it."""

    def __init__(self, trace: Trace, conv: Conv, buffer: Buffer) -> None:
        self.trace, self.buffer = trace, buffer
        self.consumes = conv.settings.deallocate_activation
        self.temporary = False

    @property
    def placement(self) -> Placement:
        return self.buffer.tensor.placement

    def replace(self, buffer: Buffer, *, lift: bool = False) -> None:
        """With `lift`, the new buffer moves into the hole that a consumed one leaves."""
        consumed = self.consumes and self.placement.in_l1
        self.release()
        self.buffer = reallocate(self.trace, buffer) if lift and consumed else buffer
        self.temporary = True

    def release(self) -> None:
        if self.temporary or (self.consumes and self.placement.in_l1):
            self.trace.free(self.buffer)


def convolve_whole(trace: Trace, conv: Conv, x: Buffer, wanted: Placement | None) -> Buffer:
    """Without `wanted`, the result stays where it is computed."""
    held, placement = Held(trace, conv, x), x.tensor.placement
    automatic = not placement.sharded and not conv.settings.shard_layout
    if automatic:
        scheme = automatic_scheme(conv, placement.tiled, trace.chip, conv.window)
        conv = conv.with_settings(shard_layout=scheme)
    if sharding := new_sharding(conv, placement, placement.tiled, trace.chip):
        if conv.is_product and not placement.tiled and sharding.scheme != HEIGHT:
            held.replace(to_layout(trace, held.buffer, True), lift=True)
        if not (automatic and conv.is_product):
            _reshard(held, sharding._replace(tiled=held.placement.tiled))
    if conv.is_product:
        return _as_product(held, conv, wanted, held.consumes and placement.in_l1)
    return _with_halo(held, conv, wanted)


def _with_halo(held: Held, conv: Conv, wanted: Placement | None) -> Buffer:
    """A transposed convolution keeps its resharded input to the end; a plain one, its halo."""
    trace, settings = held.trace, conv.settings
    blocks = _blocks(conv, held.placement, trace)
    halo, last = held.buffer, held.buffer if held.temporary else None
    if _needs_halo(conv, held.placement):
        in_dram = settings.config_tensors_in_dram
        halo = gather_halo(trace, held.buffer, conv.window, blocks.rows * TILE, in_dram)
        if held.consumes or not conv.transposed:
            held.release()
            last = None
        if settings.reallocate_halo_output:
            halo = reallocate(trace, halo)
        last = last if conv.transposed else halo
    elif conv.window.input_rows > MOST_PAGES:
        raise Illegal(f"a buffer holds {MOST_PAGES} pixels at most")
    result = _convolve(trace, conv, blocks, halo)
    if conv.transposed:
        trace.free(halo)
    if wanted:
        rows = round_up(conv.window.output_rows, TILE)
        stored = 1, 1, rows, round_up(conv.out_channels, blocks.columns * TILE)
        result = deliver(trace, result, wanted, stored)
    if last:
        trace.free(last)
    return result


def _needs_halo(conv: Conv, placement: Placement) -> bool:
    in_place = placement.scheme == WIDTH and not placement.tiled
    return not in_place or conv.window.padding != NO_PADDING or conv.transposed


def _reshard(held: Held, sharding: Placement) -> None:
    if not held.placement.sharded:
        held.replace(shard_interleaved(held.trace, held.buffer, sharding), lift=True)
    elif sharding == held.placement:
        raise Unknown("it reshards its input to where it is already")
    else:
        held.replace(reshard(held.trace, held.buffer, sharding), lift=True)


def _as_product(held: Held, conv: Conv, wanted: Placement | None, early: bool) -> Buffer:
    """With `early`, the activation is freed before the result is moved."""
    trace, placement = held.trace, held.placement
    if conv.is_depthwise_line or conv.settings.act_block_w_div > 1:
        raise Unknown("the library may prepare the wrong weights for this 1x1 convolution")
    blocks = _blocks(conv, placement, trace) if placement.sharded else None
    if not placement.tiled:
        held.replace(tilized(trace, held.buffer))
    result = multiply(trace, conv, held.buffer, blocks)
    idle = blocks and conv.declared_depth is not None and has_empty_cores(result.tensor)
    if idle and wanted == result.tensor.placement:
        raise Unknown("which cores hold its result depends on the padding of its prepared weights")
    if early:
        held.release()
    result = deliver(trace, result, wanted) if wanted else result
    if not early and held.temporary:
        held.release()
    return result


def _blocks(conv: Conv, placement: Placement, trace: Trace) -> Blocks:
    assert placement.shard is not None
    grid = grid_of(placement)
    channels = grid.shard_columns(conv.in_channels, unit_of(conv, placement))
    if channels != placement.shard[1]:
        raise Unknown("its input's shards are wider than its grid of cores calls for")
    if conv.is_product and channels * grid.columns >= conv.in_channels + TILE:
        raise Unknown("its cores do not share the channels of a 1x1 convolution evenly")
    if grid.scheme == WIDTH and grid != new_grid(WIDTH, 1, grid.columns, trace.chip):
        raise Unknown("width shards that are not on the chip's first cores can crash the library")
    if grid.scheme == WIDTH and channels // TILE % conv.settings.act_block_w_div:
        raise Unknown("its act_block_w_div does not divide a core's tiles of channels")
    if conv.is_depthwise_line and (grid.scheme != HEIGHT or conv.transposed):
        raise Unknown("a depthwise convolution over one line is meant for a conv2d's height shards")
    return blocks_for(conv, grid, channels, trace.chip)


def _convolve(trace: Trace, conv: Conv, blocks: Blocks, halo: Buffer) -> Buffer:
    pixels, channels = conv.window.output_rows, conv.out_channels
    shard = blocks.rows * TILE, blocks.columns * TILE
    placement = blocks.outputs.placement(conv.tiled_result, shard)
    result = trace.allocate(Tensor((1, 1, pixels, channels), conv.out_dtype, placement))
    if blocks.rows % blocks.height:
        raise Illegal("with width shards, its act_block_h_override must divide the result's height")
    depth = weights_depth(conv, blocks)
    circular = circular_bytes(conv, blocks, depth, blocks.outputs.columns)
    if conv.declared_depth is not None:
        # Prepared weights are deeper than their type says, which can change how sums accumulate.
        declared = ceil_div(conv.declared_depth, TILE)
        other = circular_bytes(conv, blocks, declared, blocks.outputs.columns)
        trace.exact &= other == circular
        circular = max(circular, other)
    if max(circular // min(TILE_BYTES.values()), blocks.rows * blocks.columns) > MOST_PAGES:
        raise Unknown("its circular buffers may have more pages than a buffer holds")
    circular += _table_bytes(conv, blocks, trace.chip)
    if conv.is_depthwise_line:
        depth = conv.window.kernel[1]
    reads = [halo.tensor, Tensor((1, 1, depth * TILE, channels), conv.weights_dtype)]
    if conv.has_bias:
        reads.append(Tensor((1, 1, 1, channels), conv.weights_dtype))
    kernel = Kernel(
        "conv2d",
        busy_cores(placement, pixels, channels),
        tuple(reads),
        (result.tensor,),
        ceil_div(pixels, TILE) * ceil_div(channels, TILE) * depth,
        conv.compute.get("math_fidelity", "hifi4"),
        blocking=blocking_of(conv, blocks, depth),
    )
    trace.run(kernel, circular)
    return result


def _table_bytes(conv: Conv, blocks: Blocks, chip: Chip) -> int:
    in_dram, rows = conv.settings.config_tensors_in_dram, blocks.rows * TILE
    if not in_dram and conv.window.output[1] > 2:
        return 0
    size = reader_table_bytes(conv.window, rows, block_heights(conv, blocks, chip))
    if size > rows * ENTRY_BYTES:
        raise Illegal("its result is too narrow: the reader's table outgrows its buffer")
    return size if in_dram else 0


def frees_input(conv: Conv, placement: Placement) -> bool:
    """Whether deallocate_activation is sure to take effect."""
    return placement.in_l1 and (conv.is_product or _needs_halo(conv, placement))
