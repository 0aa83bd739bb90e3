"""Which products the library accepts with a given program config, and where they land."""

from __future__ import annotations

import math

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
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style
from xdsl_ttnn.opmodel.matmul.problem import Product, Sizes, shard_tiles

# How each style of config cuts its result.
SCHEMES: dict[Style, Scheme] = {WIDE: WIDTH, TALL: HEIGHT, GRID: BLOCK, REUSE: HEIGHT}


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Illegal(reason)


def check_batches(problem: Product, config: Config | None) -> None:
    a, b, sizes = problem.a, problem.b, problem.sizes
    if sizes.batch_b == 1 and not (config and config.style == REUSE):
        require(len(a.shape) > 1 or len(b.shape) < 3, "a vector needs a plain matrix after it")
        return
    require(len(a.shape) == len(b.shape), "batched operands need the same rank")
    if a.shape[:-2] != b.shape[:-2]:
        kept = config and config.style == TALL and not (config.fuse_batch or config.activated)
        kept = kept and sizes.batch_a == 1
        require(kept, "the operands' batch dimensions differ")
        if b.shape[-3] != sizes.batch_b:
            raise Unknown("only the last batch dimension of the first operand broadcasts")


def checked_result(problem: Product, config: Config, chip: Chip) -> Tensor:
    """The result as it comes back. Raises Illegal if the config does not suit the tensors."""
    _check_blocks(config, problem.sizes, problem.precision.registers, chip)
    check_batches(problem, config)
    asked = problem.result.placement
    if problem.a.placement.shard and asked.shard:
        same = problem.a.placement.scheme == asked.scheme
        require(same, "a sharded first operand and a sharded result need the same scheme")
    if config.style == REUSE:
        _check_batched(problem, config)
    else:
        _check_multicast(problem, config)
    if asked.shard is None:
        return problem.result
    result = problem.result.at(_landing(asked, config, problem.sizes))
    if reason := sharding_problem(result, chip):
        raise Illegal(f"the program config's result cannot be allocated: {reason}")
    return result


@remembered
def _check_blocks(config: Config, sizes: Sizes, registers: int, chip: Chip) -> None:
    _, grid, depth, per_core, block, subblock, *_ = config
    require(min(*grid, depth, *per_core, *block, *subblock) > 0, "its program config has a zero")
    require(grid[0] <= chip.rows and grid[1] <= chip.columns, "its grid is larger than the chip's")
    require(sizes.k % depth == 0, "in0_block_w must divide the inner dimension")
    for whole, part, least in zip(per_core, block, subblock, strict=True):
        require(whole % part == 0, "a block must divide a core's share")
        require(part % least == 0, "a subblock must divide its block")
    require(subblock[0] * subblock[1] <= registers, "its subblock is larger than the registers")
    rows, columns = config.pieces(sizes)
    if config.style == GRID:
        rows, columns = (columns, rows) if config.transposed else (rows, columns)
        require(rows <= grid[0] and columns <= grid[1], "it has more pieces than its grid holds")
    elif config.style != REUSE:
        require(rows * columns <= grid[0] * grid[1], "it has more pieces than cores")
        require(rows == 1 or config.style == TALL, "mcast_in0 needs all rows on each core")


def _check_multicast(problem: Product, config: Config) -> None:
    sizes = problem.sizes
    if config.fuse_batch:
        require(sizes.batch_b == 1, "fuse_batch needs a second operand without batches")
        folds = not problem.transpose_a or sizes.batch_a == 1 or sizes.m == 1
        require(folds, "fuse_batch cannot fold the batches of a transposed first operand")
    if problem.a.placement.shard:
        _check_first_shards(problem, config)
    if problem.result.placement.shard:
        _check_result_shards(problem, config)
    if problem.b.placement.shard:
        _check_second_shards(problem, config)


def _check_first_shards(problem: Product, config: Config) -> None:
    sizes, placement = problem.sizes, problem.a.placement
    height, width = shard_tiles(problem.a)
    require(config.fuse_batch, "a sharded first operand needs fuse_batch")
    require(not config.transposed, "transpose_mcast needs column-major shards")
    if config.style == GRID and placement.scheme == HEIGHT:
        column = placement.grid[1] == 1 and config.depth == sizes.k
        require(column, "a 2-D multicast takes height shards only whole, from one column of cores")
    else:
        suits = placement.scheme == SCHEMES[config.style]
        require(suits, "the first operand's sharding does not suit the program config")
    require(config.per_core[0] == height, "per_core_m must be the first operand's shard height")
    require(width % config.depth == 0, "in0_block_w must divide the first operand's shard width")
    if problem.transpose_a:
        raise Unknown("a sharded first operand with transpose_a is not modelled")
    if config.style == WIDE:
        fits = placement.core_count <= config.grid[0] * config.grid[1]
        require(fits, "the first operand has more shards than the config's grid has cores")


def _check_second_shards(problem: Product, config: Config) -> None:
    placement = problem.b.placement
    require(config.style != TALL, "this program config needs an interleaved second operand")
    if not placement.in_l1:
        raise Unknown("a second operand sharded in DRAM is not modelled")
    suits = placement.scheme == WIDTH and shard_tiles(problem.b)[1] == config.per_core[1]
    require(suits, "a sharded second operand needs width shards of per_core_n tiles")
    if config.style == GRID or problem.bias:
        raise Unknown("a sharded second operand with a bias or a 2-D multicast is not modelled")


def _check_result_shards(problem: Product, config: Config) -> None:
    sizes, asked = problem.sizes, problem.result.placement
    rows, columns = config.per_core
    in_line = asked.scheme == BLOCK and asked.grid[config.style == TALL] == 1
    suits = asked.scheme == SCHEMES[config.style] or in_line
    require(suits, "the result's sharding does not suit the program config")
    inside = all(y < config.grid[0] and x < config.grid[1] for _, _, x, y in asked.cores)
    require(inside, "the result's cores lie outside the program config's grid")
    _check_row_order(config.subblock, columns)
    _check_row_order(config.block, columns)
    if config.style == WIDE:
        whole = sizes.batch_a * sizes.m if config.fuse_batch else sizes.m
        require(rows == whole, "a width-sharded result needs all rows on each core")
    elif config.style == TALL:
        require(columns == sizes.n, "a height-sharded result needs all columns on each core")
    if config.transposed:
        raise Unknown("transpose_mcast returns column-major shards")


def _check_row_order(part: tuple[int, int], columns: int) -> None:
    in_order = part[0] == 1 or part[1] == columns
    require(in_order, "a sharded result needs blocks of one row, or as wide as its shards")


def _check_batched(problem: Product, config: Config) -> None:
    a, b, sizes, asked = problem.a, problem.b, problem.sizes, problem.result.placement
    rows, columns = config.per_core
    whole = (rows % sizes.m == 0 and sizes.rows % rows == 0) or sizes.m % rows == 0
    require(whole, "per_core_m must cut the batches evenly")
    require(columns == sizes.n, "the batched config needs all columns on each core")
    within = sizes.batch_b == 1 or sizes.m % config.subblock[0] == 0
    require(within, "a subblock must not span batches")
    fits = not problem.precision.fp32 or config.subblock[0] * config.subblock[1] <= 4
    require(fits, "its subblock is larger than the registers")
    sharded = [t.placement for t in (a, b, problem.result) if t.placement.shard]
    require(all(p.scheme != WIDTH for p in sharded), "the batched config takes no width shards")
    if a.placement.shard:
        suits = shard_tiles(a) == (rows, sizes.k) and config.depth == sizes.k
        require(suits, "the batched config must take each shard of its first operand in one step")
    if b.placement.shard:
        height, width = shard_tiles(b)
        suits = rows % sizes.m == 0 and width == sizes.n and height % sizes.k == 0
        require(suits, "a sharded second operand needs whole matrices on each core")
        alike = (a.placement.scheme, a.placement.cores) == (b.placement.scheme, b.placement.cores)
        require(alike or not a.placement.shard, "sharded operands must be on the same cores")
    if asked.shard:
        _check_row_order(config.subblock, columns)
        if asked.scheme == BLOCK and len(sharded) == 1:
            raise Unknown("the batched config returns column-major shards")
    if sharded:
        even = sizes.rows // rows % sharded[0].core_count == 0
        require(even, "the batched config must give each core as many pieces")


@remembered
def _landing(asked: Placement, config: Config, sizes: Sizes) -> Placement:
    """The config decides the shards, whatever was asked for."""
    shard = config.per_core[0] * TILE, config.per_core[1] * TILE
    rows, columns = config.pieces(sizes)
    if config.style == REUSE:
        return asked._replace(shard=shard)
    if config.style == GRID:
        rows = ceil_div(sizes.batch_a * sizes.m, config.per_core[0])
        return asked._replace(shard=shard, cores=rectangle(rows, columns))
    if asked.scheme == BLOCK:
        holds = math.prod(asked.shard or ()) >= math.prod(shard)
        require(holds, "the result's shards are smaller than a core's share")
        return asked._replace(scheme=HEIGHT if asked.grid[1] == 1 else WIDTH)
    return asked._replace(shard=shard, cores=first_cores(rows * columns, config.grid[1]))
