"""Scaled dot-product attention over a whole sequence: [batch, heads, length, size]."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common, sdpa
from xdsl_ttnn.opmodel.attention.common import BF16_TILE, NARROW_FLOATS, require, require_dtype
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import Prefill

# Rows and columns of tiles that the last product may work on at once, best first.
_SUBBLOCKS = (2, 4), (1, 8), (1, 7), (2, 3), (1, 6), (1, 5), (2, 2), (1, 4), (1, 3), (1, 2), (2, 1)


def trace_prefill(call: Call, trace: Trace) -> list[Buffer]:
    common.expect(call, range(3, 6), 1)
    q, k, v = call.operands[:3]
    mask, sink = Prefill(call).attention_mask, Prefill(call).attention_sink
    causal = Prefill(call).is_causal
    sdpa.check_inputs(call)
    _check_shapes(q, k, v, causal)
    if mask:
        require(not causal, "causal attention takes no mask")
        require(not Prefill(call).sliding_window_size, "a sliding window takes no mask")
        _check_mask(mask, q, k)
    if sink:
        require(sink.placement == DRAM, "the sink must be tiled and in DRAM")
        require_dtype(sink, NARROW_FLOATS, "the sink")
        require(sink.shape == (1, q.shape[1], 1, 1), "the sink must hold one value for each head")
    config = Prefill(call).program_config
    cores = sdpa.grid_cores(config, trace.chip)
    q_chunk, k_chunk = (config["q_chunk_size"], config["k_chunk_size"]) if config else (TILE, TILE)
    require(q_chunk % TILE == 0 and k_chunk % TILE == 0, "chunks must be whole tiles")
    require(q_chunk > 0 and k_chunk > 0, "a chunk size of 0 crashes the library")

    scaled_mask = _scale_mask(trace, mask) if mask and Prefill(call).scale != 1 else None
    result = common.allocate(trace, q.shape, q.dtype, call.results[0].placement)
    # Causal chunks are dealt in pairs of an early and a late one, to balance the work.
    head_chunks = ceil_div(q.shape[2], q_chunk)
    dealt = 2 if causal and head_chunks % 2 == 0 else 1
    shares = q.shape[0] * q.shape[1] * head_chunks // dealt
    rows, columns, width = q_chunk // TILE, k_chunk // TILE, q.shape[3] // TILE
    q_copies = 2 if dealt > 1 or shares > cores else 1
    circular = (
        (q_copies * rows + 2 * _output_rows(rows, width)) * width * q.tile_bytes
        + 2 * columns * width * (k.tile_bytes + v.tile_bytes)
        + (2 * rows * columns * mask.tile_bytes if mask else _pattern_bytes(call, q_chunk, k_chunk))
        + (rows * sink.tile_bytes if sink else 0)
        + (3 + rows * (columns + 2 * width + 5)) * BF16_TILE  # constants, scores and statistics
    )
    scores = q.tiles[0] * ceil_div(k.shape[2], TILE)
    products = scores * width * (1 if causal else 2)
    working = min(cores, shares)
    kernel = Kernel("sdpa", working, call.operands, (result.tensor,), products, sdpa.FIDELITY)
    trace.run(kernel, circular)
    if scaled_mask:
        trace.free(scaled_mask)
    return [result]


def _check_shapes(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> None:
    require(q.tiled, "queries must be tiled")
    for tensor in q, k, v:
        require(not tensor.placement.shard, "queries, keys and values must be interleaved")
        require(common.padded(tensor)[3] == tensor.shape[3], "heads must be whole tiles wide")
    require(k.shape == v.shape, "keys and values must have the same shape")
    require(q.shape[::3] == k.shape[::3], "queries and keys must agree in batch and head size")
    require(q.shape[1] % k.shape[1] == 0, "query heads must be a multiple of key heads")
    require(not causal or q.shape[2] == k.shape[2], "causal attention needs a key for each query")


def _check_mask(mask: Tensor, q: Tensor, k: Tensor) -> None:
    if len(mask.shape) != 4:
        raise Unknown("only masks of rank 4 are modelled")
    require(mask.placement == DRAM, "the mask must be tiled and in DRAM")
    require_dtype(mask, NARROW_FLOATS, "the mask")
    batch, heads, queries, keys = mask.shape
    broadcasts = batch in (1, q.shape[0]) and heads in (1, q.shape[1])
    require(broadcasts and (queries, keys) == (q.shape[2], k.shape[2]), "the mask's shape is wrong")


def _scale_mask(trace: Trace, mask: Tensor) -> Buffer:
    """The kernel scales scores and mask together, so the library divides the mask beforehand."""
    scaled = trace.allocate(mask)
    cores = min(math.prod(mask.tiles), trace.chip.cores)
    kernel = Kernel("binary", cores, (mask,), (mask,), function="multiply")
    trace.run(kernel, 4 * mask.tile_bytes + BF16_TILE)
    return scaled


def _pattern_bytes(call: Call, q_chunk: int, k_chunk: int) -> int:
    """Without a mask, the kernel keeps a tile for each pattern that hides scores."""
    keys, causal = call.operands[1].shape[2], Prefill(call).is_causal
    ragged = not causal and keys % TILE != 0
    if Prefill(call).sliding_window_size:
        return (5 + ragged) * BF16_TILE
    padding = keys % k_chunk or call.operands[0].shape[2] % q_chunk
    return (2 if causal or ragged else bool(padding)) * BF16_TILE


@remembered
def _output_rows(rows: int, width: int) -> int:
    """How many rows of result tiles are streamed out together."""
    fitting = ((h, w) for h, w in _SUBBLOCKS if rows % h == 0 and width % w == 0)
    height, columns = next(fitting, (1, 1))
    return 2 if rows > 1 and 2 * columns <= sdpa.DESTINATION_TILES else height


def propose_prefill(call: Call, space: Space) -> Iterator[Call]:
    inputs = [space.interleaved_operand(call, index) for index in range(3)]
    in_dram = [(operand.at(DRAM),) for operand in call.operands[3:]]
    # tt-mlir's runtime gives this op no program config, so smaller chunks cannot be planned.
    yield from common.combinations(call, inputs + in_dram, common.interleaved_results(call, space))


def prefill_hazard(call: Call) -> str:
    if any(result.placement.shard for result in call.results):
        return "attention over a sequence into a sharded result is unproven on cards"
    windowed = Prefill(call).sliding_window_size and not Prefill(call).is_causal
    if windowed and sdpa.accumulates_in_fp32(call):
        return "a two-sided sliding window hangs with 32-bit accumulation (tt-metal 51223)"
    return ""


def padded_mask_hazard(call: Call) -> str:
    mask = Prefill(call).attention_mask
    if mask and mask.shape and mask.shape[-1] % TILE:
        return "it attends to the mask's tile padding, unless that holds -inf (tt-metal 54833)"
    return ""
