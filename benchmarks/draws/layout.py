"""Random moves, changes of page layout, and typecasts."""

from benchmarks.draws import common
from benchmarks.draws.common import chance, weighted
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, Placement, rectangle
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor, extent


def any_shape(rng):
    """Now and then a scalar, or rows as long as a vocabulary."""
    if chance(rng, 0.02):
        return ()
    if chance(rng, 0.12):
        width = 32 * common.log_uniform(rng, 64, 8000) - rng.choice((0, 0, 0, 8, 31))
        return (*(1,) * rng.randint(0, 2), common.dimension(rng, 1024), width)
    return common.shape(rng)


def any_placement(rng, shape, chip, tiled, sharded_share=0.5):
    """Half of the row-major shards have the sizes of tiled ones."""
    like_tiles = tiled or chance(rng, 0.5)
    placement = common.placement(rng, shape, chip, like_tiles, sharded_share)
    if placement.scheme == HEIGHT:
        placement = placement._replace(shard=(placement.shard[0], extent(shape, tiled)[1]))
    return placement._replace(tiled=tiled)


def _dram_shards(rng, shape, chip, tiled):
    banks, scheme = rng.randint(1, chip.dram_banks), rng.choice((HEIGHT, WIDTH))
    cut = shard(shape, scheme, (banks, 1) if scheme == HEIGHT else (1, banks), chip, tiled)
    return Placement("dram", tiled, scheme, cut.shard, rectangle(1, cut.core_count))


def _move(rng, chip, shape):
    tiled = chance(rng, 0.65)
    dtype = common.dtype(rng, tiled)
    source, target = (
        _dram_shards(rng, shape, chip, tiled)
        if chance(rng, 0.04)
        else any_placement(rng, shape, chip, tiled, 0.65)
        for _ in range(2)
    )
    return Tensor(shape, dtype, source), Tensor(shape, dtype, target)


def _conversion(rng, chip, shape, tiled, made_tiled, retyped):
    source = Tensor(shape, common.dtype(rng, tiled), any_placement(rng, shape, chip, tiled, 0.4))
    if chance(rng, 0.4):
        placement = source.placement._replace(tiled=made_tiled)
    else:
        placement = any_placement(rng, shape, chip, made_tiled, 0.35)
    keeps = not retyped and (made_tiled or not source.dtype.startswith("bfp"))
    dtype = source.dtype if keeps else common.dtype(rng, made_tiled)
    return source, Tensor(shape, dtype, placement)


def draw(rng, chip):
    kind = weighted(rng, {"to_memory_config": 4, "to_layout": 5, "typecast": 2})
    shape = any_shape(rng)
    if kind == "to_memory_config":
        source, result = _move(rng, chip, shape)
    elif kind == "to_layout":
        tiled = chance(rng, 0.5)
        made_tiled = tiled if chance(rng, 0.03) else not tiled
        source, result = _conversion(rng, chip, shape, tiled, made_tiled, chance(rng, 0.15))
    else:
        tiled = chance(rng, 0.75)
        source, result = _conversion(rng, chip, shape, tiled, tiled, retyped=True)
    call = Call(kind, EMPTY, (source,), (result,))
    return common.proposed(rng, call, chip) if chance(rng, 0.1) else call
