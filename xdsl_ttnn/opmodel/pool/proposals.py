"""The placements that are worth trying for a pool or an upsample, and their hazards."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, Placement, dram
from xdsl_ttnn.hardware.sharding import has_empty_cores, is_uneven, sharding_problem
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.grid import grid_of
from xdsl_ttnn.opmodel.convolution.proposals import busy_shardings
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, FACE
from xdsl_ttnn.opmodel.pool.problem import SCHEME, Pool, pool_of
from xdsl_ttnn.opmodel.pool.sliding import own_sharding, result_placement
from xdsl_ttnn.opmodel.pool.upsample import is_bilinear, upsampled_sharding
from xdsl_ttnn.opmodel.rule import Space


def propose_pool(call: Call, space: Space) -> Iterator[Call]:
    call = call.with_attrs(**{SCHEME: None})
    try:
        pool = pool_of(call.kind, call.attrs)
    except (Illegal, Unknown):
        return
    result = call.results[0].at(dram(False))
    for x in _inputs(call, space):
        reduces = pool.is_global_average(x)
        if reduces and x.placement.sharded and not space.fixed[0]:
            continue  # it would only be interleaved again
        results = list(space.interleaved(result))
        if not reduces:
            source = x.placement if x.placement.sharded else own_sharding(pool, x, space.chip)
            shards = result.at(result_placement(pool, grid_of(source)))
            if x.placement.sharded and (
                has_empty_cores(shards) or _misplaces_channels(pool, source)
            ):
                continue
            if not has_empty_cores(shards) and not sharding_problem(shards, space.chip):
                results.insert(0, shards)
        for y in results:
            yield Call(call.kind, call.attrs, (x,), (y,))


def pool_hazard(call: Call) -> str:
    x = call.operands[0]
    try:
        pool = pool_of(call.kind, call.attrs)
    except (Illegal, Unknown):
        return ""
    if not x.placement.sharded or pool.is_global_average(x):
        return ""
    if has_empty_cores(x):
        return EMPTY_CORES
    if _misplaces_channels(pool, x.placement):
        return "a pool whose result cuts the channels elsewhere than its input is unproven on cards"
    return ""


def _misplaces_channels(pool: Pool, source: Placement) -> bool:
    """Each core keeps its own channels, whatever the result's shard width says."""
    grid = grid_of(source)
    held, made = source.shard, result_placement(pool, grid).shard
    assert held is not None and made is not None
    return grid.columns > 1 and held[1] != made[1]


def _inputs(call: Call, space: Space) -> list[Tensor]:
    (x,) = call.operands
    if space.fixed[0]:
        return [x]
    layouts = [True] if x.dtype in BLOCK_FLOAT_TILE_BYTES else [True, False]
    plain = [x.at(dram(tiled)) for tiled in layouts]
    found = [tensor for source in plain for tensor in space.interleaved(source)]
    for source in plain:
        aligned = [p for p in space.sharded(source) if p.shard and p.shard[1] % FACE == 0]
        # Row-major shards come in too many heights: keep those on nearly all cores.
        found += map(x.at, busy_shardings(aligned, 1 / 2 if source.tiled else 15 / 16, space))
    return found


def propose_upsample(call: Call, space: Space) -> Iterator[Call]:
    (x,), result = call.operands, call.results[0].at(dram(False))
    bilinear = is_bilinear(call)
    sources = [x]
    if x.dtype in BLOCK_FLOAT_TILE_BYTES:
        sources = list(space.interleaved_operand(call, 0))
    elif not space.fixed[0]:
        rows = x.at(dram(False))
        sources = [*space.interleaved(rows), *(space.interleaved(x) if x.tiled else ())]
        shardings = [p for p in space.sharded(rows) if not is_uneven(x.at(p))]
        schemes = (HEIGHT,) if bilinear else (HEIGHT, BLOCK)
        aligned = [
            p for p in shardings if p.scheme in schemes and p.shard and p.shard[1] % FACE == 0
        ]
        sources += map(x.at, busy_shardings(aligned, 1 / 3, space))
    for source in sources:
        results = list(space.interleaved(result))
        if source.placement.sharded:
            results = [result.at(upsampled_sharding(source, result.shape, bilinear))]
        for y in results:
            yield Call(call.kind, call.attrs, (source,), (y,))
