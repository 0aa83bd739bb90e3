"""Elementwise ops, changes of layout, and tensors of one value."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, numbered
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.elementwise import Elementwise

FUNCTIONS = tuple(kinds_of(Elementwise))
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
