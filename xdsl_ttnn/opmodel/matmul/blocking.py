"""Block sizes that run well on a card and leave L1 for the tensors around them."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.tensor import bank_bytes, ceil_div
from xdsl_ttnn.opmodel.matmul.buffers import circular_bytes
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style, divisors
from xdsl_ttnn.opmodel.matmul.problem import Problem, Sizes, shard_tiles

ROOMY_BYTES = 512 << 10
LEAN_BYTES = 160 << 10
_DEEPEST = 8  # deeper steps gain next to nothing
# Each step writes partial sums out and reads them back. Assumed: as dear as fetching these bytes.
_STEP_BYTES = 1024

Share = tuple[Style, tuple[int, int]]  # a style, and the result tiles that it gives each core


def blocked(problem: Problem, share: Share, chip: Chip) -> list[Config]:
    """The best config for a share, then a leaner one if its circular buffers are large."""
    tensors = problem.a, problem.b, problem.result
    room = chip.l1_capacity - sum(bank_bytes(t, chip) for t in tensors if t.placement.in_l1)
    style, per_core = share
    grid, fused = (chip.rows, chip.columns), problem.sizes.batch_b == 1
    found: list[Config] = []
    budget = min(room, ROOMY_BYTES)
    leanest = None
    for block, depth in _choices(problem, share):
        config = Config(style, grid, depth, per_core, block, (1, 1), fused or style == REUSE)
        size = circular_bytes(problem, config)
        if size <= budget:
            found.append(config)
            if size <= LEAN_BYTES:
                break
            budget = min(LEAN_BYTES, size // 2)
        elif size <= room and (leanest is None or size < leanest[0]):
            leanest = size, config
    if not found and leanest:
        found.append(leanest[1])
    return [config._replace(subblock=_subblock(problem, config)) for config in found]


def _choices(problem: Problem, share: Share) -> list[tuple[tuple[int, int], int]]:
    """Every legal block and depth, those that fetch least for each tile product first."""
    style, (rows, columns) = share
    blocks = [(rows, columns)]
    if style != REUSE:
        blocks = [(height, width) for height in divisors(rows) for width in divisors(columns)]
    if problem.result.placement.shard:
        blocks = [block for block in blocks if block[0] == 1 or block[1] == columns]
    a, b = problem.a.tile_bytes, problem.b.tile_bytes
    choices = [(block, depth) for block in blocks for depth in _depths(problem, style)]
    return sorted(choices, key=lambda c: a / c[0][1] + b / c[0][0] + _STEP_BYTES / c[1])


def _depths(problem: Problem, style: Style) -> list[int]:
    k = problem.sizes.k
    shallow = [d for d in divisors(math.gcd(k, shard_tiles(problem.a)[1])) if d <= _DEEPEST]
    if problem.a.placement.scheme != HEIGHT:
        return shallow
    # Height shards are read in place only by a step that takes all of them.
    return [k] if style == REUSE else list(dict.fromkeys([k, *shallow]))


def _subblock(problem: Problem, config: Config) -> tuple[int, int]:
    """As many tiles as the registers hold, in wide rows."""
    rows, columns = config.block
    if config.style == REUSE:
        rows = min(rows, problem.sizes.m)
    sharded = problem.result.placement.sharded
    return max(
        (
            (height, width)
            for height in divisors(rows)
            for width in divisors(columns)
            if height * width <= min(problem.precision.registers, 8)
            and (not sharded or height == 1 or width == config.per_core[1])
        ),
        key=lambda subblock: (subblock[0] * subblock[1], subblock[1]),
    )


def even_shares(sizes: Sizes, chip: Chip) -> list[Share]:
    """How each style spreads an interleaved product over the chip, least work on a core first."""
    rows, passes = (sizes.rows, 1) if sizes.batch_b == 1 else (sizes.m, sizes.batch_b)
    shares: list[Share] = [
        (WIDE, (rows, ceil_div(sizes.n, chip.cores))),
        (TALL, (ceil_div(rows, chip.cores), sizes.n)),
        (GRID, (ceil_div(rows, chip.rows), ceil_div(sizes.n, chip.columns))),
    ]
    work = {share: passes * math.prod(share[1]) for share in shares}
    if passes > 1:
        # Part of a matrix is safe only where no core gets a second piece.
        cuts = [d for d in divisors(sizes.m) if sizes.rows // d <= chip.cores]
        height = min(cuts, default=sizes.m)
        turns = ceil_div(sizes.rows // height, chip.cores)
        work[REUSE, (height, sizes.n)] = turns * height * sizes.n
    return sorted(work, key=lambda share: (work[share], sum(share[1])))
