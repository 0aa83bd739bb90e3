"""A policy made from a score for each call, which is all that an extension has to write."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.ranking import Fetching, held_by
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.scheduler import input_order
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, follow, keep_wanted
from xdsl_ttnn.graph.call import Call


class Candidate(NamedTuple):
    """A legal call that an op could make."""

    name: str  # of the op, from its location
    call: Call
    estimated_us: float
    moves_us: float  # at least, to bring its operands from where they are now


Score = Callable[[Candidate], float | tuple[float, ...]]


def plan(
    score: Score, goal: str, problem: PlanningProblem, progress: Progress | None = None
) -> PolicyResult:
    """In the input's order, each op takes the call with the lowest score that can be fitted."""
    ops = problem.graph.ops
    machine, fetching = Machine(problem, input_order(problem.graph)), Fetching(problem)

    def by_score(op: int, moves_us: Callable[[Option], float]) -> list[Option]:
        name = ops[op].origin.name
        return sorted(
            problem.choices[op].options,
            key=lambda o: (score(Candidate(name, o.call, o.time, moves_us(o))), o.cost),
        )

    def ranked(state: State, op: int) -> list[Option]:
        held = held_by(machine, state, op)
        return by_score(op, lambda option: fetching(option, held))

    keep = keep_wanted([by_score(op, lambda option: 0.0)[0] for op in range(len(ops))])
    return PolicyResult(machine, follow(machine, ranked, keep, True, progress), keep, goal)
