"""What an op does to buffers, for xDSL's passes that merge ops and drop them."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

from xdsl_ttnn.dialects.ttnn.base import TTNNOp, tensors
from xdsl_ttnn.dialects.ttnn.tensors import layout_of


class BufferEffects(MemoryEffect):
    """An op reads its tensors, and updates or frees those that its spec names.

    It allocates too, but says so only where that can be told from sharing an equal op's buffer,
    as `cse` leaves every op that allocates.
    """

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        if not _understood(op):
            return None
        assert isinstance(op, TTNNOp)
        spec, operands = op.outline(), tensors(op.operands)
        affected = {
            MemoryEffectKind.READ: operands,
            MemoryEffectKind.WRITE: [operands[index] for index in spec.written],
            MemoryEffectKind.FREE: [operands[index] for index in spec.freed],
            MemoryEffectKind.ALLOC: list(filter(_needs_own_buffer, tensors(op.results))),
        }
        effects = {EffectInstance(kind, each) for kind in affected for each in affected[kind]}
        return effects | {EffectInstance(MemoryEffectKind.WRITE)} if spec.ordered else effects


def _understood(op: Operation) -> bool:
    """An op that we don't know, or a property of one, may mean anything."""
    return (
        isinstance(op, TTNNOp)
        and op.properties.keys() <= op.get_irdl_definition().properties.keys()
    )


def _needs_own_buffer(result: SSAValue) -> bool:
    """Whether it takes L1, or it or a view of it is updated, freed or handed to other code."""
    layout = layout_of(result.type)
    if layout is not None and layout.buffer not in ("dram", "system_memory"):
        return True
    views = [result]
    for value in views:
        for user in dict.fromkeys(use.operation for use in value.uses):
            if not _understood(user):
                return True
            assert isinstance(user, TTNNOp)
            spec, operands = user.outline(), tensors(user.operands)
            if spec.ordered or any(operands[i] is value for i in (*spec.written, *spec.freed)):
                return True
            if spec.may_alias and operands[0] is value:
                views += user.results
    return False
