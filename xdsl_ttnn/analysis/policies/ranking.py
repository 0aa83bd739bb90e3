"""Measures that the simpler policies rank an op's options by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.tables import Tables, kind_of
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import Tensor

Held = Sequence[Sequence[Placement]]  # for each operand, the placements of its copies


def held_by(machine: Machine, state: State, op: int) -> Held:
    operands = machine.graph.ops[op].operands
    return [[placement for placement, _ in machine.copies(state, value)] for value in operands]


def moves_needed(option: Option, held: Held) -> int:
    return sum(
        t.placement not in at for t, at in zip(option.call.operands, held, strict=True) if at
    )


def count_sharded(tensors: Sequence[Tensor]) -> int:
    return sum(tensor.placement.sharded for tensor in tensors)


def count_in_l1(tensors: Sequence[Tensor]) -> int:
    return sum(tensor.placement.in_l1 for tensor in tensors)


def least_sharded(problem: PlanningProblem, op: int) -> list[Option]:
    """Returns an op's interleaved options, or else those with the fewest sharded tensors."""
    options = problem.choices[op].options
    counts = [count_sharded((*o.call.operands, *o.call.results)) for o in options]
    least = min(counts)
    return [option for option, count in zip(options, counts, strict=True) if count == least]


class Fetching:
    """The least time that moving an option's operands into place can take."""

    def __init__(self, problem: PlanningProblem) -> None:
        self._tables = Tables(problem.router)

    def __call__(self, option: Option, held: Held) -> float:
        total = 0.0
        for tensor, placements in zip(option.call.operands, held, strict=True):
            if placements and tensor.placement not in placements:
                floors = self._tables.floors(tensor)[:, kind_of(tensor.placement)]
                total += min(floors[kind_of(placement)] for placement in placements)
        return float(total)

    def ranked(self, options: Sequence[Option], held: Held) -> Iterator[Option]:
        """Yields options with results in L1 first, then by time with moves. It sorts lazily."""
        yield from sorted(
            options, key=lambda o: (-count_in_l1(o.call.results), o.cost + self(o, held))
        )
