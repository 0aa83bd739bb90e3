"""The sharding rule of each op, a file for each family."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.rules import (
    attention,
    convolution,
    elementwise,
    matmul,
    movement,
    norm,
    reduction,
)
from xdsl_ttnn.mesh.rules.rule import Rule
from xdsl_ttnn.ops import view

_FAMILIES = (attention, convolution, elementwise, matmul, movement, norm, reduction)
_RULES = {kind: rule for family in _FAMILIES for kind, rule in family.RULES.items()}


def rule_for(call: Call) -> Rule | None:
    """None if the op must see its tensors whole."""
    return _RULES[call.kind](view(call)) if call.kind in _RULES else None
