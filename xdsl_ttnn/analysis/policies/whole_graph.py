"""The `Global` policy: the least estimated time over the whole function.

Limits count work, never seconds, so every machine finds the same plan.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from xdsl_ttnn.analysis import scheduler
from xdsl_ttnn.analysis.machine import Machine
from xdsl_ttnn.analysis.policies.beam import Beam, Breadth
from xdsl_ttnn.analysis.problem import Problem
from xdsl_ttnn.analysis.relaxation import Outlook, Relaxation
from xdsl_ttnn.analysis.scheduler import Order
from xdsl_ttnn.analysis.tables import Tables
from xdsl_ttnn.analysis.walk import Outcome, Progress, walk
from xdsl_ttnn.graph.graph import Use

GOAL = "the least estimated time over the whole function"
SMALL_GRAPH_OPS = 12  # up to here the highest effort tries every order
SMALL_GRAPH_ORDERS = 64


class Effort(NamedTuple):
    breadth: Breadth
    sweeps: int  # of message passing
    orders: int  # tried while L1 is what holds the plan back
    rounds: int  # of planning again around the spills that the last round needed


EFFORTS = (
    Effort(Breadth(1, 2, 16, 2), 0, 1, 0),
    Effort(Breadth(2, 4, 24, 3), 1, 1, 1),
    Effort(Breadth(4, 8, 48, 4), 1, 2, 1),
    Effort(Breadth(16, 48, 256, 16), 4, 4, 2),
    Effort(Breadth(64, 256, 1024, 64, hoarding=True), 8, 4, 3),
)
SMALL_GRAPH_BREADTH = Breadth(512, 4096, 8192, 1024, hoarding=True)


def plan(problem: Problem, progress: Progress | None = None) -> Outcome:
    effort = EFFORTS[problem.settings.effort]
    orders = islice(_orders(problem), effort.orders)
    if effort == EFFORTS[-1] and len(problem.graph.ops) <= SMALL_GRAPH_OPS:
        effort = effort._replace(breadth=SMALL_GRAPH_BREADTH)
        orders = islice(scheduler.all_orders(problem.graph), SMALL_GRAPH_ORDERS)
    tables = Tables(problem.router)
    best: Outcome | None = None
    for order in orders:
        outcome, constrained = _plan_order(Machine(problem, order), tables, effort, progress)
        if best is None or outcome.final.cost < best.final.cost:
            best = outcome
        if not constrained and effort.breadth is not SMALL_GRAPH_BREADTH:
            break
    assert best is not None
    return best


def _orders(problem: Problem) -> Iterator[Order]:
    graph = problem.graph

    def is_early(op: int) -> bool:
        """An op that empties L1 does no harm before anything is there."""
        return problem.is_barrier(op) and not any(map(graph.is_computed, graph.ops[op].operands))

    makers = (
        scheduler.input_order,
        scheduler.on_demand,
        scheduler.depth_first,
        lambda graph: scheduler.depth_first(graph, short_branch_first=False),
    )
    seen = set()
    for make in makers:
        order = scheduler.hoisted(graph, make(graph), is_early)
        if order not in seen:
            seen.add(order)
            yield order


def _plan_order(
    machine: Machine, tables: Tables, effort: Effort, progress: Progress | None
) -> tuple[Outcome, bool]:
    """The best plan for one order, and whether L1 or an op without rules got in its way."""
    spilled = _across_barriers(machine)
    outcomes: list[Outcome] = []
    constrained = bool(spilled)
    for _ in range(1 + effort.rounds):
        relaxation = Relaxation(machine.problem, tables, bounding=False, spilled=spilled)
        relaxation.solve(effort.sweeps)
        beam = Beam(machine, tables, Outlook(relaxation), effort.breadth)
        outcomes.append(
            Outcome(machine, walk(machine, beam.expand, beam.keep, progress), beam.keep, GOAL)
        )
        constrained |= beam.squeezed
        evicted = _after_evictions(outcomes[-1]) - spilled
        if not evicted:
            break
        spilled |= evicted
    return min(outcomes, key=lambda outcome: outcome.final.cost), constrained


def _across_barriers(machine: Machine) -> set[Use]:
    problem, position = machine.problem, machine.position
    barriers = [0, *accumulate(problem.is_barrier(op) for op in machine.order)]
    return {
        use
        for number, value in problem.graph.values.items()
        if value.producer is not None and problem.graph.is_computed(number) and not value.mutable
        for use in value.uses
        if barriers[position[use.op]] > barriers[position[value.producer] + 1]
    }


def _after_evictions(outcome: Outcome) -> set[Use]:
    """Planned with these in mind, a producer may write to DRAM itself and save the spill."""
    machine = outcome.machine
    return {
        use
        for position, state in enumerate(outcome.final.history()[1:])
        for value in state.evicted
        for use in machine.graph.values[value].uses
        if machine.position[use.op] >= position
    }
