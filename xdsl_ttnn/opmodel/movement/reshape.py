"""Reshape: a view where the pages stay as they are, and otherwise one gathering program."""

from __future__ import annotations

import math

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import BLACKHOLE, L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.sharding import has_empty_cores
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.steps import to_memory_config, typecast
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.fill import fill_tile_padding
from xdsl_ttnn.opmodel.movement.page_map import page_map_bytes
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    destination,
    element_bytes,
    is_block_float,
    last_two,
    launch,
    page_count,
    release,
    row_bytes,
    switch_sharding,
    view,
)

_COPYABLE = ("bf16", "f32", "u32", "si32")
_MOST_TINY_WRITES = 1 << 20  # a margin: the reported deadlock took 250 million
_SHARD_ROW_BYTES = 64  # row-major shards that the library cuts are multiples of this wide


@remembered
def keeps_pages(shape: Shape, new_shape: Shape, tiled: bool) -> bool:
    (height, width), (new_height, new_width) = last_two(shape), last_two(new_shape)
    same_rows = not tiled or height == new_height or height % TILE == new_height % TILE == 0
    return width == new_width and same_rows


def reshape(trace: Trace, x: Buffer, shape: Shape, placement: Placement | None = None) -> Buffer:
    """A view stays on its operand's shards, whichever others were asked for."""
    source, target = x.tensor.placement, destination(x.tensor, placement)
    if shape == x.tensor.shape and (not source.tiled or is_tile_aligned(shape)):
        return x
    if math.prod(shape) != math.prod(x.tensor.shape):
        raise Illegal("a reshape must keep the number of elements")
    same_kind = source.memory == target.memory and source.sharded == target.sharded
    if same_kind and keeps_pages(x.tensor.shape, shape, source.tiled):
        return view(x, shape)
    if not source.tiled:
        return _reshape_rows(trace, x, shape, target)
    asked = Tensor(shape, x.tensor.dtype, target)
    landing = result_placement(asked, as_asked=placement is not None)
    if is_block_float(x.tensor):
        return view(_reshape_block_float(trace, x, shape, target, landing), shape)
    # Only when the shards asked for fall through does a sharded operand leave its own first.
    gives_up = source.sharded and target.sharded and not landing.sharded
    staged = to_memory_config(trace, x, _interleaved(source)) if gives_up else x
    gathered = _gather_tiles(trace, staged.tensor, shape, landing)
    return view(advance(trace, staged, gathered, x), shape)


def _interleaved(placement: Placement) -> Placement:
    return Placement(placement.memory, placement.tiled)


@remembered
def result_placement(result: Tensor, *, as_asked: bool) -> Placement:
    """Where a copy lands: the library cuts it anew over the cores, which must be a rectangle."""
    target = result.placement
    if target.shard is None:
        return target
    (rows, columns), cores = target.grid, target.core_count
    if rows * columns != cores:
        return _interleaved(target)
    height, width = result.extent
    unit = (TILE, TILE) if target.tiled else (1, _SHARD_ROW_BYTES // element_bytes(result))
    if target.scheme == HEIGHT:
        shard = round_up(ceil_div(height, cores), unit[0]), width
        # One shard that holds everything comes back as a width shard.
        return target._replace(scheme=WIDTH if shard[0] == height else HEIGHT, shard=shard)
    if target.scheme == WIDTH:
        return target._replace(shard=(height, round_up(ceil_div(width, cores), unit[1])))
    whole_tiles = target.shard[0] % TILE == target.shard[1] % TILE == 0
    covers = rows * target.shard[0] >= height and columns * target.shard[1] >= width
    if as_asked and whole_tiles and covers:
        return target
    rows, columns = _even_cuts(height, rows, unit[0]), _even_cuts(width, columns, unit[1])
    if not rows or not columns:
        return _interleaved(target)
    x, y = target.cores[0][:2]
    grid = ((x, y, x + columns - 1, y + rows - 1),)
    return target._replace(shard=(height // rows, width // columns), cores=grid)


def _even_cuts(size: int, most: int, unit: int) -> int:
    return next((count for count in range(most, 0, -1) if size % (count * unit) == 0), 0)


def _check_copyable(x: Tensor) -> None:
    if x.dtype not in _COPYABLE:
        raise Illegal(f"a reshape that is not a view cannot take {x.dtype}")


def _gather_tiles(trace: Trace, x: Tensor, shape: Shape, placement: Placement) -> Buffer:
    _check_copyable(x)
    result = Tensor(shape, x.dtype, placement)
    table, exact = page_map_bytes(x.shape, shape)
    trace.exact &= exact
    circular = table + 2 * x.tile_bytes
    return launch(trace, "reshape", (x,), result, page_count(result), circular)


def _reshape_block_float(
    trace: Trace, x: Buffer, shape: Shape, target: Placement, landing: Placement
) -> Buffer:
    """Block floats share exponents, so they are moved as bf16."""
    source = to_memory_config(trace, x, _interleaved(x.tensor.placement)) if target.sharded else x
    widened = advance(trace, source, typecast(trace, source, "bf16"), x)
    gathered = _gather_tiles(trace, widened.tensor, shape, _interleaved(target))
    fill_tile_padding(trace, gathered)
    narrowed = advance(trace, gathered, typecast(trace, gathered, x.tensor.dtype), x)
    result = to_memory_config(trace, narrowed, landing)
    release(trace, (narrowed, widened), result)
    return result


def _reshape_rows(trace: Trace, x: Buffer, shape: Shape, target: Placement) -> Buffer:
    if not shape or not x.tensor.shape:
        raise Illegal("a row-major reshape to or from rank 0 must be a view")
    _check_copyable(x.tensor)
    source = switch_sharding(trace, x, _interleaved(x.tensor.placement))
    copy = Tensor(shape, x.tensor.dtype, _interleaved(target))
    read, written = row_bytes(source.tensor), row_bytes(copy)
    circular = 2 * (round_up(read, 64) + 64) + round_up(written, 64) + 16
    if read % written == 0 or written % read == 0:
        circular *= 2  # both data movement processors copy
    if _floods_dram(copy, trace.chip):
        trace.warn("millions of writes of a few bytes each can deadlock DRAM (tt-metal 50191)")
    units = math.prod(shape) // math.lcm(x.tensor.shape[-1], shape[-1])
    copied = launch(trace, "reshape", (source.tensor,), copy, units, circular)
    landing = result_placement(copy.at(target), as_asked=False)
    if landing.scheme == WIDTH and has_empty_cores(copy.at(landing)):
        raise Unknown("a row-major reshape into width shards that leave cores empty")
    result = switch_sharding(trace, copied, landing)
    release(trace, (copied, source), result, x)
    return view(result, shape)


def _floods_dram(result: Tensor, chip: Chip) -> bool:
    """Whether Blackhole writes the result in very many pieces below its alignment."""
    tiny = result.placement.memory == "dram" and row_bytes(result) < L1_PAGE_ALIGNMENT
    return chip.arch == BLACKHOLE.arch and tiny and page_count(result) > _MOST_TINY_WRITES
