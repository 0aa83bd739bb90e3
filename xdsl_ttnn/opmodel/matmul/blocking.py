"""Block sizes that run well on a card and leave L1 for the tensors around them."""

from __future__ import annotations

import itertools
import math

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.tensor import bank_bytes, ceil_div
from xdsl_ttnn.opmodel.matmul.buffers import circular_bytes
from xdsl_ttnn.opmodel.matmul.config import GRID, REUSE, TALL, WIDE, Config, Style, divisors
from xdsl_ttnn.opmodel.matmul.hazards import blocking_hazard
from xdsl_ttnn.opmodel.matmul.problem import Product, Sizes, shard_tiles

_ROOMY_BYTES = 512 << 10
_LEAN_BYTES = 160 << 10
_SMALLEST_BLOCK = 4  # tiles
_DEEPEST = 8  # as in tt-metal's tuned models: deeper steps gain next to nothing
_SHALLOW = 4  # below this, waiting for each step shows
# Each step writes partial sums out and reads them back. Assumed: as dear as fetching these bytes.
_STEP_BYTES = 1024
_WAIT_BYTES = 16 << 10  # what a core could fetch while it waits for a step's multicast

Share = tuple[Style, tuple[int, int]]  # a style, and the result tiles that it gives each core


def blocked(problem: Product, share: Share, chip: Chip) -> list[Config]:
    """The best config for a share, then a leaner one if its circular buffers are large."""
    tensors = problem.a, problem.b, problem.result
    room = chip.l1_capacity - sum([bank_bytes(t, chip) for t in tensors if t.placement.in_l1])
    style, per_core = share
    grid, fused = (chip.rows, chip.columns), style == REUSE or problem.sizes.batch_b == 1
    found: list[Config] = []
    budget, leanest = min(room, _ROOMY_BYTES), None
    for block, depth in _choices(problem, share):
        config = Config(style, grid, depth, per_core, block, (1, 1), fused)
        if blocking_hazard(problem, config):
            continue
        size = circular_bytes(problem, config)
        if size <= budget:
            found.append(config)
            if size <= _LEAN_BYTES:
                break
            budget = min(_LEAN_BYTES, size // 2)
        elif size <= room:
            room, leanest = size - 1, config
    if not found and leanest:
        found.append(leanest)
    return [config._replace(subblock=_subblock(problem, config)) for config in found]


def _choices(problem: Product, share: Share) -> tuple[tuple[tuple[int, int], int], ...]:
    style, per_core = share
    in_rows = problem.result.placement.sharded
    blocks = (per_core,) if style == REUSE else _blocks(per_core, in_rows)
    return _ranked(blocks, _depths(problem, style), problem.a.tile_bytes, problem.b.tile_bytes)


@remembered
def _blocks(per_core: tuple[int, int], in_rows: bool) -> tuple[tuple[int, int], ...]:
    """The blocks that cut a share evenly, less those so small that they starve a core."""
    rows, columns = per_core
    return tuple(
        (height, width)
        for height in divisors(rows)
        for width in divisors(columns)
        if height * width >= min(rows * columns, _SMALLEST_BLOCK)
        and (not in_rows or height == 1 or width == columns)
    )


@remembered
def _ranked(
    blocks: tuple[tuple[int, int], ...], depths: tuple[int, ...], a_bytes: int, b_bytes: int
) -> tuple[tuple[tuple[int, int], int], ...]:
    """Every block at every depth, those that fetch least for each tile product first."""

    def fetched(choice: tuple[tuple[int, int], int]) -> float:
        (height, width), depth = choice
        each_step = _STEP_BYTES + _WAIT_BYTES / (height * width)
        return a_bytes / width + b_bytes / height + each_step / depth

    return tuple(sorted(itertools.product(blocks, depths), key=fetched))


@remembered
def step_depths(k: int, shard_width: int) -> tuple[int, ...]:
    """The depths worth trying for a step along K, deepest first. A step stays within one shard."""
    possible = divisors(math.gcd(k, shard_width))
    usual = tuple(depth for depth in possible if depth <= _DEEPEST)
    deeper = tuple(depth for depth in possible if depth > _DEEPEST)
    return deeper[-1:] + usual if usual[0] < _SHALLOW else usual


def _depths(problem: Product, style: Style) -> tuple[int, ...]:
    k = problem.sizes.k
    shallow = step_depths(k, shard_tiles(problem.a)[1])
    if problem.a.placement.scheme != HEIGHT:
        return shallow
    # Height shards are read in place only by a step that takes all of them.
    return (k,) if style == REUSE else tuple(dict.fromkeys([k, *shallow]))


def _subblock(problem: Product, config: Config) -> tuple[int, int]:
    rows, columns = config.block
    if config.style == REUSE:
        rows = min(rows, problem.sizes.m)
    across = config.per_core[1] if problem.result.placement.shard else None
    return _fullest(rows, columns, 4 if problem.precision.fp32 else 8, across)


@remembered
def _fullest(rows: int, columns: int, most: int, across: int | None) -> tuple[int, int]:
    """The widest of the largest subblocks. One of several rows must be `across` wide, if given."""
    fitting = [
        (height * width, width)
        for height in divisors(rows)
        for width in divisors(columns)
        if height * width <= most and (height == 1 or across in (None, width))
    ]
    area, width = max(fitting)
    return area // width, width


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
