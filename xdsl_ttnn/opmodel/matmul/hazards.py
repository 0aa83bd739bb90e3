"""Matmuls that a dry run accepts, but that hang or give wrong values on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, Placement, first_cores, rectangle
from xdsl_ttnn.hardware.sharding import has_empty_cores
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.answer import Unknown
from xdsl_ttnn.opmodel.matmul.buffers import partial_tile_bytes
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, Config, config_from
from xdsl_ttnn.opmodel.matmul.problem import (
    PROGRAM_CONFIG,
    Product,
    bias_fits_a_row,
    problem_of,
    shard_tiles,
)


def hazard(call: Call) -> str:
    a, b, result = *call.operands[:2], call.results[0]
    record = call.attrs.get(PROGRAM_CONFIG)
    if a.placement.shard and has_empty_cores(a):
        return "a matmul is unproven on a first operand whose shard grid has empty cores"
    if record is None:
        if result.placement.shard and not a.placement.shard:
            return (
                "with no program config, a sharded result's grid depends on the L1 that is free "
                "(tt-metal 18748)"
            )
        return ""
    if not a.shape or not b.shape or 0 in a.shape:
        return ""
    try:
        config = config_from(record)
    except Unknown:
        return ""
    if min(*config.per_core, *config.grid) < 1:
        return ""
    problem = problem_of(a, b, None, result, call.attrs)
    if config.activated and not all(bias_fits_a_row(c, problem.sizes) for c in call.operands[2:]):
        return "the fused activation would run before the bias, which a later program adds"
    return (_batched if config.style == REUSE else _multicast)(problem, config)


def blocking_hazard(problem: Product, config: Config) -> str:
    """Why a config's blocks give wrong values. The library's own choice can have them too."""
    in_place = problem.a.placement.scheme == HEIGHT and config.depth == problem.sizes.k
    several = config.block[0] < config.per_core[0] and config.block[1] < config.per_core[1]
    if config.style == TALL and in_place and several:
        return (
            "height shards that are read in place cannot be read again for several blocks along "
            "both rows and columns (tt-metal 26150)"
        )
    columns_in_turn = config.style != REUSE and config.block[1] < config.per_core[1]
    summed = columns_in_turn and config.depth < problem.sizes.k
    if summed and problem.result.placement.shard and not partial_tile_bytes(problem, config):
        return (
            "partial sums are kept in the result's shards, where one block of columns overwrites "
            "another's (tt-metal 15864)"
        )
    return ""


def _multicast(problem: Product, config: Config) -> str:
    rows = problem.sizes.rows if config.fuse_batch else problem.sizes.m
    if config.per_core[0] > rows and not problem.result.placement.shard:
        return "a share of more rows than the product has is written past its end (tt-metal 51550)"
    if config.style == TALL and config.per_core[1] < problem.sizes.n:
        return "a multicast of the second operand sends every core the same columns"
    if problem.result.placement.shard:
        if problem.sizes.rows > problem.sizes.m and not config.fuse_batch:
            return (
                "a multicast matmul hangs when it writes batch after batch to one set of shards "
                "(tt-metal 42572, 51222)"
            )
        kept = problem.result.placement.scheme == BLOCK and config.style != GRID
        if kept and shard_tiles(problem.result) != config.per_core:
            return "a 1-D multicast writes shares of its own size into these block shards"
        if config.transposed:
            return "transpose_mcast returns column-major shards, which the IR cannot declare"
    if problem.a.placement.shard and not _where_expected(problem.a.placement, config):
        return "a multicast matmul looks for its first operand on the first cores of its own grid"
    return ""


def _where_expected(placement: Placement, config: Config) -> bool:
    if placement.scheme == BLOCK or placement.grid[1] == 1:
        return placement.cores == rectangle(*placement.grid)
    return placement.cores == first_cores(placement.core_count, config.grid[1])


def _batched(problem: Product, config: Config) -> str:
    a, b, result, sizes = problem.a.placement, problem.b.placement, problem.result, problem.sizes
    if a.shard and problem.a.shape[-2 if problem.transpose_a else -1] % TILE:
        return "the batched config multiplies the tile padding along K of a sharded first operand"
    if result.placement.shard:
        if not (a.shard or b.shard):
            return "from interleaved operands, the batched config returns column-major shards"
        if result.placement.cores != (a.cores or b.cores):
            return "the batched config writes its result's shards on its operand's cores"
    if b.shard and b.shard[0] * sizes.m != config.per_core[0] * sizes.k * TILE:
        return "the batched config needs each core's own matrices in its second operand's shard"
    cores = a.core_count or b.core_count or config.grid[0] * config.grid[1]
    if config.per_core[0] < sizes.m and sizes.rows > cores * config.per_core[0]:
        return "the batched config steps by whole matrices, so a core's second piece is misread"
    return ""
