"""Matmul and linear."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Trace
from xdsl_ttnn.opmodel.matmul.hazards import hazard
from xdsl_ttnn.opmodel.matmul.precision import as_precise
from xdsl_ttnn.opmodel.matmul.proposals import propose
from xdsl_ttnn.opmodel.matmul.steps import product
from xdsl_ttnn.opmodel.rule import Rule, Space


def _trace(call: Call, trace: Trace) -> list[Buffer]:
    a, b, *bias = trace.operands
    return [product(trace, a, b, bias[0] if bias else None, call.results[0], call.attrs)]


def _propose(call: Call, space: Space) -> Iterator[Call]:
    return as_precise(call, propose(call, space), space.chip)


RULES: dict[str, Rule] = dict.fromkeys(
    ("matmul", "linear"), Rule("matmul", _trace, _propose, hazard)
)
