"""Deallocates each tensor after its last use."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.rewrite.lift import slots_of
from xdsl_ttnn.rewrite.logical.context import Context


def _is_result(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation)


def add_frees(
    block: Block, context: Context, owns: Callable[[SSAValue], bool] = _is_result
) -> None:
    """Frees the tensors that the block owns and does not return. It must have no frees yet."""
    deallocate = OPS["ttnn.deallocate"]
    force = context.writer.attribute(deallocate.name, "force", False)
    seen: set[SSAValue] = set()
    for op in reversed(list(block.ops)):
        read = [o.operands[i] for o, i in slots_of(op)] if op.regions else op.operands
        for value in (*reversed(op.results), *read):
            if value in seen:
                continue
            seen.add(value)
            if not isinstance(op, ReturnOp) and context.scope.tensor(value.type) and owns(value):
                free = deallocate.create(operands=[value], properties={"force": force})
                block.insert_op_after(free, op)
