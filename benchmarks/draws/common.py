"""Random shapes, data types and placements, of which some are awkward and some illegal."""

import math

from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    SHARDED_SCHEMES,
    canonical_cores,
    dram,
    first_cores,
    l1_interleaved,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE, Tensor
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES

FLOATS = {"bf16": 10, "f32": 3, "bfp_bf8": 3, "bfp_bf4": 1}
DTYPES = FLOATS | {"si32": 1, "u32": 1, "u16": 0.5, "u8": 0.3}


def chance(rng, probability):
    return rng.random() < probability


def weighted(rng, weights):
    """A key of `weights`, as likely as its value."""
    return rng.choices(list(weights), list(weights.values()))[0]


def log_uniform(rng, low, high):
    return min(high, int(math.exp(rng.uniform(math.log(low), math.log(high + 1)))))


def dtype(rng, tiled=True, weights=DTYPES):
    """Block floats exist only as tiles."""
    usable = {k: w for k, w in weights.items() if tiled or k not in BLOCK_FLOAT_TILE_BYTES}
    return weighted(rng, usable)


def dimension(rng, most=4096, aligned=0.65):
    """A height or width, in whole tiles with probability `aligned`."""
    if most >= TILE and chance(rng, aligned):
        return TILE * log_uniform(rng, 1, most // TILE)
    return 1 if chance(rng, 0.15) else log_uniform(rng, 1, most)


def shape(rng, rank=None, most_elements=1 << 23, aligned=0.65):
    rank = rank or weighted(rng, {1: 0.5, 2: 3, 3: 3, 4: 6, 5: 0.3})
    while True:
        batch = [1 if chance(rng, 0.5) else log_uniform(rng, 2, 32) for _ in range(rank - 2)]
        sizes = (*batch, *(dimension(rng, aligned=aligned) for _ in range(min(rank, 2))))
        if math.prod(sizes) <= most_elements:
            return sizes


def interleaved(rng, tiled=True):
    return rng.choice((dram, l1_interleaved))(tiled)


def sharded(rng, shape, chip, tiled=True, scheme=None, odd=0.15):
    """Shards that may be uneven; with probability `odd`, on spare, shifted or too few cores."""
    scheme = scheme or rng.choice(SHARDED_SCHEMES)
    if scheme == BLOCK:
        grid = rng.randint(1, chip.rows), rng.randint(1, chip.columns)
    else:
        count = chip.cores if chance(rng, 0.25) else rng.randint(1, chip.cores)
        grid = (count, 1) if scheme == HEIGHT else (1, count)
    placement = shard(shape, scheme, grid, chip, tiled)
    return unsettled(rng, placement, chip) if chance(rng, odd) else placement


def unsettled(rng, placement, chip):
    """The same shards on spare, shifted, rearranged or too few cores."""
    (rows, columns), count = placement.grid, placement.core_count
    block = placement.scheme == BLOCK
    match weighted(rng, {"spare": 5, "shifted": 3, "reshaped": 2, "short": 1}):
        case "spare" if block:
            cores = rectangle(rng.randint(rows, chip.rows), rng.randint(columns, chip.columns))
        case "spare":
            cores = first_cores(rng.randint(count, chip.cores), chip.columns)
        case "shifted":
            x, y = rng.randint(0, chip.columns - columns), rng.randint(0, chip.rows - rows)
            cores = tuple((a + x, b + y, c + x, d + y) for a, b, c, d in placement.cores)
        case "reshaped" if not block:
            cores = first_cores(count, rng.randint(-(-count // chip.rows), chip.columns))
        case _ if block:
            cores = rectangle(max(rows - 1, 1), columns)
        case _:
            cores = first_cores(max(count - 1, 1), chip.columns)
    return placement._replace(cores=canonical_cores(cores))


def placement(rng, shape, chip, tiled=True, sharded_share=0.5):
    if chance(rng, sharded_share):
        return sharded(rng, shape, chip, tiled)
    return interleaved(rng, tiled)


def tensor(rng, shape, dtype, chip, tiled=True, sharded_share=0.5):
    return Tensor(tuple(shape), dtype, placement(rng, tuple(shape), chip, tiled, sharded_share))


def proposals(call, chip, fixed=None):
    """What the op's rule offers the planner, given every even sharding to choose from."""
    rule = RULES.get(call.kind)
    fixed = fixed or (False,) * len(call.operands)
    space = Space(chip, lambda tensor: shardings(tensor.shape, chip, tensor.tiled), fixed)
    return list(rule.propose(call, space)) if rule else []


def proposed(rng, call, chip, fixed=None):
    """One of the proposals for a call, or the call itself if there is none."""
    return rng.choice(proposals(call, chip, fixed) or [call])
