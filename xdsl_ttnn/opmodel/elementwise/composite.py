"""Elementwise ops that are not one of the three general programs."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.elementwise import steps
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.opmodel.layout.programs import working_cores


def trace_clamp_tensor(call: Call, trace: Trace) -> list[Buffer]:
    """Seven programs, each with its result where the op's goes."""
    require_interleaved(call, trace.chip)
    x, low, high = trace.operands
    result = call.results[0]._replace(dtype=x.tensor.dtype)
    if any(not each.tiled or each.dtype != result.dtype for each in call.operands):
        raise Unknown("clamp_tensor is modelled only for tiles of one data type")
    target = result.placement._replace(tiled=True)
    capped = steps.binary(trace, "minimum", x, high, result)
    scalar = max(result.tile_bytes, TILE_BYTES["bf16"])
    zero = _run(trace, "eq", (low.tensor,), low.tensor.at(target), scalar)
    positive = steps.unary(trace, "relu", capped, target)
    raised = steps.binary(trace, "maximum", capped, low, result)
    within = steps.where(trace, zero, positive, raised, target)
    for buffer in raised, positive, zero:
        trace.free(buffer)
    crossed = steps.binary(trace, "gt", low, high, result)
    made = steps.where(trace, crossed, high, within, target)
    for buffer in crossed, within, capped:
        trace.free(buffer)
    return [made]


def trace_gelu_backward(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    gradient, x = call.operands
    if gradient.shape != x.shape or not (gradient.tiled and x.tiled):
        raise Illegal("gelu_bw needs tiled operands of one shape")
    if gradient.dtype != x.dtype or x.dtype not in ("bf16", "f32", "bfp_bf8"):
        raise Unknown("gelu_bw is modelled only for operands that are both bf16, f32 or bfp_bf8")
    result = x.at(call.results[0].placement._replace(tiled=True))
    return [_run(trace, "gelu", call.operands, result, 0)]


def _run(
    trace: Trace, function: str, reads: tuple[Tensor, ...], result: Tensor, scalar_bytes: int
) -> Buffer:
    made, cores = trace.allocate(result), working_cores(result, trace.chip)
    circular = steps.DEPTH * sum(each.tile_bytes for each in (*reads, result))
    trace.run(Kernel("binary", cores, reads, (result,), function=function), circular + scalar_bytes)
    return made
