"""Matmul and linear."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Trace
from xdsl_ttnn.opmodel.matmul.hazards import hazard
from xdsl_ttnn.opmodel.matmul.proposals import propose
from xdsl_ttnn.opmodel.matmul.steps import product
from xdsl_ttnn.opmodel.rule import Rule


def _trace(call: Call, trace: Trace) -> list[Buffer]:
    a, b, *bias = trace.operands
    return [product(trace, a, b, bias[0] if bias else None, call.results[0], call.attrs)]


RULES: dict[str, Rule] = dict.fromkeys(
    ("matmul", "linear"), Rule("matmul", _trace, propose, hazard)
)
