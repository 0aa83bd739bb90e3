"""upsample by whole factors, of a batch x height x width x channels tensor, into row-major."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Shape, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.grid import busy_cores, grid_of, new_grid
from xdsl_ttnn.opmodel.convolution.halo import (
    MOST_PAGES,
    deliver,
    element_bytes,
    halo_dtype,
    shard_interleaved,
)
from xdsl_ttnn.opmodel.convolution.window import Pair
from xdsl_ttnn.ops.pool import Upsample

MOST_TILES_AT_ONCE = 8


def scales(call: Call) -> Pair:
    pair = Upsample(call).factors
    if len(pair) not in (1, 2) or not all(isinstance(n, int) and n > 0 for n in pair):
        raise Unknown("the op model covers only upsampling by whole factors")
    return pair[0], pair[-1]


def is_bilinear(call: Call) -> bool:
    return Upsample(call).mode == "bilinear"


def trace_upsample(call: Call, trace: Trace) -> list[Buffer]:
    (x,), wanted, scale = trace.operands, call.results[0].placement, scales(call)
    source = x.tensor
    if Upsample(call).mode not in ("nearest", "bilinear"):
        raise Illegal("its mode must be nearest or bilinear")
    if (
        len(source.shape) != 4
        or 0 in source.shape
        or source.dtype not in ("bf16", "f32", "bfp_bf8")
    ):
        raise Unknown("the op model covers only upsampling floating-point images")
    for placement in source.placement, wanted:
        if not placement.in_l1 and (placement.memory != "dram" or placement.sharded):
            raise Unknown("the op model covers only upsampling in L1 and in interleaved DRAM")
    if source.dtype == "bfp_bf8" and not source.tiled:
        raise Illegal("bfp_bf8 exists only as tiles")
    batch, height, width, channels = source.shape
    shape = batch, height * scale[0], width * scale[1], channels
    result = Tensor(shape, halo_dtype(source.dtype), wanted._replace(tiled=False))
    if is_bilinear(call):
        return [_bilinear(trace, x, result, scale)]
    if source.tiled and (source.placement.sharded or width % TILE or channels % TILE):
        raise Illegal("a tiled input must be interleaved, and have no tile padding")
    if source.placement.sharded:
        return [_nearest_shards(trace, source, result)]
    if wanted.sharded:
        raise Illegal("an interleaved input cannot be upsampled into shards")
    made = trace.allocate(result)
    cores, circular = _nearest_interleaved(source, trace.chip)
    trace.run(Kernel("upsample", cores, (source,), (result,)), circular)
    return [made]


def _nearest_interleaved(source: Tensor, chip: Chip) -> tuple[int, int]:
    """Cores and circular bytes. A core with more than one row to do keeps two in flight."""
    rows, columns = source.tiles if source.tiled else source.extent
    depth = 2 if rows > chip.cores else 1
    if source.tiled:
        return min(rows, chip.cores), depth * columns * (
            source.tile_bytes + TILE_BYTES[halo_dtype(source.dtype)]
        )
    row = round_up(columns * element_bytes(source.dtype), chip.alignment)
    return min(rows, chip.cores), depth * row


def upsampled_sharding(source: Tensor, shape: Shape, bilinear: bool) -> Placement:
    """The result stays on the input's cores."""
    placement, pixels = source.placement, math.prod(shape[:3])
    assert placement.shard is not None
    rows = placement.shard[0] * pixels // math.prod(source.shape[:3])
    if bilinear:
        rows = grid_of(placement).shard_rows(pixels, 1)
    return placement._replace(tiled=False, shard=(rows, placement.shard[1]))


def _on_own_cores(source: Tensor, result: Tensor, bilinear: bool) -> Tensor:
    placement = upsampled_sharding(source, result.shape, bilinear)
    assert placement.shard is not None
    if placement.shard[0] * ceil_div(placement.shard[1], TILE) > MOST_PAGES:
        raise Unknown("a shard of its result may have more pages than a buffer holds")
    return result.at(placement)


def _nearest_shards(trace: Trace, source: Tensor, result: Tensor) -> Buffer:
    held, wanted = source.placement, result.placement
    assert held.shard is not None
    row = held.shard[1] * element_bytes(source.dtype)
    if (wanted.scheme, wanted.cores) != (held.scheme, held.cores) or held.cores[0][:2] != (0, 0):
        raise Unknown("the op model covers upsampling shards only in place, from core (0, 0)")
    if row % L1_PAGE_ALIGNMENT:
        raise Unknown("the op model does not cover upsampling shards with unaligned rows")
    result = _on_own_cores(source, result, False)
    made = trace.allocate(result)
    circular = 4 * round_up(row, trace.chip.alignment) if held.scheme == WIDTH else 0
    cores = busy_cores(result.placement, *result.extent)
    trace.run(Kernel("upsample", cores, (source,), (result,)), circular)
    return made


def _bilinear(trace: Trace, x: Buffer, result: Tensor, scale: Pair) -> Buffer:
    source, wanted, shards = x.tensor, result.placement, x
    pixels, channels = source.extent
    if source.tiled or source.dtype != "bf16" or channels % TILE:
        raise Unknown(
            "bilinear upsampling is meant for row-major bf16 with whole tiles of channels"
        )
    if not source.placement.sharded:
        grid = new_grid(HEIGHT, min(pixels, trace.chip.cores), 1, trace.chip)
        sharding = grid.placement(False, (grid.shard_rows(pixels, 1), channels))
        shards = shard_interleaved(
            trace, x.viewed_as(source._replace(shape=(1, 1, pixels, channels))), sharding
        )
    held = shards.tensor.placement
    if held.scheme != HEIGHT:
        raise Illegal("bilinear upsampling takes only height shards")
    if source.placement.sharded and not wanted.sharded:
        raise Illegal("a sharded input cannot be upsampled into interleaved memory")
    if source.placement.sharded and (wanted.scheme, wanted.cores) != (HEIGHT, held.cores):
        raise Unknown("the op model covers upsampling shards only on their own cores")
    if held.cores[0][:2] != (0, 0):
        raise Unknown("the halo addresses its cores from (0, 0), and the shards start elsewhere")
    result = _on_own_cores(source.at(held), result, True)
    assert result.placement.shard is not None
    rows = _bilinear_halo_rows(source.shape, scale, result.placement.shard[0])
    if any(factor > 1 and factor % 2 for factor in scale):
        # An odd factor puts results exactly on pixels, where the library's floats may round down.
        rows, trace.exact = rows + source.shape[2] + 3, False
    halo_shape = 1, 1, rows * held.core_count, channels
    halo = trace.allocate(Tensor(halo_shape, "bf16", held._replace(shard=(rows, channels))))
    trace.run(Kernel("halo", held.core_count, (shards.tensor,), (halo.tensor,)), 4 * channels)
    made = trace.allocate(result)
    neighbours = 8 * (channels + min(channels, MOST_TILES_AT_ONCE * TILE)) * element_bytes("bf16")
    kernel = Kernel("upsample", held.core_count, (halo.tensor,), (result,))
    trace.run(kernel, neighbours + 4 * TILE_BYTES["bf16"])
    made = deliver(trace, made, wanted)
    trace.free(halo)
    if shards is not x:
        trace.free(shards)
    return made


def _bilinear_halo_rows(shape: Shape, scale: Pair, shard_rows: int) -> int:
    """Each pixel of the result mixes a 2x2 patch of the image, which is padded by one."""
    batch, height, width, _ = shape
    out_height, out_width = height * scale[0], width * scale[1]

    def corner(row: int) -> int:
        line, x = divmod(row, out_width)
        image, y = divmod(line, out_height)
        down, across = ((2 * n + 1 + s) // (2 * s) for n, s in zip((y, x), scale, strict=True))
        return (image * (height + 2) + down) * (width + 2) + across

    pixels, longest = batch * out_height * out_width, 0
    for first in range(0, pixels, shard_rows):
        last = min(first + shard_rows, pixels) - 1
        # Corners rise along a line and start again on the next, so extremes lie at line ends.
        second_line = min(round_up(first + 1, out_width), last)
        last_but_one = max(last - last % out_width - 1, first)
        corners = [corner(row) for row in (first, second_line, last_but_one, last)]
        longest = max(longest, max(corners) - min(corners))
    return longest + width + 4
