"""Rotary position embedding, of a whole sequence or, with `token_index`, of one token."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement, first_cores
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common
from xdsl_ttnn.opmodel.attention.common import BF16_TILE, padded, require
from xdsl_ttnn.opmodel.layout import steps as layout
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import RotaryEmbedding


def trace_rotary(call: Call, trace: Trace) -> list[Buffer]:
    common.expect(call, range(3, 4), 1)
    token = RotaryEmbedding(call).token_index
    _check(call, token)
    inputs = [_tilized(trace, operand) for operand in trace.operands]
    x, cos, sin = (buffer.tensor for buffer in inputs)
    placement = _result_placement(x, call.results[0].placement, trace.chip)
    result = common.allocate(trace, padded(x), x.dtype, placement)
    cores = x.placement.core_count or placement.core_count or min(x.tiles[0], trace.chip.cores)
    used = (1, 1, x.shape[2] if token is None else 1, x.shape[3])
    reads = x, cos._replace(shape=used), sin._replace(shape=used)
    circular = _circular_bytes(x, cos, result.tensor, one_token=token is not None)
    trace.run(Kernel("rotary", cores, reads, (result.tensor,)), circular)
    for buffer in reversed(inputs):
        if buffer not in trace.operands:
            trace.free(buffer)
    return [result]


def _check(call: Call, token: int | None) -> None:
    x, cos, sin = call.operands
    batch, _, _, width = padded(x)
    if any(not operand.tiled and operand.shape[-1] % TILE for operand in call.operands):
        raise Unknown("row-major operands are modelled only if they are whole tiles wide")
    require(width == TILE or width % (2 * TILE) == 0, "a head's halves must be whole tiles")
    require(cos[:2] == sin[:2], "cosines and sines must agree in shape and type")
    matching = padded(cos)[:2] == (1, 1) and padded(cos)[3] == width
    require(matching, "cosines must be [1, 1, positions, head size]")
    require(token is None or batch == 1, "with a token index, the first dimension must be 1")
    last = x.shape[2] - 1 if token is None else token
    require(last < cos.shape[2], "the cosines do not reach the last position")
    if shard := x.placement.shard:
        require(x.placement.scheme != WIDTH and shard[1] == width, "shards must hold whole rows")
        require(x.extent[0] % shard[0] == 0, "shards must be even")


def _tilized(trace: Trace, operand: Buffer) -> Buffer:
    if operand.tensor.tiled:
        return operand
    return layout.tilize_with_padding(trace, operand, operand.tensor.placement._replace(tiled=True))


def _result_placement(x: Tensor, asked: Placement, chip: Chip) -> Placement:
    """Of a sharded request only the scheme counts."""
    if not asked.shard:
        return asked
    require(asked.scheme != WIDTH, "the result cannot be width sharded")
    shards = x.placement if x.placement.shard else _own_sharding(x, chip)
    return shards._replace(scheme=asked.scheme)


def _own_sharding(x: Tensor, chip: Chip) -> Placement:
    rows, columns = x.tiles
    cores = next(n for n in range(min(rows, chip.cores), 0, -1) if rows % n == 0)
    shard = rows // cores * TILE, columns * TILE
    return Placement("l1", True, HEIGHT, shard, first_cores(cores, chip.columns))


def _circular_bytes(x: Tensor, cos: Tensor, result: Tensor, one_token: bool) -> int:
    width, tile, table_tile = x.tiles[1], x.tile_bytes, cos.tile_bytes
    streamed = (not x.placement.shard) + (not result.placement.shard)
    size = 2 * width * streamed * tile + 4 * width * table_tile
    if one_token:  # the token's row is cut out of untilized copies
        size += 2 * width * BF16_TILE
    if width == 1:  # the halves lie within a tile, and a matrix swaps them
        return size + 3 * tile + (tile if x.dtype == "bfp_bf8" else BF16_TILE)
    return size + (2 * width + 1) * tile + 2 * table_tile + BF16_TILE


def propose_rotary(call: Call, space: Space) -> Iterator[Call]:
    x, result = call.operands[0], call.results[0]
    if len(x.shape) != 4:
        return
    tables = [space.interleaved_operand(call, index) for index in (1, 2)]
    interleaved = common.interleaved_results(call, space)
    own = (result.at(_own_sharding(x, space.chip)),)
    sources = space.interleaved_operand(call, 0)
    yield from common.combinations(call, [sources, *tables], [*interleaved, own])
    if x.tiled and not space.fixed[0]:
        for source in common.evenly_sharded(x, HEIGHT, space):
            results = [*interleaved, (result.at(source.placement),)]
            yield from common.combinations(call, [[source], *tables], results)


def rotary_hazard(call: Call) -> str:
    if any(t.placement.scheme in (WIDTH, BLOCK) for t in call.operands + call.results):
        return "rotary embedding is proven on cards only with height shards"
    if common.has_stray_cores(call.operands[0]):
        return "rotary embedding gives work to the first cores of the grid, not to the shards'"
    return ""
