"""Moves and conversions, as steps that any op's rule can take.

None frees its input, and each returns the input itself when there is nothing to do.
"""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace


def _launch(trace: Trace, kind: str, x: Buffer, tensor: Tensor) -> Buffer:
    result = trace.allocate(tensor)
    trace.exact = False
    trace.run(Kernel(kind, trace.chip.cores, (x.tensor,), (tensor,)), 2 * tensor.tile_bytes)
    return result


def to_memory_config(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    result = x.tensor.at(placement._replace(tiled=x.tensor.tiled))
    return x if result == x.tensor else _launch(trace, "copy", x, result)


def to_layout(
    trace: Trace,
    x: Buffer,
    tiled: bool,
    placement: Placement | None = None,
    dtype: str | None = None,
) -> Buffer:
    if x.tensor.tiled == tiled:
        return x
    placement = (placement or x.tensor.placement)._replace(tiled=tiled)
    result = Tensor(x.tensor.shape, dtype or x.tensor.dtype, placement)
    return _launch(trace, "tilize" if tiled else "untilize", x, result)


def typecast(trace: Trace, x: Buffer, dtype: str, placement: Placement | None = None) -> Buffer:
    result = Tensor(x.tensor.shape, dtype, placement or x.tensor.placement)
    return _launch(trace, "typecast", x, result)
