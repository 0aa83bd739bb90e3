"""Elementwise ops, changes of layout, and tensors of one value."""

from __future__ import annotations

from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.dialects.ttnn.elementwise import BroadcastOp, UnaryOp
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, numbered

FUNCTIONS = tuple(
    name.removeprefix("ttnn.") for name, op in OPS.items() if issubclass(op, UnaryOp | BroadcastOp)
)
_COPIES = "assign from_device to_device to_dtype to_layout to_memory_config to_tensor_spec typecast"


def elementwise(call: Call) -> Rule:
    dims = numbered(len((call.results or call.operands)[0].shape))
    return Rule.of(call, [dims] * len(call.operands), [dims])


def _filled(call: Call) -> Rule | None:
    if "shape" not in call.attrs:
        return elementwise(call)
    dims = numbered(len(call.results[0].shape))
    return Rule.of(call, [], [dims], emit=lambda site: site.keep(shape=site.results[0].shape))


RULES: RuleTable = {
    **dict.fromkeys((*FUNCTIONS, *_COPIES.split()), elementwise),
    **dict.fromkeys(("empty", "full", "ones", "zeros"), _filled),
}
