"""max_pool2d and avg_pool2d: shard, halo, move, pool. The result is row-major bf16."""

from __future__ import annotations

import math

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement, Scheme
from xdsl_ttnn.hardware.sharding import shard_grid
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.choice import NARROWEST
from xdsl_ttnn.opmodel.convolution.grid import (
    Grid,
    busy_cores,
    grid_of,
    most_busy,
    most_cores,
    new_grid,
)
from xdsl_ttnn.opmodel.convolution.halo import (
    MOST_PAGES,
    deliver,
    flattened,
    gather_halo,
    reallocate,
    shard_interleaved,
)
from xdsl_ttnn.opmodel.convolution.tables import reader_table_bytes
from xdsl_ttnn.opmodel.convolution.window import halo_rows
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.layout.work_split import largest_divisor
from xdsl_ttnn.opmodel.pool.average import global_average, require_ample_room
from xdsl_ttnn.opmodel.pool.problem import Pool, pool_of

BF16_BYTES = ELEMENT_BYTES["bf16"]
TABLE_BYTES_A_ROW = 6  # at worst


def trace_pool(call: Call, trace: Trace) -> list[Buffer]:
    pool, wanted = pool_of(call.kind, call.attrs), call.results[0].placement
    x = flattened(trace.operands[0], pool.window, pool.channels)
    if pool.is_global_average(x.tensor):
        require_ample_room(call, trace, pool, x, tiled=False)
        return [global_average(trace, pool, x, wanted)]
    source, shards = x.tensor, x
    if source.dtype == "f32":
        raise Illegal("a pool does not take f32")
    if not source.placement.in_l1 and _most_forecast(pool, source, trace.chip) > trace.room():
        raise Unknown("the library may slice this pool, and leave an unflattened result in DRAM")
    if not source.placement.sharded:
        shards = shard_interleaved(trace, x, own_sharding(pool, source, trace.chip))
    elif pool.scheme:
        raise Illegal("applied_shard_scheme is only for an interleaved input")
    grid = grid_of(shards.tensor.placement)
    if shard_grid(shards.tensor)[1] < grid.columns:
        raise Unknown("some columns of its input's cores hold no channels")
    placement = result_placement(pool, grid)
    assert placement.shard is not None
    halo = gather_halo(trace, shards, pool.window, placement.shard[0], pool.tables_in_dram)
    if not source.placement.in_l1:
        trace.free(shards)
    if pool.reallocates:
        halo = reallocate(trace, halo)
    stored = 1, 1, pool.window.output_rows, round_up(pool.channels, placement.shard[1])
    result = deliver(trace, _slide(trace, pool, halo, placement), wanted, stored)
    trace.free(halo)
    if source.placement.in_l1 and shards is not x:
        trace.free(shards)
    return [result]


def result_placement(pool: Pool, grid: Grid) -> Placement:
    """A last tile of channels is cut to a face only if it is the only one, or just that wide."""
    channels = ceil_div(pool.channels, grid.columns)
    width = round_up(channels, FACE if channels < FACE or channels % FACE == 0 else TILE)
    return grid.placement(False, (grid.shard_rows(pool.window.output_rows, 1), width))


def _slide(trace: Trace, pool: Pool, halo: Buffer, placement: Placement) -> Buffer:
    assert placement.shard is not None
    window, rows = pool.window, placement.shard[0]
    if rows * placement.shard[1] // FACE > MOST_PAGES:
        raise Unknown("a shard of its result may have more pages than a buffer holds")
    result = trace.allocate(Tensor((1, 1, window.output_rows, pool.channels), "bf16", placement))
    circular = _circular_bytes(pool, grid_of(placement).columns)
    if pool.tables_in_dram:
        circular += reader_table_bytes(window, rows, (rows,))
        if pool.varying_divisor:
            circular += TABLE_BYTES_A_ROW * rows
    cores = busy_cores(placement, window.output_rows, pool.channels)
    kernel = Kernel(
        "pool", cores, (halo.tensor,), (result.tensor,), window=math.prod(window.kernel)
    )
    trace.run(kernel, circular)
    return result


def _circular_bytes(pool: Pool, columns: int) -> int:
    """Scalars, a tile of the neutral value, and two windows for each of two readers."""
    area, channels = math.prod(pool.window.kernel), pool.channels // columns
    large = area > (FACE if 0 < channels % TILE <= FACE else TILE)
    tiles = min(ceil_div(pool.channels, columns * TILE), 4 if pool.averages and large else 8)
    window = round_up(tiles * TILE * (area if area <= FACE else TILE), TILE * TILE)
    scalars = 4 if pool.varying_divisor else 2
    return BF16_BYTES * ((scalars + 1) * TILE * TILE + 4 * window)


@remembered
def own_sharding(pool: Pool, x: Tensor, chip: Chip) -> Placement:
    """Where the library puts an interleaved input."""
    unit = TILE if x.tiled else NARROWEST
    if pool.scheme:
        grid = _grid(pool, pool.scheme, x.tiled, unit, chip)
    else:
        grids = [_grid(pool, scheme, x.tiled, TILE, chip) for scheme in (HEIGHT, WIDTH, BLOCK)]
        grid = min(grids, key=lambda grid: _forecast(pool, grid, chip))
    rows = grid.shard_rows(x.extent[0], TILE if x.tiled else 1)
    return grid.placement(x.tiled, (rows, grid.shard_columns(pool.channels, unit)))


def _grid(pool: Pool, scheme: Scheme, tiled: bool, unit: int, chip: Chip) -> Grid:
    most_rows, most_columns = most_cores(scheme, chip)
    parts = ceil_div(pool.channels, TILE if tiled else FACE)
    if scheme == BLOCK:
        parts = math.gcd(parts, ceil_div(pool.channels, unit))
    rows = most_busy(pool.window.output_rows, most_rows)
    return new_grid(scheme, rows, largest_divisor(parts, most_columns), chip)


def _forecast(pool: Pool, grid: Grid, chip: Chip) -> int:
    """The library's estimate leaves out the halo, and rounds the result up to whole tiles."""
    rows = grid.shard_rows(pool.window.output_rows, 1 if grid.scheme == WIDTH else TILE)
    result = rows * grid.shard_columns(pool.channels, FACE) * BF16_BYTES
    tables = TABLE_BYTES_A_ROW * rows * (1 + pool.varying_divisor) + 2
    total = _circular_bytes(pool, grid.columns) + round_up(result, chip.alignment)
    return total + tables * pool.tables_in_dram


@remembered
def _most_forecast(pool: Pool, x: Tensor, chip: Chip) -> int:
    """A bound on what the library expects an input in DRAM to need.

    It plans a slice as if its chosen scheme had been applied, which can give another grid.
    """
    chosen = own_sharding(pool, x, chip)
    applied = own_sharding(pool._replace(scheme=chosen.scheme), x, chip)
    return max(_slice_forecast(pool, sharding, chip) for sharding in (chosen, applied))


def _slice_forecast(pool: Pool, sharding: Placement, chip: Chip) -> int:
    """The library counts the result twice."""
    assert sharding.shard is not None
    grid, (height, width) = grid_of(sharding), sharding.shard
    rows, pixel = grid.shard_rows(pool.window.output_rows, 1), round_up(width, FACE) * BF16_BYTES
    gathering = (height + 2 + 4 * TILE * sharding.tiled) * pixel
    pooling = rows * pixel + _forecast(pool, grid, chip)
    return halo_rows(pool.window, rows) * pixel + max(gathering, pooling)
