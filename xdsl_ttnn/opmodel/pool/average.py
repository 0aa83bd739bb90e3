"""An average over whole images, which the library runs as a reduction."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.placement import DRAM, L1, Placement
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE
from xdsl_ttnn.opmodel.answer import Buffer, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import stored_width
from xdsl_ttnn.opmodel.layout.steps import to_layout, to_memory_config
from xdsl_ttnn.opmodel.movement.steps import reshape
from xdsl_ttnn.opmodel.pool.problem import Pool
from xdsl_ttnn.opmodel.reduction.programs import Reduction, reduce_plane


def global_average(trace: Trace, pool: Pool, x: Buffer, wanted: Placement) -> Buffer:
    """The result is interleaved, whatever is asked for."""
    if wanted.memory not in ("dram", "l1") or (wanted.sharded and not wanted.in_l1):
        raise Unknown("the op model covers only results in L1 and in interleaved DRAM")
    if x.tensor.dtype in BLOCK_FLOAT_TILE_BYTES:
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
    images = reshape(trace, images, (batch, 1, pixels, pool.channels))
    tiles = to_layout(trace, images, True)
    means = reduce_plane(trace, Reduction.of("sum", wanted, None), tiles, "height", x.tensor.dtype)
    if tiles is not images:
        trace.free(tiles)
    means = superseded(means, reshape(trace, means, (1, 1, batch, pool.channels)))
    return superseded(images, superseded(means, to_layout(trace, means, False)))
