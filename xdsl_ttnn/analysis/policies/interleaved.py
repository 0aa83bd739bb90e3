"""tt-mlir's two policies that keep results in interleaved L1 and shard only where they must."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.ranking import Fetching, held_by, least_sharded
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.scheduler import CONSIDERED, Order, Scheduler, input_order, schedule
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, follow, keep_wanted
from xdsl_ttnn.hardware.placement import DRAM


def plan_greedy(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    """`GreedyL1Interleaved`: in the input's order, each result takes L1 from older ones."""
    goal = "interleaved L1 for the newest result"
    return _plan(problem, input_order(problem.graph), True, goal, progress)


def plan_best_fit(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    """`BFInterleaved`: the ready op that grows memory least goes next, and evicts nothing."""
    graph = problem.graph
    readers = {number: {use.op for use in value.uses} for number, value in graph.values.items()}

    def size(value: int) -> int:
        # Tiled, whatever an earlier plan chose, so that planning again takes the same order.
        return graph.values[value].tensor.at(DRAM).bytes

    def growth(op: int) -> int:
        dying = {v for v in graph.ops[op].operands if graph.is_computed(v) and readers[v] == {op}}
        return sum(map(size, graph.ops[op].results)) - sum(map(size, dying))

    def choose(scheduler: Scheduler) -> int:
        op = min(scheduler.ready[:CONSIDERED], key=growth)
        for value in graph.ops[op].operands:
            readers[value].discard(op)
        return op

    goal = "interleaved L1 for whatever still fits"
    return _plan(problem, schedule(graph, choose), False, goal, progress)


def _plan(
    problem: PlanningProblem, order: Order, evict: bool, goal: str, progress: Progress | None
) -> PolicyResult:
    machine, fetching = Machine(problem, order), Fetching(problem)
    options = [least_sharded(problem, op) for op in range(len(order))]

    def ranked(state: State, op: int) -> Iterator[Option]:
        return fetching.ranked(options[op], held_by(machine, state, op))

    keep = keep_wanted([min(found, key=lambda option: option.cost) for found in options])
    return PolicyResult(machine, follow(machine, ranked, keep, evict, progress), keep, goal)
