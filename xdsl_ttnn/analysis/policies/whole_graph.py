"""The `Global` policy: the least estimated time over the whole function.

Limits count work, never seconds, so every machine finds the same plan.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.beam import Beam, Breadth
from xdsl_ttnn.analysis.search import scheduler
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.relaxation import Outlook, Relaxation, lower_bound
from xdsl_ttnn.analysis.search.scheduler import Order
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.tables import Tables
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, walk
from xdsl_ttnn.graph.graph import Use

GOAL = "the least estimated time over the whole function"
SMALL_GRAPH_OPS = 12  # up to here the highest effort tries every order
SMALL_GRAPH_ORDERS = 64
COMFORTABLE_SHARE = 0.5  # of L1 for waiting tensors: the running op needs the rest


class Effort(NamedTuple):
    breadth: Breadth
    sweeps: int  # of message passing
    orders: int  # tried while L1 is what holds the plan back
    rounds: int  # of planning again around the spills that the last round needed
    budget: int  # ops tried on the machine, in all, past which no further pass begins


EFFORTS = (
    Effort(Breadth(1, 2, 16, 2), sweeps=0, orders=1, rounds=0, budget=0),
    Effort(Breadth(2, 4, 24, 3), sweeps=1, orders=1, rounds=1, budget=5_000),
    Effort(Breadth(4, 8, 32, 4), sweeps=1, orders=3, rounds=1, budget=12_000),
    Effort(Breadth(16, 48, 256, 16), sweeps=4, orders=4, rounds=2, budget=500_000),
    Effort(Breadth(64, 256, 1024, 64, True), sweeps=8, orders=4, rounds=3, budget=5_000_000),
)
SMALL_GRAPH_BREADTH = Breadth(512, 4096, 8192, 1024, keeps_copies=True)
SMALL_GRAPH_BUDGET = 20_000  # ops tried on the machine, past which no further order begins


def plan(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    effort, tables = EFFORTS[problem.settings.effort], Tables(problem.router)
    if effort == EFFORTS[-1] and len(problem.graph.ops) <= SMALL_GRAPH_OPS:
        return _plan_small(problem, tables, progress)
    return _search(problem, tables, _orders(problem), effort, progress)


def _plan_small(
    problem: PlanningProblem, tables: Tables, progress: Progress | None
) -> PolicyResult:
    """Ranks every order with a narrow beam, and gives the best of them a very wide one."""
    best = _search(problem, tables, _orders(problem), EFFORTS[-2], progress)
    enough = lower_bound(problem) * (1 + 1e-6)
    if best.final.cost <= enough:
        return best
    narrow = EFFORTS[2]._replace(rounds=0)
    orders = islice(scheduler.all_orders(problem.graph), SMALL_GRAPH_ORDERS)
    tried = [_search(problem, tables, [order], narrow, None) for order in orders]
    wide, work = EFFORTS[-1]._replace(breadth=SMALL_GRAPH_BREADTH, rounds=0), 0
    for first in sorted(tried, key=_cost):
        ceiling = min(best.final.cost, first.final.cost)
        second = _search(problem, tables, [first.machine.order], wide, progress, ceiling)
        best, work = min(best, first, second, key=_cost), work + second.machine.advances
        if work > SMALL_GRAPH_BUDGET or best.final.cost <= enough:
            break
    return best


def _cost(result: PolicyResult) -> float:
    return result.final.cost


def _search(
    problem: PlanningProblem,
    tables: Tables,
    orders: Iterable[Order],
    effort: Effort,
    progress: Progress | None,
    ceiling: float = math.inf,
) -> PolicyResult:
    work = 0
    best: PolicyResult | None = None
    for order in islice(orders, effort.orders):
        machine = Machine(problem, order)
        spilled = _across_barriers(machine)
        constrained = bool(spilled)
        for _ in range(1 + effort.rounds):
            relaxation = Relaxation(problem, tables, bounding=False, spilled=spilled)
            relaxation.solve(effort.sweeps)
            beam = Beam(machine, tables, Outlook(relaxation), effort.breadth, ceiling)
            final = walk(machine, beam.expand, beam.keep, progress)
            if best is None or final.cost < best.final.cost:
                best = PolicyResult(machine, final, beam.keep, GOAL)
            constrained |= beam.squeezed
            evicted = _after_evictions(machine, final) - spilled
            if not evicted or work + machine.advances > effort.budget:
                break
            spilled |= evicted
        work += machine.advances
        if work > effort.budget or not constrained:
            break
    assert best is not None
    return best


def _orders(problem: PlanningProblem) -> Iterator[Order]:
    """Returns a few orders, lowest L1 pressure first. The input's order wins a tie."""
    graph = problem.graph

    def is_early(op: int) -> bool:
        """Whether an op should run first: it empties L1, which costs nothing at the start."""
        return problem.is_barrier(op) and not any(map(graph.is_computed, graph.ops[op].operands))

    first = scheduler.hoisted(graph, scheduler.input_order(graph), is_early)
    fits_l1 = not _pressure(problem, first)
    if fits_l1:
        yield first
    others = (
        scheduler.on_demand(graph),
        scheduler.depth_first(graph),
        scheduler.depth_first(graph, short_branch_first=False),
    )
    orders = dict.fromkeys([first, *(scheduler.hoisted(graph, o, is_early) for o in others)])
    yield from sorted([*orders][fits_l1:], key=lambda order: _pressure(problem, order))


def _pressure(problem: PlanningProblem, order: Order) -> int:
    """Estimates how many bytes an order spills from L1."""
    graph, chip = problem.graph, problem.chip
    room = int(chip.l1_capacity * chip.cores * COMFORTABLE_SHARE)
    waiting = {number: len(value.uses) for number, value in graph.values.items()}
    resident: dict[int, int] = {}  # bytes by value, the oldest first
    held = pushed = 0
    for index in order:
        op = graph.ops[index]
        for value in op.operands:
            waiting[value] -= 1
            if not waiting[value]:
                held -= resident.pop(value, 0)
        while resident and (held > room or problem.is_barrier(index)):
            size = resident.pop(next(iter(resident)))
            held, pushed = held - size, pushed + size
        for value in op.results:
            size = graph.values[value].tensor.bytes
            if graph.is_computed(value) and waiting[value] and size <= room:
                resident[value], held = size, held + size
    return pushed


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


def _after_evictions(machine: Machine, final: State) -> set[Use]:
    """Finds the uses that came after a spill, so that their producers can write to DRAM instead."""
    return {
        use
        for position, state in enumerate(final.history()[1:])
        for value in state.evicted
        for use in machine.graph.values[value].uses
        if machine.position[use.op] >= position
    }
