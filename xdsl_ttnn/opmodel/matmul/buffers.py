"""The circular buffers of a matmul's program."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.tensor import TILE_BYTES
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config
from xdsl_ttnn.opmodel.matmul.problem import Product, shard_tiles

_SENDER_SCRATCH = 64  # for a multicast that starts from shards


def unblocked_bytes(problem: Product) -> int:
    """The fallback program goes tile by tile, with every buffer doubled."""
    return 2 * (problem.a.tile_bytes + problem.b.tile_bytes + problem.result.tile_bytes)


def circular_bytes(problem: Product, config: Config) -> int:
    operands = _batched_operands if config.style == REUSE else _multicast_operands
    bias = config.block[1] * problem.bias.tile_bytes if problem.bias else 0
    return operands(problem, config) + _sums(problem, config) + bias


def _batched_operands(problem: Product, config: Config) -> int:
    a, b, sizes = problem.a, problem.b, problem.sizes
    rows, columns = config.per_core
    first = 2 * min(rows, sizes.m) * config.depth * a.tile_bytes
    if a.placement.shard:
        first = rows * sizes.k * a.tile_bytes
    second = 0 if b.placement.shard else 2 * columns * config.depth * b.tile_bytes
    return first * ((a.placement.shard is None) + problem.transpose_a) + second


def _multicast_operands(problem: Product, config: Config) -> int:
    a, b, sizes = problem.a, problem.b, problem.sizes
    steps = sizes.k // config.depth
    # A buffer is doubled if it is filled more than once.
    passes = 1 if config.fuse_batch else sizes.batch_a
    first = config.block[0] * config.depth * min(2, passes * steps) * a.tile_bytes
    passes = passes if config.style == GRID else sizes.batch_b
    second = config.block[1] * config.depth * min(2, passes * steps) * b.tile_bytes
    second = 0 if b.placement.shard else second
    sharded = a.placement.shard is not None
    in_place = a.placement.scheme == HEIGHT
    if config.style == TALL and (sharded or sizes.batch_a < sizes.batch_b):
        # It holds a core's rows whole: a shard serves as it is only if one step takes all of it.
        first = config.per_core[0] * sizes.k * a.tile_bytes
        in_place = sharded and shard_tiles(a)[1] == config.depth
    scratch = _SENDER_SCRATCH if sharded and a.placement.scheme != HEIGHT else 0
    return first * ((not in_place) + problem.transpose_a) + second + scratch


def _sums(problem: Product, config: Config) -> int:
    """The result's block, and one for partial sums where they cannot share it."""
    own = 0 if problem.result.placement.shard else problem.result.tile_bytes
    return config.block[0] * config.block[1] * (own + partial_tile_bytes(problem, config))


def partial_tile_bytes(problem: Product, config: Config) -> int:
    """Of a tile of partial sums, or 0 if they are kept in the result's own buffer."""
    result, precision = problem.result, problem.precision
    steps = problem.sizes.k // config.depth
    eager = config.style == WIDE or (problem.bias is not None and config.style in (TALL, GRID))
    in_l1 = precision.packer and steps > (1 if eager else 2)
    partial = "f32" if precision.fp32 else "bf16" if in_l1 else result.dtype
    sharded = result.placement.shard is not None
    apart = partial != result.dtype or (sharded and config.block[0] != config.per_core[0])
    return TILE_BYTES[partial] if apart else 0
