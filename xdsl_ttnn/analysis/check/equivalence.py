"""Holds a plan to the program that it was made from.

The invariant: a plan makes each call of the input exactly once, moves and frees aside, with the
same meaning and on the same contents. It returns the same contents, leaves the same contents in
its arguments, and keeps its effects in their order.

Contents are symbols: which value of the input a buffer holds, and which op last updated it in
place. A move copies its operand's symbol to a new buffer, and a view shares its operand's buffer.
Both programs are run on symbols, once each. Nothing here is shared with the planner.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl_ttnn.analysis.check.meaning import changed_meaning
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.model import OpModel

_COPIES = unruled.MOVES | unruled.HOST_TRANSFERS


def require_equivalent(
    source: Program, plan: Program, model: OpModel, overridden: Collection[int] = ()
) -> None:
    """Raises `TTNNError` at the first place where the plan computes something else.

    `overridden` numbers the ops whose data types or activation the user may have changed.
    """
    _Comparison(source, plan, model, overridden).run()


def compiler_fault(message: str, position: Position | None) -> TTNNError:
    return TTNNError(message, position, ("this is a fault of the compiler, not of the input",))


class _Contents(NamedTuple):
    value: int  # of the input
    updated_by: int | None = None  # the number of the last op to update it in place


@dataclass(eq=False)
class _Buffer:
    updated_by: int | None = None


class _Held(NamedTuple):
    tensor: Tensor
    contents: _Contents  # when it was made
    buffer: _Buffer
    seen: int | None = None  # the buffer's last update at that time

    def read(self) -> _Contents:
        last = self.buffer.updated_by
        return self.contents if last == self.seen else self.contents._replace(updated_by=last)


class _Run:
    """One program, running on symbols."""

    def __init__(self, program: Program, model: OpModel, follows_views: bool) -> None:
        self.model, self.follows_views = model, follows_views
        self.held = {v: _Held(t, _Contents(v), _Buffer()) for v, t in enumerate(program.arguments)}
        self.arguments = list(self.held.values())
        self.effects: list[int] = []

    def read(self, values: tuple[int, ...]) -> list[_Contents]:
        return [self.held[value].read() for value in values]

    def move(self, step: Step) -> None:
        self._define(step, self.read(step.operands))

    def compute(self, step: Step, original: Step) -> None:
        """Runs a step that stands for `original`, whose results name the new contents."""
        assert original.origin
        for index in original.origin.writes:
            self.held[step.operands[index]].buffer.updated_by = original.origin.number
        if original.origin.effectful:
            self.effects.append(original.origin.number)
        self._define(step, [_Contents(value) for value in original.results])

    def _define(self, step: Step, contents: list[_Contents]) -> None:
        viewed = self._viewed_operands(step)
        for index, (value, tensor) in enumerate(zip(step.results, step.call.results, strict=True)):
            buffer = self.held[viewed[index]].buffer if index in viewed else _Buffer()
            self.held[value] = _Held(tensor, contents[index], buffer, buffer.updated_by)

    def _viewed_operands(self, step: Step) -> dict[int, int]:
        """Returns the operand whose buffer each result shares, by the result's index."""
        if not self.follows_views:
            return {}
        if step.call.kind == unruled.MESH_SHARD:
            return dict(enumerate(step.operands[:1]))
        buffers = self.model.ask(step.call).buffers if unruled.has_rules(step.call) else ()
        return {i: step.operands[b] for i, b in enumerate(buffers) if b < len(step.operands)}


class _Comparison:
    def __init__(
        self, source: Program, plan: Program, model: OpModel, overridden: Collection[int]
    ) -> None:
        self.source, self.plan, self.overridden = source, plan, overridden
        # A view differs from a copy only where something is updated in place.
        updates = any(step.origin and step.origin.writes for step in source.steps)
        self.before, self.after = _Run(source, model, updates), _Run(plan, model, updates)
        self.due: dict[int, tuple[Step, list[_Contents]]] = {}  # the calls not yet made
        self.retyped: dict[int, str] = {}  # the data type that an overridden result had
        self.position = source.position

    def run(self) -> None:
        self._run_source()
        if self.plan.arguments != self.source.arguments:
            raise self._fault("takes other arguments than the input")
        for step in self.plan.steps:
            self._follow(step)
        for original, _ in self.due.values():
            self.position = original.origin and original.origin.position
            raise self._fault(f"leaves out {_name(original)}")
        self.position = self.source.return_position or self.source.position
        self._compare_ends()

    def _run_source(self) -> None:
        for step in self.source.steps:
            if _is_copy(step):
                self.before.move(step)
            elif step.origin and step.call.kind != DEALLOCATE:
                self.due[step.origin.number] = step, self.before.read(step.operands)
                self.before.compute(step, step)

    def _follow(self, step: Step) -> None:
        if step.origin:
            self.position = step.origin.position
        tensors = self._tensors(step.operands, _name(step))
        overridden = step.origin is not None and step.origin.number in self.overridden
        for index, (found, stated) in enumerate(zip(tensors, step.call.operands, strict=False)):
            # An override of `weights_dtype` retypes the weights when the plan is written.
            if found != (stated._replace(dtype=found.dtype) if overridden and index else stated):
                raise self._fault(f"gives {_name(step)} {found} as operand {index}, not {stated}")
        if _is_copy(step) or self._casts_back(step) or self._relays_a_weight(step):
            self.after.move(step)
        elif step.call.kind != DEALLOCATE:
            self._compare_call(step, tensors, overridden)

    def _relays_a_weight(self, step: Step) -> bool:
        """Whether the step loads another layout of a tensor that is the same on every inference."""
        call = step.call
        if step.origin or call.kind != unruled.CONSTANTS or len(step.operands) != 1:
            return False
        same = [tensor[:2] for tensor in call.results] == [call.operands[0][:2]]
        return same and self.after.read(step.operands)[0].value in self._constants

    @cached_property
    def _constants(self) -> set[int]:
        steps = [step for step in self.source.steps if step.origin]
        loaded = (v for step in steps if step.call.kind == unruled.CONSTANTS for v in step.results)
        written = {s.operands[i] for s in steps if s.origin for i in s.origin.writes}
        return {*self.source.constant_arguments, *loaded} - written

    def _casts_back(self, step: Step) -> bool:
        """Whether the step returns an overridden op's result to the input's data type."""
        if step.origin or step.call.kind != "typecast":
            return False
        dtype = self.retyped.get(self.after.read(step.operands)[0].value)
        return step.call.results[0][:2] == (step.call.operands[0].shape, dtype)

    def _compare_call(self, step: Step, tensors: list[Tensor], overridden: bool) -> None:
        if step.origin is None or step.origin.number not in self.due:
            raise self._fault(f"has a {_name(step)} that the input lacks, or makes only once")
        original, expected = self.due.pop(step.origin.number)
        if change := changed_meaning(original.call, step.call, overridden):
            raise self._fault(f"changes {change} of {_name(original)}")
        assert original.origin
        if any(number in self.due for number in original.origin.after):
            raise self._fault(f"runs {_name(step)} before an op that makes one of its operands")
        self._compare_contents(step.operands, expected, f"operand {{}} of {_name(step)}")
        if [t.dtype for t in tensors] != [t.dtype for t in original.call.operands]:
            raise self._fault(f"changes the data type of an operand of {_name(step)}")
        if overridden:
            dtypes = (tensor.dtype for tensor in original.call.results)
            self.retyped.update(zip(original.results, dtypes, strict=True))
        self.after.compute(step, original)

    def _compare_ends(self) -> None:
        before, after, returned = self.before, self.after, self.source.returned
        tensors = self._tensors(self.plan.returned, "return")
        self._compare_contents(self.plan.returned, before.read(returned), "returned value {}")
        if tensors != [before.held[value].tensor for value in returned]:
            raise self._fault("returns a tensor of another type or placement than the input")
        for old, new in zip(before.arguments, after.arguments, strict=True):
            if old.read() != new.read():
                left, expected = self._describe(new.read()), self._describe(old.read())
                raise self._fault(f"leaves {left} in an argument, where the input has {expected}")
        for old_op, new_op in zip(before.effects, after.effects, strict=True):
            if old_op != new_op:
                first, second = self._op(new_op), self._op(old_op)
                raise self._fault(f"runs {first} before {second}, and both have effects")

    def _tensors(self, values: tuple[int, ...], reader: str) -> list[Tensor]:
        if not all(value in self.after.held for value in values):
            raise self._fault(f"gives {reader} a value that nothing has made yet")
        return [self.after.held[value].tensor for value in values]

    def _compare_contents(
        self, values: tuple[int, ...], expected: list[_Contents], role: str
    ) -> None:
        if len(values) != len(expected):
            raise self._fault(f"adds or drops {role.format(min(len(values), len(expected)))}")
        for index, pair in enumerate(zip(self.after.read(values), expected, strict=True)):
            if pair[0] != pair[1]:
                found, wanted = map(self._describe, pair)
                raise self._fault(f"has {found} as {role.format(index)}, not {wanted}")

    def _describe(self, contents: _Contents) -> str:
        name = self.source.value_names.get(contents.value) or f"value {contents.value}"
        update = contents.updated_by
        return name if update is None else f"{name} as updated by {self._op(update)}"

    def _op(self, number: int) -> str:
        step = next(s for s in self.source.steps if s.origin and s.origin.number == number)
        position = step.origin and step.origin.position
        return f"{_name(step)} on line {position.line}" if position else _name(step)

    def _fault(self, message: str) -> TTNNError:
        return compiler_fault(f"the plan for @{self.source.name} {message}", self.position)


def _is_copy(step: Step) -> bool:
    """Whether the step only gives one tensor another placement."""
    call = step.call
    if call.kind not in _COPIES or (step.origin and not step.origin.understood):
        return False
    if not len(step.operands) == len(call.operands) == len(call.results) == 1:
        return False
    return call.operands[0].at(call.results[0].placement) == call.results[0]


def _name(step: Step) -> str:
    kind = step.call.kind
    return kind if "." in kind else f"ttnn.{kind}"
