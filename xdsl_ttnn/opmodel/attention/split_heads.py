"""Splitting a fused projection into query, key and value heads."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement, rectangle
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, Shape, Tensor, extent, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common
from xdsl_ttnn.opmodel.attention.common import require, require_dtype
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import SplitHeads, SplitQKV, SplitQKVDecode


def _head_counts(call: Call) -> tuple[int, int]:
    heads, shared, _ = SplitHeads(call).head_counts
    if min(heads, shared) < 1:
        raise Unknown("it has no heads")
    return heads, shared


def trace_split(call: Call, trace: Trace) -> list[Buffer]:
    """[batch, length, hidden], or the same with keys and values apart, to three sets of heads."""
    common.expect(call, range(1, 3), 3)
    x = call.operands[0]
    shapes = _split_shapes(call)
    require(x.tiled, "the operand must be tiled")
    require_dtype(x, common.WIDE_FLOATS, "the operand")
    require(x.dtype == call.operands[-1].dtype, "the operands must have the same type")
    transposing = SplitQKV(call).transpose_key
    if x.placement.shard:
        placements = _sharded_heads(call, shapes, trace)
        cores = x.placement.core_count
        key_bytes = Tensor(shapes[1], x.dtype).bytes // cores
        circular = key_bytes if transposing else 0
    else:
        target = call.results[0].placement
        if target.shard or any(t.placement.shard or not t.tiled for t in call.operands):
            raise Unknown("an interleaved split with a sharded or row-major tensor is not modelled")
        placements = [target] * 3
        cores = min(x.tiles[0], trace.chip.cores)
        circular = (12 if transposing else 4) * x.tile_bytes
    results = [
        common.allocate(trace, shape, x.dtype, placement)
        for shape, placement in zip(shapes, placements, strict=True)
    ]
    written = tuple(result.tensor for result in results)
    trace.run(Kernel("create_heads", cores, call.operands, written), circular)
    return results


def _split_shapes(call: Call) -> list[Shape]:
    heads, shared = _head_counts(call)
    if len(call.operands[0].shape) != 3:
        raise Unknown("only operands of rank 3 are modelled")
    batch, length, width = call.operands[0].shape
    size, rest = divmod(width, heads if len(call.operands) == 2 else heads + 2 * shared)
    if rest or any(kv.shape != (batch, length, 2 * shared * size) for kv in call.operands[1:]):
        raise Unknown("its operands' shapes do not match the numbers of heads")
    require(size % TILE == 0, "heads must be whole tiles wide")
    key = (size, length) if SplitQKV(call).transpose_key else (length, size)
    return [(batch, heads, length, size), (batch, shared, *key), (batch, shared, length, size)]


def _sharded_heads(call: Call, shapes: list[Shape], trace: Trace) -> list[Placement]:
    """Each core splits its own block: a row of cores for each batch, whole groups of heads."""
    x, (heads, shared) = call.operands[0], _head_counts(call)
    require(len(call.operands) == 1, "a sharded operand must hold the keys and values too")
    require(x.placement.scheme == BLOCK, "a sharded operand must be block sharded")
    require(call.results[0].placement.scheme == HEIGHT, "the results must be height sharded")
    rows, columns = x.placement.grid
    cores = x.placement.cores
    regular = cores == rectangle(x.shape[0], columns) and heads % shared == shared % columns == 0
    if not regular or is_uneven(x) or common.has_stray_cores(x):
        raise Unknown("only a row of cores for each batch, with whole heads, is modelled")
    fits = 2 * x.bytes <= trace.chip.l1_size * rows * columns
    require(fits, "a shard and its heads do not fit L1 together")
    extents = (extent(shape, True) for shape in shapes)
    return [Placement("l1", True, HEIGHT, (h // (rows * columns), w), cores) for h, w in extents]


def propose_split(call: Call, space: Space) -> Iterator[Call]:
    operands = [space.interleaved_operand(call, index) for index in range(len(call.operands))]
    return common.combinations(call, operands, common.interleaved_results(call, space))


def split_hazard(call: Call) -> str:
    x = call.operands[0]
    if not x.placement.shard or len(x.shape) < 2:
        return ""
    if x.shape[-2] % TILE:
        return "a sharded QKV split corrupts a sequence that is not whole tiles (tt-metal 41526)"
    if SplitHeads(call).head_counts[1] > 1:
        return "a sharded QKV split reads heads group by group, not all queries first"
    return ""


def trace_split_decode(call: Call, trace: Trace) -> list[Buffer]:
    """[1, 1, users, hidden] to three [1, users, heads, size], with a core for each user."""
    common.expect(call, range(1, 2), 3)
    if (op := SplitQKVDecode(call)).overlap_qk_coregrid is False or op.slice_size is not None:
        raise Unknown("separate cores for keys, and slices of the users, are not modelled")
    x, target = call.operands[0], call.results[0].placement
    (heads, shared), width = _head_counts(call), common.padded(x)[3]
    size, rest = divmod(width, heads + 2 * shared)
    users = x.shape[2]
    require(x.tiled, "the operand must be tiled")
    require_dtype(x, common.PLAIN_FLOATS, "the operand")
    require(x.shape[:2] == (1, 1) and users <= TILE, "it takes one token for at most 32 users")
    require(not rest and size % TILE == 0, "heads must be whole tiles wide")
    require(x.shape[3] == width, "the operand must be whole tiles wide")
    require(heads >= shared, "there must be no more key heads than query heads")
    require(not x.placement.shard or x.placement.scheme == WIDTH, "shards must be width shards")
    require(target.scheme == HEIGHT, "the results must be height sharded")
    require(target.core_count >= users, "each user needs one of the result's cores")
    if x.placement.shard and not common.is_corner_rectangle(x.placement.cores):
        alike = round_up(heads, TILE) == round_up(shared, TILE)
        require(alike, "from a sub-grid, query and key heads must pad to the same height")
    cores = common.leading_cores(target.cores, users)
    results = []
    for count in heads, shared, shared:
        placement = Placement("l1", True, HEIGHT, (round_up(count, TILE), size), cores)
        results.append(common.allocate(trace, (1, users, count, size), x.dtype, placement))
    # Reading less than DRAM's alignment at a time goes through scratch space.
    unaligned = not x.placement.in_l1 and FACE * ELEMENT_BYTES[x.dtype] < trace.chip.alignment
    circular = 2 * (size // TILE + 1) * trace.chip.alignment if unaligned else 0
    written = tuple(result.tensor for result in results)
    trace.run(Kernel("create_heads", users, (x,), written), circular)
    return results


def propose_split_decode(call: Call, space: Space) -> Iterator[Call]:
    x = call.operands[0]
    if len(call.operands) == 1 and all(len(result.shape) == 4 for result in call.results):
        sharded = [] if space.fixed[0] else common.evenly_sharded(x, WIDTH, space)
        results = tuple(common.by_user(result, space.chip.columns) for result in call.results)
        choices = [*space.interleaved_operand(call, 0), *sharded]
        yield from common.combinations(call, [choices], [results])


def split_decode_hazard(call: Call) -> str:
    if common.has_stray_cores(call.operands[0]):
        return "splitting heads from shards on spare or shifted cores is unproven on cards"
    return ""
