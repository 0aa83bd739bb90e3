"""Filling the padding of a tiled tensor's edge tiles."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace
from xdsl_ttnn.opmodel.layout.steps import typecast
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.programs import is_block_float, last_two, working_cores


def fill_tile_padding(trace: Trace, x: Buffer) -> Buffer:
    """Works in place and returns `x`, except that block floats come back in a new buffer."""
    if is_tile_aligned(x.tensor.shape):
        return x
    if not is_block_float(x.tensor):
        _fill(trace, x.tensor)
        return x
    widened = typecast(trace, x, "bf16")
    _fill(trace, widened.tensor)
    result = typecast(trace, widened, x.tensor.dtype)
    trace.free(widened)
    return result


def _fill(trace: Trace, x: Tensor) -> None:
    if not x.tiled:
        raise Illegal("only a tiled tensor has padding to fill")
    if x.dtype == "u8":
        raise Illegal("the padding of u8 tiles cannot be filled")
    images = math.prod(x.shape[:-2])
    if x.placement.sharded and x.placement.in_l1 and images > 1:
        raise Illegal("the padding of a sharded tensor can be filled only without a batch")
    height, width = last_two(x.shape)
    bottom, right = bool(height % TILE), bool(width % TILE)
    edge = bottom * ceil_div(width, TILE) + right * ceil_div(height, TILE) - (bottom and right)
    touched = (Tensor((images * edge, TILE, TILE), x.dtype, x.placement),)
    kernel = Kernel("fill_pad", working_cores(images * edge, x, trace.chip), touched, touched)
    trace.run(kernel, (4 + bottom + right) * x.tile_bytes)
