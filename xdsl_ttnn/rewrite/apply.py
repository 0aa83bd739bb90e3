"""Makes a function what a planned program says. No other code changes the IR for a plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar, cast

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, OpResult, SSAValue, SSAValues

from xdsl_ttnn.analysis.check.equivalence import compiler_fault
from xdsl_ttnn.dialects.placements import on_grid_of
from xdsl_ttnn.dialects.plain import can_write, op_name
from xdsl_ttnn.dialects.ttnn import ConvolutionOp, TTNNOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.rewrite.lift import Slot, attrs_of, body_of, slots_of
from xdsl_ttnn.rewrite.readback import require_written
from xdsl_ttnn.rewrite.relayout import as_move, hoist_relayouts, is_relayout
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.weights import prepare_anew
from xdsl_ttnn.rewrite.writer import OpWriter

_Value = TypeVar("_Value", bound=SSAValue)


def apply(program: Program, function: FuncOp, scope: Scope | None = None) -> None:
    """Rewrites the function as `program` says, then reads it back to check that it did.

    `program` must come from this function, as it is now, through `lift` and a planner.
    """
    _Applier(program, function, scope or Scope.around(function)).run()


class _Applier:
    def __init__(self, program: Program, function: FuncOp, scope: Scope) -> None:
        self.relaid = [step.results[0] for step in program.steps if is_relayout(step)]
        # A weight's new layout is written as a move at first, and hoisted once that is checked.
        self.program = replace(program, steps=tuple(map(as_move, program.steps)))
        self.function, self.scope = function, scope
        self.writer = OpWriter(scope.chip, scope.syntax)
        self.block, self.ops, self.terminator = body_of(function)
        self.values: dict[int, SSAValue] = dict(enumerate(self._tensors(self.block.args)))
        self.demanded = self._demanded_types()
        self._demand_grids()
        self.placed: dict[Operation, None] = {}  # in their new order
        self.convolutions = self._convolutions_to_prepare()

    def run(self) -> None:
        self._require_same_kinds()
        self._require_writable()
        for step in self.program.steps:
            if step.origin is None:
                op = self._create(step)
            else:
                op = self._update(self.ops[step.origin.number], step)
            self.values.update(zip(step.results, self._tensors(op.results), strict=True))
            self.placed[op] = None
        self._connect(self.terminator, self.program.returned)
        self._reorder()
        require_written(self.program, self.function, self.scope)
        if self.convolutions:
            prepare_anew(self.convolutions, self.scope, self.writer)
        if self.relaid:
            moves = [cast(Operation, self.values[number].owner) for number in self.relaid]
            hoist_relayouts(moves, self.function, self.scope)

    def _tensors(self, values: Sequence[_Value]) -> list[_Value]:
        return [value for value in values if self.scope.tensor(value.type)]

    def _tensor_slots(self, op: Operation) -> list[Slot]:
        return [(o, i) for o, i in slots_of(op) if self.scope.tensor(o.operands[i].type)]

    def _demanded_types(self) -> dict[int, Attribute]:
        """A signature takes only its own spelling of a type, and one tensor has several."""
        readers = [*self._foreign_readers(), (self.terminator, self.program.returned)]
        return {
            number: owner.operands[index].type
            for op, numbers in readers
            for (owner, index), number in zip(self._tensor_slots(op), numbers, strict=True)
        }

    def _keeps_grid(self, step: Step) -> bool:
        """Whether tt-mlir wants the step's result spelled with the grid of its operand."""
        return step.call.kind == "to_layout" and not self.program.to_layout_moves

    def _demand_grids(self) -> None:
        """Passes the grid of a demanded type back through each `to_layout` that leads to it."""
        for step in filter(self._keeps_grid, reversed(self.program.steps)):
            if wanted := self.demanded.get(step.results[0]):
                usual = self.writer.type(step.call.operands[0], wanted)
                if (respelled := on_grid_of(usual, wanted)) is not usual:
                    self.demanded.setdefault(step.operands[0], respelled)

    def _fitted(self, type: Attribute, step: Step) -> Attribute:
        if not self._keeps_grid(step):
            return type
        return on_grid_of(type, self.values[step.operands[0]].type)

    def _foreign_readers(self) -> list[tuple[Operation, tuple[int, ...]]]:
        steps = ((self.ops[s.origin.number], s.operands) for s in self.program.steps if s.origin)
        return [(op, operands) for op, operands in steps if _has_signature(op)]

    def _convolutions_to_prepare(self) -> set[Operation]:
        """Those whose input or config the plan changes, and those prepared wrongly before."""
        found: set[Operation] = set()
        for call, _, _, origin in self.program.steps:
            if origin and isinstance(op := self.ops[origin.number], ConvolutionOp):
                source, result = (self.scope.tensor(v.type) for v in (op.input, op.result))
                if source is None or result is None:
                    continue
                old = source, result.dtype, attrs_of(op)
                new = call.operands[0], call.results[0].dtype, call.attrs
                stale = not origin.pinned and any(self.scope.weights.mismatches(op))
                if old != new or stale:
                    found.add(op)
        return found

    def _require_same_kinds(self) -> None:
        """Refuses a step that names an op of another kind: a new op is a step with no origin."""
        for call, _, _, origin in self.program.steps:
            name = op_name(self.ops[origin.number]) if origin else call.kind
            if origin and call.kind not in (name, name.removeprefix("ttnn.")):
                message = f"the plan for @{self.program.name} turns {name} into {call.kind}"
                raise compiler_fault(message, origin.position)

    def _require_writable(self) -> None:
        """Fails before anything has changed."""
        syntax, position = self.scope.syntax, self.program.position
        for step in () if syntax.core_ranges else self.program.steps:
            position = step.origin.position if step.origin else position
            for tensor in step.call.results:
                if not can_write(tensor.placement, syntax):
                    message = f"syntax generation {syntax.generation} cannot name the cores"
                    raise TTNNError(f"{message} of {tensor}", position)

    def _create(self, step: Step) -> Operation:
        operands = [self.values[number] for number in step.operands]
        types = [
            self.demanded.get(number)
            or self._fitted(self.writer.type(tensor, operands[0].type), step)
            for number, tensor in zip(step.results, step.call.results, strict=True)
        ]
        op, owner = self.writer.create(step.call, operands, types), operands[0].owner
        op.location = (owner if isinstance(owner, Operation) else self.function).location
        return op

    def _update(self, op: Operation, step: Step) -> Operation:
        call, old = step.call, self._tensors(op.results)
        self._connect(op, step.operands)
        results, moved = list(op.results), False
        for value, number, tensor in zip(old, step.results, call.results, strict=True):
            changed = self.scope.tensor(value.type) != tensor
            new_type = self.writer.type(tensor, value.type) if changed else value.type
            if not _has_signature(op):
                new_type = self.demanded.get(number) or self._fitted(new_type, step)
            if new_type is not value.type:
                # Each user is connected anew or erased, so the old value's uses need not move.
                results[value.index] = OpResult(new_type, op, value.index)
                results[value.index].name_hint = value.name_hint
            moved |= changed
        op.results = SSAValues(results)
        if (attrs := attrs_of(op)) != call.attrs:
            self.writer.change_attrs(op, attrs, call.attrs)
        self.writer.renew_integers(op, call)
        if moved:
            self.writer.repeat_type(op, call)
        return op

    def _connect(self, op: Operation, numbers: Sequence[int]) -> None:
        """Sets an op's operands at once: one at a time takes quadratic time for a wide op."""
        changed: dict[Operation, list[SSAValue]] = {}
        for (owner, index), number in zip(self._tensor_slots(op), numbers, strict=True):
            if owner.operands[index] is not self.values[number]:
                if owner not in changed:
                    changed[owner] = list(owner.operands)
                changed[owner][index] = self.values[number]
        for owner, operands in changed.items():
            owner.operands = operands

    def _reorder(self) -> None:
        order = [*self.placed, self.terminator]
        if order == [*self.ops, self.terminator]:
            return
        for op in (*self.ops, self.terminator):
            self.block.detach_op(op)
        self.block.add_ops(order)
        for op in reversed(self.ops):
            if op not in self.placed:
                op.erase()


def _has_signature(op: Operation) -> bool:
    """Whether the op's types are fixed by something else: a callee, or rules that we don't know."""
    return not isinstance(op, TTNNOp) or "capture_callee" in op.properties
