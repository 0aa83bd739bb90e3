"""Lets a traced function read its caller's constants, and passes them in again afterwards."""

from __future__ import annotations

from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, i32
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_ttnn.dialects.plain import to_plain
from xdsl_ttnn.dialects.ttcore.attributes import ArgumentTypeAttr
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.rewrite.emit import update_signature
from xdsl_ttnn.rewrite.scope import Scope

_CONSTANT = DictionaryAttr({ArgumentTypeAttr.name: ArgumentTypeAttr("constant")})


class Trace:
    """The op that runs a trace, its capture function, and the traced function that this calls.

    All three take the same inputs in the same order, and the capture function returns a slot for
    each. A tensor that is on the device already is its own slot.
    """

    def __init__(
        self, op: Operation, capture: FuncOp, body: FuncOp, calls: list[Operation]
    ) -> None:
        self.op, self.capture, self.body, self.calls = op, capture, body, calls
        self._terminator = cast(ReturnOp, capture.get_return_op())
        self._attributes: dict[SSAValue, DictionaryAttr] = {}  # of the inputs that were taken out
        self._slots_end = self._first_slot() + len(op.operands[1:])

    @staticmethod
    def of(op: Operation, scope: Scope) -> Trace | None:
        """None for a trace of another form, whose signatures then stay as they are."""
        capture = scope.callee(op, "capture_callee")
        if (
            capture is None
            or "allocate_slots_callee" in op.properties
            or len(scope.callers[capture]) != 1
        ):
            return None
        calls: list[Operation] = [each for each in capture.body.ops if isinstance(each, CallOp)]
        body = scope.callee(calls[0]) if calls else None
        terminator = capture.get_return_op()
        if body is None or terminator is None or scope.callers[body] != calls:
            return None
        slots, returned = list(calls[0].operands), list(terminator.operands)
        start = returned.index(slots[0]) if slots and slots[0] in returned else 0
        regular = (
            len(op.operands[1:]) == len(capture.args) == len(slots) > 0
            and all(list(call.operands) == slots for call in calls)
            and returned[start : start + len(slots)] == slots
            and all(scope.tensor(value.type) for value in op.operands[1:])
        )
        return Trace(op, capture, body, calls) if regular else None

    def pairs(self) -> list[tuple[SSAValue, BlockArgument]]:
        """Each input, with the traced function's argument for it."""
        return list(zip(self.op.operands[1:], self.body.args, strict=True))

    def take_out(self, indices: set[int]) -> None:
        """The traced function reads these inputs straight from the caller."""
        uses = len(self.calls) + 1
        passed = [len(list(argument.uses)) == uses for argument in self.capture.args]
        gone = {index for index in indices if passed[index]}
        for index, (value, argument) in enumerate(self.pairs()):
            if index in gone:
                argument.replace_all_uses_with(value)
                if self.body.arg_attrs is not None:
                    self._attributes[value] = self.body.arg_attrs.data[index]
        first = self._slots_end - len(passed)
        for op, start in (self.op, 1), (self._terminator, first), *((c, 0) for c in self.calls):
            op.operands = [v for i, v in enumerate(op.operands, -start) if i not in gone]
        for function in self.capture, self.body:
            block = function.body.block
            for index in sorted(gone, reverse=True):
                block.erase_arg(block.args[index])
            function.arg_attrs = _without(function.arg_attrs, gone)
        self.capture.res_attrs = _without(self.capture.res_attrs, {first + i for i in gone})
        self._slots_end -= len(gone)

    def pass_in(self) -> None:
        """Makes an input of each of the caller's values that the traced function reads."""
        block = self.body.body.block
        read = (value for op in block.ops for value in op.operands)
        outer = [value for value in dict.fromkeys(read) if _block_of(value) is not block]
        wrapper, slots = self.capture.body.block, []
        for value in outer:
            argument = block.insert_arg(value.type, len(block.args))
            value.replace_uses_with_if(argument, lambda use: use.operation.parent is block)
            slots.append(wrapper.insert_arg(value.type, len(wrapper.args)))
        self.op.operands = [*self.op.operands, *outer]
        for call in self.calls:
            call.operands = [*call.operands, *slots]
        returned, end = list(self._terminator.operands), self._slots_end
        self._terminator.operands = [*returned[:end], *slots, *returned[end:]]
        attributes = [self._attributes.get(value, _CONSTANT) for value in outer]
        for function in self.capture, self.body:
            old = function.arg_attrs or [DictionaryAttr({})] * (len(function.args) - len(outer))
            function.arg_attrs = ArrayAttr([*old, *attributes])
            update_signature(function)
        if (results := self.capture.res_attrs) is not None:
            blanks = [DictionaryAttr({})] * len(outer)
            self.capture.res_attrs = ArrayAttr([*results.data[:end], *blanks, *results.data[end:]])
        if (sizes := self.op.properties.get(SEGMENT_SIZES)) is not None:
            counts = 1, len(self.op.operands[1:]), *to_plain(sizes)[2:]
            self.op.properties[SEGMENT_SIZES] = DenseArrayBase.from_list(i32, counts)

    def _first_slot(self) -> int:
        return list(self._terminator.operands).index(self.calls[0].operands[0])


def _block_of(value: SSAValue) -> object:
    return value.owner.parent if isinstance(value.owner, Operation) else value.owner


def _without(
    entries: ArrayAttr[DictionaryAttr] | None, gone: set[int]
) -> ArrayAttr[DictionaryAttr] | None:
    return entries and ArrayAttr([each for i, each in enumerate(entries) if i not in gone])
