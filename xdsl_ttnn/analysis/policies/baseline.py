"""Plans that search for nothing: everything in DRAM, or everything where the input has it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.ranking import count_in_l1
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.scheduler import input_order
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, follow, keep_wanted
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record

Distance = Callable[[Call, Call], tuple[int, ...]]


def plan_dram(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    """Puts every tensor in DRAM, except those of ops that run only on L1."""

    def distance(call: Call, own: Call) -> tuple[int, ...]:
        pairs = zip((*call.operands, *call.results), (*own.operands, *own.results), strict=True)
        retiled = sum(new.tiled != old.tiled for new, old in pairs)
        return count_in_l1((*call.operands, *call.results)), retiled, call.attrs != own.attrs

    return _nearest(problem, distance, "DRAM", progress)


def plan_unchanged(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    """Keeps the input's placements, as far as overrides and faults allow."""

    def distance(call: Call, own: Call) -> tuple[int, ...]:
        moved = sum(new != old for new, old in zip(call.operands, own.operands, strict=True))
        changed = sum(
            ours != theirs
            for new, old in zip(call.results, own.results, strict=True)
            for ours, theirs in zip(new.placement, old.placement, strict=True)
        )
        return changed, moved, _changed_fields(call.attrs, own.attrs)

    return _nearest(problem, distance, "the input's placements", progress)


def _changed_fields(new: object, old: object) -> int:
    if isinstance(new, Record) and isinstance(old, Record):
        return sum(_changed_fields(new.get(key), old.get(key)) for key in {*new, *old})
    return int(new != old)


def _nearest(
    problem: PlanningProblem, distance: Distance, goal: str, progress: Progress | None
) -> PolicyResult:
    machine = Machine(problem, input_order(problem.graph))
    rankings = [
        sorted(choices.options, key=lambda option: (distance(option.call, op.call), option.cost))
        for op, choices in zip(problem.graph.ops, problem.choices, strict=True)
    ]

    def ranked(state: State, op: int) -> Iterator[Option]:
        return iter(rankings[op])

    keep = keep_wanted([ranking[0] for ranking in rankings])
    return PolicyResult(machine, follow(machine, ranked, keep, progress=progress), keep, goal)
