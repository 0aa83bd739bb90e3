"""An average over whole images, which the library runs as a reduction."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM, L1, Placement
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE
from xdsl_ttnn.opmodel.answer import Buffer, Trace, Unknown
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.opmodel.layout.programs import stored_width
from xdsl_ttnn.opmodel.layout.steps import to_layout, to_memory_config
from xdsl_ttnn.opmodel.movement.programs import advance, release
from xdsl_ttnn.opmodel.movement.steps import reshape
from xdsl_ttnn.opmodel.pool.problem import Pool, pool_of
from xdsl_ttnn.opmodel.reduction.programs import Reduction, reduce_plane
from xdsl_ttnn.ops.pool import GlobalAvgPool2d


def trace_global_average(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    op, (x,) = GlobalAvgPool2d(call), trace.operands
    pool = pool_of("avg_pool2d", op.window.call.attrs)
    if op.input.dtype not in ("bf16", "f32", "bfp_bf8") or op.result.dtype != op.input.dtype:
        raise Unknown("a global average is modelled only within bf16, f32 or bfp_bf8")
    require_ample_room(call, trace, pool, x, op.result.tiled)
    means = global_average(trace, pool, x, op.result.placement, op.result.tiled)
    return [advance(trace, means, reshape(trace, means, op.result.shape), x)]


def require_ample_room(
    call: Call, trace: Trace, pool: Pool, x: Buffer, tiled: bool = False
) -> None:
    """The reduction's steps adapt to a crowded L1, where no dry run of a pool can check them."""
    if trace.room() < trace.chip.l1_capacity:
        alone = Trace(call, trace.chip)
        result = global_average(alone, pool, x, call.results[0].placement, tiled)
        if trace.room() < 2 * alone.answer([result]).l1_need:
            raise Unknown("the op model does not cover a global average in a crowded L1")


def global_average(
    trace: Trace, pool: Pool, x: Buffer, wanted: Placement, tiled: bool = False
) -> Buffer:
    """The result is interleaved, whatever is asked for."""
    if wanted.memory not in ("dram", "l1") or (wanted.sharded and not wanted.in_l1):
        raise Unknown("the op model covers only results in L1 and in interleaved DRAM")
    stays_in_tiles = tiled and pool.is_global_average(x.tensor)
    if x.tensor.dtype in BLOCK_FLOAT_TILE_BYTES and not stays_in_tiles:
        raise Unknown("the op model does not cover a global average of block floats")
    if not x.tensor.tiled and stored_width(x.tensor) != pool.channels:
        raise Unknown("the op model does not cover a global average of unevenly cut rows")
    wanted = L1 if wanted.in_l1 else DRAM

    def superseded(old: Buffer, new: Buffer) -> Buffer:
        if old.number not in (x.number, new.number):
            trace.free(old)
        return new

    batch, pixels = pool.window.batch, math.prod(pool.window.image)
    images = to_memory_config(trace, x, wanted)
    if pixels % TILE:
        images = superseded(images, to_layout(trace, images, False))
    rows = reshape(trace, images, (batch, 1, pixels, pool.channels))
    tiles = to_layout(trace, rows, True)
    means = reduce_plane(trace, Reduction.of("sum", wanted, None), tiles, "height", x.tensor.dtype)
    if tiles is not rows:
        trace.free(tiles)
    means = superseded(means, reshape(trace, means, (1, 1, batch, pool.channels)))
    means = superseded(means, to_layout(trace, means, tiled))
    release(trace, (rows, images), x, means)
    return means
