"""conv1d, which the library runs as a conv2d over images that are one pixel high."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Trace
from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.opmodel.convolution.hazards import hazard
from xdsl_ttnn.opmodel.convolution.rules import trace_convolution
from xdsl_ttnn.opmodel.interleaved import propose_first_interleaved
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops import Malformed
from xdsl_ttnn.ops.convolution import Conv1d


def trace_conv1d(call: Call, trace: Trace) -> list[Buffer]:
    planar = Conv1d(call).delegate
    trace.operands[0] = trace.operands[0].viewed_as(planar.operands[0])
    return trace_convolution(planar, trace)


def conv1d_hazard(call: Call) -> str:
    try:
        return hazard(Conv1d(call).delegate)
    except Malformed:
        return ""


def propose_conv1d(call: Call, space: Space) -> Iterator[Call]:
    """Keeps its config. Weights that are already prepared also tie it to its input's placement."""
    op = Conv1d(call)
    if len(op.weight.shape) != 3:
        return iter(())
    if op.freed:
        call = configured(call, {"deallocate_activation": False})
    return propose_first_interleaved(call, space)
