"""The elementwise ops."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Trace
from xdsl_ttnn.opmodel.elementwise import composite, hazards, steps
from xdsl_ttnn.opmodel.elementwise.dtypes import BINARY
from xdsl_ttnn.opmodel.elementwise.proposals import propose
from xdsl_ttnn.opmodel.interleaved import propose_interleaved
from xdsl_ttnn.opmodel.rule import Rule

_UNARY = """abs acos asin asinh atan bitwise_not cbrt ceil clamp_scalar cos erf erfc exp expm1
    floor gelu hardsigmoid isfinite leaky_relu log log1p logical_not mish neg pow_scalar reciprocal
    relu relu6 rsqrt sigmoid sign silu sin sqrt tan tanh"""
UNARY = tuple(_UNARY.split())


def _unary(call: Call, trace: Trace) -> Sequence[Buffer]:
    function = call.kind.removesuffix("_scalar")
    return [steps.unary(trace, function, trace.operands[0], call.results[0].placement)]


def _binary(call: Call, trace: Trace) -> Sequence[Buffer]:
    function = call.kind.removesuffix("_tensor")
    return [steps.binary(trace, function, trace.operands[0], trace.operands[1], call.results[0])]


def _where(call: Call, trace: Trace) -> Sequence[Buffer]:
    condition, a, b = trace.operands
    return [steps.where(trace, condition, a, b, call.results[0].placement)]


RULES = {
    **dict.fromkeys(UNARY, Rule("elementwise", _unary, propose, hazards.unary_hazard)),
    **dict.fromkeys(BINARY, Rule("elementwise", _binary, propose, hazards.binary_hazard)),
    "where": Rule("elementwise", _where, propose, hazards.where_hazard),
    "clamp_tensor": Rule("elementwise", composite.trace_clamp_tensor, propose_interleaved),
    "gelu_bw": Rule("elementwise", composite.trace_gelu_backward, propose_interleaved),
}
