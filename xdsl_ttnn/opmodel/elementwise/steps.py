"""Elementwise programs, as steps that any op's rule can take. None frees its input."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace


def unary(trace: Trace, function: str, x: Buffer, placement: Placement | None = None) -> Buffer:
    result = trace.allocate(x.tensor.at(placement or x.tensor.placement))
    kernel = Kernel("unary", trace.chip.cores, (x.tensor,), (result.tensor,), function=function)
    trace.run(kernel, 4 * x.tensor.tile_bytes)
    return result


def binary(trace: Trace, function: str, a: Buffer, b: Buffer, result: Tensor) -> Buffer:
    made = trace.allocate(result)
    kernel = Kernel("binary", trace.chip.cores, (a.tensor, b.tensor), (result,), function=function)
    trace.run(kernel, 6 * result.tile_bytes)
    return made
