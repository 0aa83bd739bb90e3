"""Elementwise ops, changes of layout, and tensors of one value."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, numbered
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.creation import Shaped
from xdsl_ttnn.ops.elementwise import Elementwise

FUNCTIONS = tuple(kinds_of(Elementwise))
_COPIES = "assign from_device to_device to_dtype to_layout to_memory_config to_tensor_spec typecast"


def elementwise(call: Call) -> Rule:
    dims = numbered(len((call.results or call.operands)[0].shape))
    return Rule.of(call, [dims] * len(call.operands), [dims])


def _filled(op: Shaped) -> Rule:
    dims, stated = numbered(len(op.result.shape)), "shape" in op.call.attrs
    return Rule.of(
        op.call, [], [dims], emit=lambda s: s.keep(shape=s.results[0].shape if stated else None)
    )


RULES: RuleTable = {
    **dict.fromkeys((*FUNCTIONS, *_COPIES.split()), lambda op: elementwise(op.call)),
    **dict.fromkeys(("empty", "full", "ones", "zeros"), _filled),
}
