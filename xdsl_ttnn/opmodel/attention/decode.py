"""Attention for one new token of each user: queries are [1, users, heads, size].

Keys and values are [users, heads, length, size], or [blocks, heads, block length, size] with a page
table that lists each user's blocks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common, sdpa
from xdsl_ttnn.opmodel.attention.common import (
    BF16_TILE,
    NARROW_FLOATS,
    padded,
    require,
    require_dtype,
)
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import Attention, Decode, PagedDecode

_LONGEST_CHUNK = 512  # that the library picks by itself
_CORES_FOR_A_HEAD = 16  # a program config's default
_MOST_CORES_FOR_A_HEAD = 64  # their partial results are merged in at most six rounds


class _Operands(NamedTuple):
    q: Tensor
    k: Tensor
    v: Tensor
    table: Tensor | None
    mask: Tensor | None
    position: Tensor | None
    sink: Tensor | None


def _operands(call: Call) -> _Operands:
    paged = call.kind.startswith("paged")
    common.expect(call, range(3 + paged, 7 + paged), 1)
    op = PagedDecode(call) if paged else Decode(call)
    table = op.page_table if isinstance(op, PagedDecode) else None
    others = op.attention_mask, op.cur_pos_tensor, op.attention_sink
    return _Operands(op.query, op.key, op.value, table, *others)


def trace_decode(call: Call, trace: Trace) -> list[Buffer]:
    operands = _operands(call)
    q, k, table = operands.q, operands.k, operands.table
    causal = Attention(call).is_causal
    sdpa.check_inputs(call)
    _check_queries(q, k, call.results[0])
    _check_caches(operands)
    _check_indices(operands, causal)
    _check_sink(operands)
    cores, cores_for_a_head = _cores(call, operands, trace.chip)
    length = padded(k)[2] * (table.shape[1] if table else 1)
    chunk = _chunk(call, operands)
    if not (causal and table):
        require(chunk and length % chunk == 0, "the keys' length must be a multiple of the chunk")
    _check_mask(operands, causal, chunk)
    _check_default_grid(call, trace.chip)
    result = common.allocate(trace, q.shape, q.dtype, call.results[0].placement)
    circular = _circular_bytes(call, operands, chunk, cores_for_a_head, trace.chip)
    trace.run(_kernel(call, operands, cores, length, result.tensor), circular)
    return [result]


def _check_queries(q: Tensor, k: Tensor, result: Tensor) -> None:
    sequence, _, heads, size = padded(q)
    if not q.tiled or sequence != 1:
        raise Unknown("only tiled queries for a single token are modelled")
    placed = q.placement == DRAM or q.placement.scheme == HEIGHT
    require(placed, "queries must be height sharded or in DRAM")
    shard = result.placement.shard
    if padded(k)[1] > 1:
        require(not shard, "with several key heads, the result cannot be sharded")
        require(q.dtype == "bf16", "with several key heads, queries must be bf16")
        require(q.shape[2] % k.shape[1] == 0, "query heads must be a multiple of key heads")
    if shard:
        require(result.placement.scheme == HEIGHT, "a sharded result must be height sharded")
        require(shard[0] * shard[1] >= heads * size, "a result shard must hold all of a user")


def _check_caches(operands: _Operands) -> None:
    q, k, v = map(padded, operands[:3])
    in_dram = operands.k.placement == operands.v.placement == DRAM
    require(in_dram, "keys and values must be in DRAM")
    require(k[1:] == v[1:] and k[3] == q[3], "queries, keys and values must agree in shape")
    require(operands.table or k[0] == v[0] == q[1], "keys and values must have a row for each user")


def _check_indices(operands: _Operands, causal: bool) -> None:
    table, position, users = operands.table, operands.position, operands.q.shape[1]
    if any(tensor and (tensor.tiled or tensor.placement.shard) for tensor in (table, position)):
        raise Unknown("only interleaved row-major positions and page tables are modelled")
    require(position or not causal, "causal attention needs the users' positions")
    if table is None:
        return
    require_dtype(table, ("si32",), "the page table")
    if len(table.shape) != 2 or table.shape[0] != users:
        raise Unknown("the page table does not have a row for each user")
    if causal:
        valid = position and position.dtype == "si32" and position.shape[-1:] == (users,)
        require(valid, "causal paged attention needs an si32 position for each user")


def _check_sink(operands: _Operands) -> None:
    if sink := operands.sink:
        require(sink.placement == DRAM and sink.dtype == "bf16", "the sink must be bf16 DRAM tiles")
        fits = len(sink.shape) == 2 and sink.extent == (padded(operands.q)[2], TILE)
        require(fits, "the sink must be one tile wide, with a row for each head")


def _check_mask(operands: _Operands, causal: bool, chunk: int) -> None:
    mask = operands.mask
    if mask is None:
        return
    require(not causal, "causal attention takes no mask")
    if not mask.tiled:
        raise Unknown("a row-major mask is not modelled")
    require_dtype(mask, NARROW_FLOATS, "the mask")
    length = padded(mask)[3]
    require(mask.shape[2] == operands.q.shape[2], "the mask must have a row for each head")
    require(operands.table or length == padded(operands.k)[2], "the mask must cover the keys")
    require(length % chunk == 0, "the mask's length must be a multiple of the chunk")


def _check_default_grid(call: Call, chip: Chip) -> None:
    """The part of `decode_hazard` that needs the chip: with no config, the grid is the chip's."""
    for tensor in call.operands[0], call.results[0]:
        rows, columns = tensor.placement.grid
        if rows > 1 and columns != chip.columns and "program_config" not in call.attrs:
            raise Unknown("users' shards are not in full rows of cores, where the kernel looks")


def _chunk(call: Call, operands: _Operands) -> int:
    """How many keys are taken at a time; 0 if the kernel decides as it runs."""
    config = Attention(call).program_config
    chunk: int = config["k_chunk_size"] if config else 0
    if not chunk and not operands.table:
        length = operands.k.shape[2]
        chunk = min(length & -length, _LONGEST_CHUNK)
    elif config is None:
        chunk = TILE
    require(chunk % TILE == 0 and not chunk & (chunk - 1), "chunks must be a power of two of tiles")
    return chunk


def _cores(call: Call, operands: _Operands, chip: Chip) -> tuple[int, int]:
    """The cores that get work, and how many of them share one user's key head."""
    config = Attention(call).program_config
    available = sdpa.grid_cores(config, chip)
    users, heads = operands.q.shape[1], operands.k.shape[1]
    require(users <= available, "each user needs a core")
    if config:
        limit = config.get("max_cores_per_head_batch", _CORES_FOR_A_HEAD)
    else:
        limit = 1 if operands.table else available
    require(limit > 0, "each head needs a core")
    for_a_user = min(available // users, limit * heads)
    for_a_head = max(for_a_user // heads, 1)
    require(for_a_head <= _MOST_CORES_FOR_A_HEAD, "more than 64 cores would share a head")
    heads_for_a_core = ceil_div(heads, for_a_user)
    while heads % heads_for_a_core:
        heads_for_a_core += 1
    return users * heads * for_a_head // heads_for_a_core, for_a_head


def _circular_bytes(
    call: Call, operands: _Operands, chunk: int, cores_for_a_head: int, chip: Chip
) -> int:
    q, k, v, table, mask, position, sink = operands
    rows, width = (size // TILE for size in padded(q)[2:])
    columns = chunk // TILE or sdpa.DESTINATION_TILES
    step = min(rows * columns, sdpa.DESTINATION_TILES)
    require(not chunk or not step & (step - 1), "a chunk's scores must be a power of two of tiles")
    # A sliding window has a mask of its own, and so has the padding of blocks lower than a tile.
    masks = 1 + bool(Attention(call).sliding_window_size) + bool(table and k.shape[2] < TILE)
    # Constants, scores, four accumulators, statistics, and what the other cores send.
    scratch = 2 + rows * (columns + 4 * width + 11 + bool(sink))
    scratch += rows * (width + 2) * (cores_for_a_head - 1)
    halvable = (
        2 * rows * width * q.tile_bytes
        + masks * rows * columns * (mask.tile_bytes if mask else BF16_TILE)
        + scratch * BF16_TILE
    )
    half_tiles = Attention(call).is_causal and q.shape[2] <= 16 and q.dtype == "bf16"
    return (
        (halvable // 2 if half_tiles else halvable)
        + 2 * columns * width * (k.tile_bytes + v.tile_bytes)
        + BF16_TILE
        + (0 if call.results[0].placement.shard else rows * width * q.tile_bytes)
        + (2 * common.row_bytes(position, chip) if position else 0)
        + (common.row_bytes(table, chip) if table else 0)
    )


def _kernel(call: Call, operands: _Operands, cores: int, length: int, result: Tensor) -> Kernel:
    """How far users have got is not in the IR. A paged one is taken to be in its first block."""
    q, k, v = operands[:3]
    if operands.table and not operands.mask:
        length = k.shape[2]
    shape = q.shape[1], k.shape[1], round_up(length, TILE), k.shape[3]
    keys, values = k._replace(shape=shape), v._replace(shape=shape)
    products = 2 * keys.tiles[0] * keys.tiles[1] * ceil_div(q.shape[2], TILE)
    reads = q, keys, values, *call.operands[3:]
    return Kernel("sdpa_decode", cores, reads, (result,), products, sdpa.FIDELITY)


def propose_decode(call: Call, space: Space) -> Iterator[Call]:
    try:
        operands = _operands(call)
        padded(operands.q)
    except Unknown:
        return
    choices: list[Sequence[Tensor]] = [[t.at(DRAM) if t.tiled else t] for t in call.operands[1:]]
    if operands.mask:
        index = 4 if operands.table else 3
        masks = list(space.interleaved_operand(call, index))
        if not space.fixed[index] and len(operands.mask.shape) == 4:
            spread = common.by_user(operands.mask, space.chip.columns)
            masks += [] if sharding_problem(spread, space.chip) else [spread]
        choices[index - 1] = masks
    for variant in sdpa.configured(call, space.chip, trace_decode):
        queries, results = [operands.q.at(DRAM)], common.interleaved_results(call, space)
        by_user = common.by_user(operands.q, _grid_columns(variant) or space.chip.columns)
        if not sharding_problem(by_user, space.chip):
            queries.append(by_user)
            if operands.k.shape[1:2] == (1,):
                results.append((call.results[0].at(by_user.placement),))
        yield from common.combinations(variant, [queries, *choices], results)


def _grid_columns(call: Call) -> int:
    """Of the program config's grid; 0 if there is none."""
    config = Attention(call).program_config or EMPTY
    return int(config.get("compute_with_storage_grid_size", (0, 0))[0])


def shared_mask_hazard(call: Call) -> str:
    mask = (PagedDecode if call.kind.startswith("paged") else Decode)(call).attention_mask
    if mask and len(mask.shape) == 4 and mask.shape[0] == 1 < mask.shape[1]:
        return "every user gets the first one's mask, unless users are its first dimension"
    return ""


def decode_hazard(call: Call) -> str:
    for tensor in call.operands[:1] + call.results:
        placement = tensor.placement
        if placement.shard and len(tensor.shape) == 4:
            columns = _grid_columns(call) or placement.grid[1]
            if placement != common.by_user(tensor, columns).placement:
                return "decode attention looks for user i's shard on core i of its grid"
    if sdpa.accumulates_in_fp32(call) and (1, 1, *call.operands[0].shape)[-2] > TILE:
        return "over 32 heads give wrong values or hang with 32-bit accumulation (tt-metal 50564)"
    return ""
