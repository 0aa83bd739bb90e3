"""Rotary embedding of interleaved pairs, which a matrix of one tile swaps."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.tensor import TILE, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common
from xdsl_ttnn.opmodel.attention.common import padded, require
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.ops.attention import RotaryEmbeddingLlama

_MOST_HELD_ROWS = 8  # of tiles; a core with more reads its cosines again for each head
_WIDEST, _WIDEST_IN_F32 = 256, 128


def trace_rotary_llama(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    op, x = RotaryEmbeddingLlama(call), call.operands[0]
    _check(op)
    (batch, heads, length, _), width = padded(x), x.tiles[1]
    across = min(batch, trace.chip.cores)
    down = min(trace.chip.cores // across, length // TILE)
    rows = ceil_div(length // TILE, down)
    held = rows if rows * heads <= _MOST_HELD_ROWS and op.cos_cache.shape[1] != heads else 1
    result = common.allocate(trace, x.shape, x.dtype, op.result.placement)
    tables = [each._replace(shape=(*each.shape[:2], *x.shape[2:])) for each in call.operands[1:3]]
    kernel = Kernel("rotary", across * down, (x, *tables), (result.tensor,))
    trace.run(kernel, ((6 * held + 6) * width + 1) * x.tile_bytes)
    return [result]


def _check(op: RotaryEmbeddingLlama) -> None:
    (_, heads, length, size), tables = padded(op.input), padded(op.cos_cache)
    require(not op.is_decode_mode, "in decode mode, its operands must be sharded")
    tiles = all(each.tiled and each.dtype == "bf16" for each in op.call.operands)
    require(tiles, "its operands must be tiles of bf16")
    in_f32 = (op.compute_config or EMPTY).get("fp32_dest_acc_en")
    if size != op.input.shape[3] or size > (_WIDEST_IN_F32 if in_f32 else _WIDEST):
        raise Unknown("its heads are not whole tiles, or are wider than the kernel's registers")
    fitting = tables[:2] in ((1, 1), (1, heads)) and tables[2] >= length
    alike = op.sin_cache.shape == op.cos_cache.shape and op.cos_cache.shape[3] == size
    if not (fitting and alike and op.trans_mat.shape == (1, 1, TILE, TILE)):
        raise Unknown("its tables do not have the usual shapes")
