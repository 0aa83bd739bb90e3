"""In-place updates of a key or value cache. The cache is operand 0 and stays where it is."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR, HEIGHT, WIDTH
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common
from xdsl_ttnn.opmodel.attention.common import (
    BF16_TILE,
    WIDE_FLOATS,
    padded,
    require,
    require_dtype,
)
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import FillCache, PagedUpdateCache, UpdateCache

_INDEX_BYTES = ELEMENT_BYTES["si32"]


def _check_update(cache: Tensor, x: Tensor) -> None:
    require(cache.tiled and x.tiled, "the cache and the update must be tiled")
    require(not cache.placement.shard, "the cache must be interleaved")
    require(padded(x)[0] == 1, "the update's first dimension must be 1")
    require(padded(x)[3] == padded(cache)[3], "the cache and the update must be equally wide")
    if shard := x.placement.shard:
        whole_rows = x.placement.scheme != WIDTH and shard[1] == padded(x)[3]
        require(whole_rows, "the update's shards must hold whole rows")
        require(x.extent[0] % shard[0] == 0, "the update's shards must be even")


def _check_unpaged(cache: Tensor, x: Tensor) -> None:
    _check_update(cache, x)
    require_dtype(cache, WIDE_FLOATS, "the cache")
    require_dtype(x, WIDE_FLOATS, "the update")
    require(x.shape[1] == cache.shape[1], "the cache and the update must have the same heads")


def _check_table(table: Tensor) -> None:
    if table.placement.shard or table.tiled or len(table.shape) != 2:
        raise Unknown("only interleaved row-major page tables of rank 2 are modelled")
    require_dtype(table, ("si32",), "the page table")


def _fill(trace: Trace, cache: Tensor, x: Tensor, circular: int) -> list[Buffer]:
    cores = x.placement.core_count or min(x.tiles[0], trace.chip.cores)
    trace.run(Kernel("update_cache", cores, (x,), (cache._replace(shape=x.shape),)), circular)
    return []


def trace_fill(call: Call, trace: Trace) -> list[Buffer]:
    """[1, heads, length, size] becomes the start of one user's cache."""
    common.expect(call, range(2, 3), 0)
    cache, x = call.operands
    _check_unpaged(cache, x)
    require(x.dtype == cache.dtype, "the cache and the update must have the same type")
    require(0 <= FillCache(call).batch_offset < cache.shape[0], "the cache has no such user")
    require(padded(x)[2] <= padded(cache)[2], "the update is longer than the cache")
    shard = x.placement.shard
    require(not shard or padded(x)[2] % shard[0] == 0, "no shard may straddle two heads")
    if not shard and padded(x)[2] != padded(cache)[2] and _straddles_heads(x, trace.chip.cores):
        trace.warn("a core whose rows span two heads writes them all to the first (tt-mlir 7998)")
    return _fill(trace, cache, x, 0 if shard else 2 * x.tile_bytes)


def _straddles_heads(x: Tensor, cores: int) -> bool:
    """Whether a head starts inside a core's share of the rows of tiles. Longer shares go first."""
    rows, head = x.tiles[0], padded(x)[2] // TILE
    share, longer = divmod(rows, cores)
    starts = {core * share + min(core, longer) for core in range(cores)}
    return not starts.issuperset(range(0, rows, head))


def trace_paged_fill(call: Call, trace: Trace) -> list[Buffer]:
    common.expect(call, range(3, 5), 0)
    cache, x, table, *user = call.operands
    _check_table(table)
    require(not x.placement.shard, "the update must be interleaved")
    if cache.placement.shard or not (cache.tiled and x.tiled) or table.placement.in_l1:
        raise Unknown("only interleaved tiles, with the page table in DRAM, are modelled")
    if padded(x)[:2] != (1, cache.shape[1]) or padded(x)[3] != padded(cache)[3]:
        raise Unknown("only one user's update, with the cache's heads, is modelled")
    if any(index != Tensor((1,), "si32", DRAM_ROW_MAJOR) for index in user):
        raise Unknown("the user's index is modelled only as one row-major si32 in DRAM")
    typed = x.dtype in common.PLAIN_FLOATS or cache.dtype in ("bfp_bf8", "bfp_bf4")
    require(typed, "the update must be f32 or bf16, or the cache a block float")
    require(padded(x)[2] <= padded(cache)[2] * table.shape[1], "the user has too few blocks")
    indices = common.row_bytes(table, trace.chip) + len(user) * _INDEX_BYTES
    return _fill(trace, cache, x, 2 * x.tiles[1] * x.tile_bytes + indices)


def trace_update(call: Call, trace: Trace) -> list[Buffer]:
    """[1, heads, users, size] goes to one position of every user's cache."""
    common.expect(call, range(3, 4), 0)
    cache, x, _ = call.operands
    _check_unpaged(cache, x)
    users, rows, width = cache.shape[0], padded(x)[2], x.tiles[1]
    require(users <= rows, "the update must have a row for each user")
    offset = UpdateCache(call).batch_offset
    require(not offset or offset + users <= TILE, "offset users must lie within one tile")
    # A row of tiles is read, untilized, patched and tilized again, for two users at a time.
    circular = 2 * min(users, 2) * width * (cache.tile_bytes + 2 * BF16_TILE)
    circular += rows * width * cache.tile_bytes
    circular += 0 if x.placement.shard else 2 * width * x.tile_bytes
    touched = cache._replace(shape=(users, cache.shape[1], TILE, cache.shape[3]))
    cores = x.placement.core_count or min(x.tiles[0], trace.chip.cores)
    trace.run(Kernel("update_cache", cores, (x, touched), (touched,)), circular)
    return []


def trace_paged_update(call: Call, trace: Trace) -> list[Buffer]:
    """[1, users, heads, size], with a core for each user, goes to each user's own position."""
    common.expect(call, range(3, 5), 0)
    cache, x, positions, *table = call.operands
    _check_update(cache, x)
    users, width = x.shape[1], x.tiles[1]
    require_dtype(cache, ("f32", *common.NARROW_FLOATS), "the cache")
    require_dtype(x, common.PLAIN_FLOATS, "the update")
    require(x.placement.core_count == users, "the update must be sharded on a core for each user")
    if positions.placement.shard:
        raise Unknown("sharded positions are not modelled")
    listed = positions.placement == DRAM_ROW_MAJOR and positions.shape[:1] == (users,)
    require(listed and positions.dtype == "si32", "each user needs a row-major si32 in DRAM")
    shared = PagedUpdateCache(call).share_cache
    circular = (2 + users) * width * cache.tile_bytes + 4 * width * BF16_TILE + TILE_BYTES["si32"]
    if table:
        _check_table(table[0])
        require(not shared, "a paged cache cannot be shared")
        require(table[0].shape[0] == users, "the page table must have a row for each user")
        require(table[0].shape[1] <= cache.shape[0], "a user has more blocks than the cache")
        circular += table[0].shape[1] * _INDEX_BYTES
    else:
        require(cache.shape[0] == (1 if shared else users), "the cache is for other users")
    trace.run(Kernel("update_cache", users, (x,), (cache._replace(shape=x.shape),)), circular)
    return []


def _with_update(call: Call, updates: list[Tensor]) -> Iterator[Call]:
    for update in updates:
        yield call._replace(operands=(call.operands[0], update, *call.operands[2:]))


def propose_interleaved(call: Call, space: Space) -> Iterator[Call]:
    return _with_update(call, list(space.interleaved_operand(call, 1)))


def propose_fill(call: Call, space: Space) -> Iterator[Call]:
    yield from propose_interleaved(call, space)
    x = call.operands[1]
    if len(x.shape) == 4 and not space.fixed[1]:
        sharded = common.evenly_sharded(x, HEIGHT, space)
        yield from _with_update(call, [t for t in sharded if t.placement.core_count >= x.shape[1]])


def propose_paged_update(call: Call, space: Space) -> Iterator[Call]:
    if len(call.operands[1].shape) == 4:
        yield from _with_update(call, [common.by_user(call.operands[1], space.chip.columns)])


def update_hazard(call: Call) -> str:
    if any(map(common.has_stray_cores, call.operands[1:2])):
        return "updating a cache from shards on spare or shifted cores is unproven on cards"
    return ""


def shape_hazard(call: Call) -> str:
    if len(call.operands) < 2 or any(len(tensor.shape) != 4 for tensor in call.operands[:2]):
        return ""
    users, length = call.operands[0].shape[0], call.operands[1].shape[2]
    if call.kind == "update_cache" and 1 < users < TILE and users % 2:
        return "it updates users in pairs, and misses the last of an odd number (tt-metal 51227)"
    if call.kind == "update_cache" and users > TILE and users % TILE:
        return "it updates users 32 at a time, and overruns a last, shorter group (tt-metal 52671)"
    if call.kind.endswith("fill_cache") and length % TILE:
        return "it copies the update's tile padding into the cache (tt-metal 42779)"
    return ""
