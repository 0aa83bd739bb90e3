"""Gives the functions that capture and replay a trace the shapes of its partitioned function."""

from __future__ import annotations

from collections.abc import Iterator

from networkx.utils import UnionFind
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.record import mark_presharded
from xdsl_ttnn.mesh.program.writing import retype
from xdsl_ttnn.rewrite.call_graph import TracedCall
from xdsl_ttnn.rewrite.lift import body_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter


def reshape_wrappers(traced: TracedCall, scope: Scope) -> None:
    """They only stage, copy and pass on tensors, so each has the shape of an argument or result."""
    block, _, end = body_of(traced.function)
    inner = [*block.args, *end.operands]
    writer = OpWriter(scope.chip, scope.syntax)
    for wrapper in traced.wrappers:
        same: UnionFind[SSAValue] = UnionFind()
        slots: list[tuple[SSAValue, SSAValue]] = []
        for op in wrapper.body.ops:
            if isinstance(op, CallOp):
                slots += zip((*op.operands, *op.results), inner, strict=True)
            elif not isinstance(op, ReturnOp):
                same.union(*(v for v in (*op.operands, *op.results) if scope.tensor(v.type)))
        # One that calls nothing allocates, and returns a slot for each argument and result.
        slots = slots or list(zip(body_of(wrapper)[2].operands, inner, strict=False))
        shapes = {same[own]: t.shape for own, like in slots if (t := scope.tensor(like.type))}
        for value in list(_values(wrapper)):
            if same[value] in shapes:
                _reshape(value, shapes[same[value]], scope, writer)
        retype(wrapper)
        mark_presharded(wrapper, scope.syntax)


def _values(function: FuncOp) -> Iterator[SSAValue]:
    yield from function.body.block.args
    yield from (result for op in function.body.ops for result in op.results)


def _reshape(value: SSAValue, shape: Shape, scope: Scope, writer: OpWriter) -> None:
    tensor, owner = scope.tensor(value.type), value.owner
    if tensor is None or tensor.shape == shape:
        return
    Rewriter.replace_value_with_new_type(
        value, writer.type(tensor._replace(shape=shape), value.type)
    )
    if isinstance(owner, Operation) and "shape" in owner.properties:
        owner.properties["shape"] = writer.attribute(owner.name, "shape", shape)
