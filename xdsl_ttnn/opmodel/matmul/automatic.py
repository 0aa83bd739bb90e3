"""The program config that the library picks for a matmul without one."""

from __future__ import annotations

import math

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import L1_SMALL_BYTES, Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH
from xdsl_ttnn.hardware.tensor import TILE_BYTES, ceil_div
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style, divisors
from xdsl_ttnn.opmodel.matmul.problem import Product, shard_tiles

_NARROW_RATIO = 8
# In the library's order of preference.
_SUBBLOCKS = (
    *((4, 2), (2, 4), (8, 1), (1, 8), (7, 1), (1, 7), (3, 2), (2, 3), (6, 1), (1, 6)),
    *((5, 1), (1, 5), (2, 2), (4, 1), (1, 4), (3, 1), (1, 3), (2, 1), (1, 2), (1, 1)),
)


def automatic_config(problem: Product, chip: Chip, room: int) -> Config | None:
    """None stands for the fallback program, which has no blocks."""
    if room >= chip.l1_capacity:
        room += L1_SMALL_BYTES  # with no tensor in L1, the library forgets the reserved top
    if problem.a.placement.shard is None:
        return _for_interleaved(problem, chip, room)
    if problem.sizes.batch_b > 1:
        return _for_sharded_batches(problem)
    if problem.b.placement.shard:
        raise Illegal("a sharded first operand needs an interleaved second one")
    rows, columns = problem.a.placement.grid
    if problem.a.placement.scheme == BLOCK and rows > 1 and columns > 1:
        return _for_blocks(problem, room)
    if problem.a.placement.scheme != BLOCK and rows * columns > 1:
        return _for_strips(problem, room)
    return _for_degenerate_grid(problem, chip, room)


def _guess(problem: Product, rows: int, columns: int, depth: int) -> int:
    """The library's own guess at its circular buffers, which is not what they really take."""
    a, b = problem.a.tile_bytes, problem.b.tile_bytes
    partial = max(
        problem.result.tile_bytes, TILE_BYTES["f32" if problem.precision.fp32 else "bf16"]
    )
    first, shard = 2 * rows * depth * a, rows * shard_tiles(problem.a)[1] * a
    transposed = (shard or first) if problem.transpose_a else 0
    bias = columns * problem.bias.tile_bytes if problem.bias else 0
    second = 2 * columns * depth * b
    return first + shard + transposed + second + rows * columns * (a + partial) + bias


@remembered
def _blocks_by_area(rows: int, columns: int) -> tuple[tuple[int, int], ...]:
    """The squarest block of each area, largest first."""
    squarest: dict[int, tuple[int, int]] = {}
    for height in (rows, 1, *divisors(rows)[1:-1]):
        for width in (columns, 1, *divisors(columns)[1:-1]):
            rival = squarest.get(height * width)
            if rival is None or max(height, width) <= max(rival):
                squarest[height * width] = height, width
    return tuple(squarest[area] for area in sorted(squarest, reverse=True))


def _fit(
    problem: Product, per_core: tuple[int, int], depths: tuple[int, ...], room: int
) -> tuple[tuple[int, int], int]:
    """The largest block that fits at one of `depths`, and the first such depth."""
    for block in _blocks_by_area(*per_core):
        for depth in depths:
            if _guess(problem, *block, depth) < room:
                return block, depth
    return (1, 1), 1


def _block(problem: Product, per_core: tuple[int, int], depth: int, room: int) -> tuple[int, int]:
    block, _ = _fit(problem, per_core, (depth,), room)
    if problem.result.placement.shard and block[0] > 1 and block[1] < per_core[1]:
        raise Unknown("the library's own blocks suit these shards only for some amounts of free L1")
    return block


def _subblock(problem: Product, block: tuple[int, int], whole_row: bool = False) -> tuple[int, int]:
    most = 4 if problem.precision.fp32 else 8
    for height, width in _SUBBLOCKS:
        divides = block[0] % height == 0 and block[1] % width == 0 and height * width <= most
        if divides and (not whole_row or (height, width) == (1, block[1])):
            return height, width
    return 1, 1


def _for_interleaved(problem: Product, chip: Chip, room: int) -> Config | None:
    sizes, out = problem.sizes, problem.result.placement
    placements = problem.a.placement, problem.b.placement, out
    interleaved = not any(placement.sharded for placement in placements)
    in_dram = interleaved and not any(placement.in_l1 for placement in placements)
    if out.scheme == BLOCK and min(out.grid) == 1 < max(out.grid):
        raise Unknown("the automatic config for one row or column of block shards is not modelled")
    short, long = sorted((sizes.m, sizes.n))
    narrow = interleaved and (long // short > _NARROW_RATIO or (in_dram and short == 1))
    side = next((s for s in (16, 8, 4, 2) if _guess(problem, s, s, 2) < room), 1)
    rows, columns = ceil_div(sizes.m, side), ceil_div(sizes.n, side)
    depth = 1 if sizes.k % 2 and (out.sharded or rows * columns > 1) else 2
    if not in_dram and (rows * columns > chip.cores or sizes.k % depth):
        return None
    if sizes.batch_a == 1 < sizes.batch_b and interleaved:
        return _line(problem, TALL, chip, room)
    on_grid = not in_dram and rows * columns > 1 and rows <= chip.rows and columns <= chip.columns
    wanted = None if on_grid else out.scheme
    if (on_grid and rows == 1) or (narrow and sizes.n > sizes.m) or wanted == WIDTH:
        return _line(problem, WIDE, chip, room)
    if (on_grid and columns == 1) or narrow or wanted == HEIGHT:
        return _line(problem, TALL, chip, room)
    grid = chip.rows, chip.columns
    if in_dram:
        per_core = ceil_div(sizes.m, chip.rows), ceil_div(sizes.n, chip.columns)
        deepest = 1 if sizes.k % chip.columns else sizes.k // chip.columns
        block, depth = _fit(problem, per_core, divisors(deepest), room)
        return Config(GRID, grid, depth, per_core, block, _subblock(problem, block), False)
    if on_grid or wanted == BLOCK:
        if side <= 2:  # its fixed subblock does not divide so small a share
            raise Illegal("too little L1 is free for the library's automatic 2-D config")
        return Config(GRID, grid, depth, (side, side), (side, side), (1, 2), False)
    return None


def _line(problem: Product, style: Style, chip: Chip, room: int) -> Config:
    _, _, m, k, n = problem.sizes
    per_core = (m, ceil_div(n, chip.cores)) if style == WIDE else (ceil_div(m, chip.cores), n)
    depth = 1 if k % 2 else 2
    block = _block(problem, per_core, depth, room)
    grid = chip.rows, chip.columns
    return Config(style, grid, depth, per_core, block, _subblock(problem, block), False)


def _on_operand_grid(
    problem: Product, style: Style, per_core: tuple[int, int], depth: int, room: int
) -> Config:
    block = _block(problem, per_core, depth, room)
    subblock = _subblock(problem, block, problem.result.placement.sharded)
    return Config(style, problem.a.placement.grid, depth, per_core, block, subblock)


def _for_strips(problem: Product, room: int) -> Config:
    sizes, placement = problem.sizes, problem.a.placement
    height, width = shard_tiles(problem.a)
    if placement.scheme == HEIGHT:
        return _on_operand_grid(problem, TALL, (height, sizes.n), sizes.k, room)
    per_core = sizes.rows, ceil_div(sizes.n, placement.core_count)
    return _on_operand_grid(problem, WIDE, per_core, math.gcd(width, sizes.k), room)


def _for_blocks(problem: Product, room: int) -> Config:
    sizes = problem.sizes
    rows, columns = problem.a.placement.grid
    height, width = shard_tiles(problem.a)
    even = columns == sizes.k // width
    filled = rows in (sizes.rows // height, ceil_div(sizes.rows, height))
    if not filled or not (even or columns == ceil_div(sizes.k, width)):
        raise Illegal("without a program config, the first operand's shards must fill their grid")
    per_core = ceil_div(sizes.rows, rows), ceil_div(sizes.n, columns)
    depth = math.gcd(width, sizes.k) if even else 1
    return _on_operand_grid(problem, GRID, per_core, depth, room)


def _for_sharded_batches(problem: Product) -> Config:
    height, width = shard_tiles(problem.a)
    per_core = height, problem.sizes.n
    subblock = _subblock(problem, per_core, problem.result.placement.sharded)
    return Config(REUSE, problem.a.placement.grid, width, per_core, per_core, subblock)


def _for_degenerate_grid(problem: Product, chip: Chip, room: int) -> Config:
    """A first operand on one core, or in one row or column of block shards."""
    sizes, placement = problem.sizes, problem.a.placement
    grid = chip.rows, chip.columns
    if placement.scheme == BLOCK:
        height, width = shard_tiles(problem.a)
        per_core = height, max(1, sizes.n * width // sizes.k)
        depth = math.gcd(width, sizes.k)
        return Config(GRID, grid, depth, per_core, _block(problem, per_core, depth, room), (1, 1))
    style: Style = TALL if placement.scheme == HEIGHT else WIDE
    per_core = sizes.rows, ceil_div(sizes.n, chip.cores)
    if style == TALL:
        per_core = ceil_div(sizes.rows, chip.cores), sizes.n
    depth = next(d for d in divisors(sizes.k) if d <= ceil_div(sizes.k, chip.cores))
    block = _block(problem, per_core, depth, room)
    return Config(style, grid, depth, per_core, block, _subblock(problem, block[::-1])[::-1])
