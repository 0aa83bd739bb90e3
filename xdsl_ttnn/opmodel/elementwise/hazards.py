"""Elementwise calls that pass a dry run but are unsafe on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.elementwise import shapes
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores

MISMATCHED_SHARDS = (
    "the library pairs its operand's shards with its result's core by core, although they differ"
)


def _sharding_hazard(call: Call) -> str:
    for tensor in (*call.operands, *call.results):
        if tensor.placement.shard is not None and idles_cores(tensor):
            return EMPTY_CORES
    return ""


def unary_hazard(call: Call) -> str:
    held, made = call.operands[0].placement, call.results[0].placement
    if held.shard and made.shard and held != made:
        return "a unary op whose sharded result differs from its sharded operand is unproven"
    return _sharding_hazard(call)


def binary_hazard(call: Call) -> str:
    a, b, result = call.operands[0], call.operands[1], call.results[0]
    if a.placement.shard and a.placement[2:] != result.placement[2:]:
        tiled = [t.at(t.placement._replace(tiled=True)) for t in (a, b, result)]
        if shapes.is_local_binary(*tiled):
            return MISMATCHED_SHARDS
    return _sharding_hazard(call)


def where_hazard(call: Call) -> str:
    condition, result = call.operands[0], call.results[0]
    differs = condition.placement.sharded and condition.placement != result.placement
    if differs and shapes.is_local_where(call.operands, result):
        return MISMATCHED_SHARDS
    return _sharding_hazard(call)
