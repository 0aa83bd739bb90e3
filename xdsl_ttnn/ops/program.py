"""Builds a function as a plain program, with the const-eval functions that it loads."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Origin, Program, Step
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.builder import OpBuilder

LOAD_CACHED = "ttcore.load_cached"


class Handle(NamedTuple):
    """A tensor of the function that is being built."""

    number: int
    tensor: Tensor

    @property
    def shape(self) -> Shape:
        return self.tensor.shape

    @property
    def dtype(self) -> str:
        return self.tensor.dtype


class ProgramBuilder(OpBuilder[Handle]):
    def __init__(self, name: str = "main", generation: int = NEWEST) -> None:
        self.name, self.generation = name, generation
        self.steps: list[Step] = []
        self._numbers = count()
        self._arguments: dict[Handle, str] = {}
        self._parameters: set[int] = set()
        self._const_evals: list[Program] = []
        self._cached: list[Step] = []

    def tensor(self, value: Handle) -> Tensor:
        return value.tensor

    def argument(self, tensor: Tensor, name: str = "", parameter: bool = False) -> Handle:
        """A parameter, such as a weight, is the same for every inference."""
        value = Handle(next(self._numbers), tensor)
        self._arguments[value] = name
        if parameter:
            self._parameters.add(value.number)
        return value

    def emit(self, call: Call, operands: Sequence[Handle], name: str = "") -> tuple[Handle, ...]:
        results = tuple(Handle(next(self._numbers), tensor) for tensor in call.results)
        reads, writes = (tuple(value.number for value in side) for side in (operands, results))
        steps = self._cached if call.kind == LOAD_CACHED else self.steps
        steps.append(Step(call, reads, writes, Origin(-1, name=name)))
        return results

    def const_eval(
        self, body: Callable[..., Sequence[Handle]], *arguments: Handle
    ) -> tuple[Handle, ...]:
        """The results of `body(builder, *arguments)`, which becomes a function that runs once.

        It may take only this function's arguments, as it runs before all else.
        """
        inner = ProgramBuilder(f"{self.name}_const_eval_{len(self._const_evals)}", self.generation)
        results = body(inner, *(inner.argument(each.tensor) for each in arguments))
        self._const_evals += inner.finish(*results)
        tensors = (tuple(each.tensor for each in side) for side in (arguments, results))
        return self.emit(Call(LOAD_CACHED, Record(callee=inner.name), *tensors), arguments)

    def finish(self, *results: Handle) -> list[Program]:
        """The const-eval functions, then this one. What it makes is freed after its last use."""
        made = {number for step in self.steps for number in step.results}
        owned = made.difference(result.number for result in results)
        steps = [*self._cached, *with_deallocations(self.steps, owned)]
        order = [*(a.number for a in self._arguments), *(n for s in steps for n in s.results)]
        new = {number: index for index, number in enumerate(order)}

        def renumbered(numbers: Iterable[int]) -> tuple[int, ...]:
            return tuple(new[number] for number in numbers)

        program = Program(
            self.name,
            tuple(argument.tensor for argument in self._arguments),
            tuple(
                s._replace(operands=renumbered(s.operands), results=renumbered(s.results))
                for s in steps
            ),
            renumbered(result.number for result in results),
            frozenset(renumbered(self._parameters)),
            value_names=dict(enumerate(self._arguments.values())),
        )
        return [*self._const_evals, program]


def with_deallocations(steps: Sequence[Step], owned: Container[int]) -> list[Step]:
    """Frees each of the owned values after its last use."""
    last = {n: index for index, s in enumerate(steps) for n in (*s.operands, *s.results)}
    found = []
    for index, step in enumerate(steps):
        found.append(step)
        numbers, tensors = (
            (*step.operands, *step.results),
            (*step.call.operands, *step.call.results),
        )
        for number, tensor in dict(zip(numbers, tensors, strict=True)).items():
            if number in owned and last[number] == index:
                free = Call(DEALLOCATE, Record(force=False), (tensor,), ())
                found.append(Step(free, (number,), ()))
    return found
