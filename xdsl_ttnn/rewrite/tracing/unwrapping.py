"""Puts a traced function's ops back in the place of its trace."""

from __future__ import annotations

from typing import cast

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.plain import mesh_shape_of
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttnn import CaptureOrExecuteTraceOp, GetDeviceOp
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.call_graph import TracedCall, traced_call
from xdsl_ttnn.rewrite.emit import update_signature
from xdsl_ttnn.rewrite.lift import body_of, frees_of, readers_of
from xdsl_ttnn.rewrite.logical.context import kind_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter


def remove_traces(scope: Scope) -> list[Diagnostic]:
    """Removes every trace with its functions. Returns warnings. After an error, none is gone."""
    traces = [_Trace(op, scope) for op in scope.ops() if isinstance(op, CaptureOrExecuteTraceOp)]
    for trace in traces:
        trace.remove()
    if traces:
        return []
    return [Diagnostic("warning", "there is no trace to remove", position_of(scope.module))]


class _Trace:
    def __init__(self, op: Operation, scope: Scope) -> None:
        self.op, self.scope, self.caller = op, scope, cast(FuncOp, op.parent_op())
        self.writer = OpWriter(scope.chip, scope.syntax, mesh_shape_of(scope.module))
        traced = traced_call(op, scope)
        if traced is None or not self._is_own(traced):
            raise self._refusal("it must capture one function, which nothing else calls")
        replay = scope.callee(op, "execute_callee")
        self.functions = [traced.function, *traced.wrappers]
        self.functions += [replay] if replay and scope.callers[replay] == [op] else []
        self.body, self.ops, terminator = body_of(traced.function)
        self.arguments, self.results = list(self.body.args), list(terminator.operands)
        if "allocate_slots_callee" in op.properties:
            self._drop_result_slots()
        inner, outer = (*self.arguments, *self.results), (*op.operands[1:], *op.results)
        if len(inner) != len(outer) or not all(map(self._agree, inner, outer)):
            raise self._refusal("it does not match the arguments and results of its function")

    def _refusal(self, reason: str) -> TTNNError:
        return TTNNError(f"this trace cannot be removed: {reason}", position_of(self.op))

    def _is_own(self, traced: TracedCall) -> bool:
        callers = self.scope.callers
        captured = all(call.parent_op() in traced.wrappers for call in callers[traced.function])
        return captured and all(callers[wrapper] == [self.op] for wrapper in traced.wrappers)

    def _agree(self, inner: SSAValue, outer: SSAValue) -> bool:
        """Whether the types are equal, or `outer` is a host tensor that is written to `inner`."""
        slot, given = self.scope.tensor(inner.type), self.scope.tensor(outer.type)
        if slot is None or given is None or given.placement.memory != "system_memory":
            return inner.type == outer.type
        return (given.shape, given.dtype, given.tiled) == (slot.shape, slot.dtype, slot.tiled)

    def _drop_result_slots(self) -> None:
        """The slots follow the tensor inputs, and each is filled by one copy."""
        first = sum(bool(self.scope.tensor(value.type)) for value in self.op.operands)
        slots = self.arguments[first : first + len(self.op.results)]
        del self.arguments[first : first + len(slots)]
        users = [readers_of(slot) for slot in slots]
        if any(len(each) != 1 or kind_of(each[0]) != "copy" for each in users):
            raise self._refusal("its result slots are not simply copied into")
        self.results = [copy.operands[0] for (copy,) in users]
        gone = {*(copy for (copy,) in users), *frees_of(*slots, *self.results)}
        self.ops = [op for op in self.ops if op not in gone]

    def remove(self) -> None:
        op, block = self.op, cast(Block, self.op.parent)
        given = list(op.operands[1:])
        dropped = set(frees_of(*self.arguments))  # the caller frees what is its own
        for argument, value in zip(self.arguments, given, strict=True):
            argument.replace_all_uses_with(self._on_device(value, argument))
        outer: dict[SSAValue, SSAValue] = dict(zip(self.arguments, op.operands[1:], strict=True))
        for inner in self.ops:
            if isinstance(inner, GetDeviceOp):
                inner.results[0].replace_all_uses_with(op.operands[0])
            elif inner not in dropped:
                self.body.detach_op(inner)
                block.insert_op_before(inner, op)
        for old, new in zip(op.results, self.results, strict=True):
            old.replace_all_uses_with(outer.get(new, new))
        block.erase_op(op)
        for function in self.functions:
            Rewriter.erase_op(function)
        for value in given:
            _erase_unread_transfer(value)
        update_signature(self.caller)

    def _on_device(self, value: SSAValue, slot: BlockArgument) -> SSAValue:
        """Returns an input as the traced ops read it, and makes it the trace op's operand."""
        owner, new = value.owner, value
        only_traced = readers_of(value) == [self.op]
        if value.type == slot.type:
            return value
        if isinstance(value, BlockArgument) and only_traced and not self.scope.callers[self.caller]:
            return Rewriter.replace_value_with_new_type(value, slot.type)
        if self._is_plain_read(owner, slot):
            new = cast(Operation, owner).operands[0]
        else:
            ends = ((cast(Tensor, self.scope.tensor(each.type)),) for each in (value, slot))
            call = Call("to_device", EMPTY, *ends)
            move = self.writer.create(call, [value, self.op.operands[0]], [slot.type])
            Rewriter.insert_op(move, InsertPoint.before(self.op))
            new = move.results[0]
        self.op.operands = [new if each is value else each for each in self.op.operands]
        return new

    def _is_plain_read(self, owner: Operation | Block, slot: BlockArgument) -> bool:
        """Whether the op only fetches a tensor of the slot's type, which outlives the trace."""
        if not isinstance(owner, Operation) or kind_of(owner) != "from_device":
            return False
        source = owner.operands[0]
        return source.type == slot.type and all(map(self.op.is_before_in_block, frees_of(source)))


def _erase_unread_transfer(value: SSAValue) -> None:
    owner = value.owner
    fetched = isinstance(owner, Operation) and owner.parent and kind_of(owner) == "from_device"
    if fetched and not readers_of(value):
        for op in (*frees_of(value), cast(Operation, owner)):
            Rewriter.erase_op(op)
