"""Which buffers a function updates in place, and which ops see one before its last update."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.dialects.func import CallOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.ops import SPECS, view
from xdsl_ttnn.rewrite.lift import slots_of
from xdsl_ttnn.rewrite.logical.context import Context, is_pure, kind_of


class Writes(NamedTuple):
    mutable: set[SSAValue]  # the updated values, and those that may share a buffer with one
    early: set[Operation]  # ops that make or read such a value before its last update


def find_writes(block: Block, written: Callable[[Operation], Sequence[SSAValue]]) -> Writes:
    ops = [op for op in block.ops if kind_of(op) != DEALLOCATE]
    updates = [written(op) for op in ops]
    if not any(updates):
        return Writes(set(), set())
    bases: dict[SSAValue, SSAValue] = {}
    for op in filter(_may_alias, ops):
        bases[op.results[0]] = bases.get(op.operands[0], op.operands[0])
    last = {bases.get(v, v): index for index, values in enumerate(updates) for v in values}
    early = {
        op
        for index, op in enumerate(ops)
        for value in (*op.operands, *op.results)
        if index < last.get(bases.get(value, value), -1) and value not in updates[index]
    }
    return Writes({*last, *(view for view, base in bases.items() if base in last)}, early)


def may_write(op: Operation, context: Context) -> Sequence[SSAValue]:
    """The tensors that an op updates in place, or may for all that is known of it."""
    kind = kind_of(op)
    if is_pure(op) or kind == DEALLOCATE or isinstance(op, LoadCachedBase | ReturnOp):
        return ()
    if kind in SPECS and "trace" not in kind:
        tensors = [value for value in op.operands if isinstance(value.type, TensorType)]
        return [tensors[index] for index in view(context.call(op)).written]
    if isinstance(op, CallOp) and context.scope.callee(op) is None:
        return ()  # it runs on the host, on copies
    values = (owner.operands[index] for owner, index in slots_of(op))
    return [value for value in values if isinstance(value.type, TensorType)]


def _may_alias(op: Operation) -> bool:
    """Whether the library may hand back the operand's own buffer, having nothing to do."""
    if (kind := kind_of(op)) == unruled.MESH_SHARD:
        return True
    if kind not in SPECS or not SPECS[kind].may_alias or kind in unruled.HOST_TRANSFERS:
        return False
    before, after = op.operands[0].type, op.results[0].type
    if not isinstance(before, TensorType) or not isinstance(after, TensorType):
        return True
    same_size = math.prod(before.get_shape()) == math.prod(after.get_shape())
    return same_size and before.element_type == after.element_type
