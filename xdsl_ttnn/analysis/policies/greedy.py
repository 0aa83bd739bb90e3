"""The `Greedy` policy, after tt-mlir's: a beam on a fixed preference order, then eviction.

It knows no costs. Time only parts calls with the same placements, where tt-mlir has one config.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.ranking import Held, count_sharded, held_by, moves_needed
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.scheduler import input_order
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, follow, keep_wanted
from xdsl_ttnn.hardware.placement import DRAM, Placement

GOAL = "L1 over DRAM, sharded over interleaved, fewer moves, then more cores"
BEAM_WIDTH = 8


def preference(option: Option, held: Held) -> tuple[float, ...]:
    """Returns the key that options are sorted by. The lowest is preferred."""
    call = option.call
    result = call.results[0].placement if call.results else DRAM
    from_dram = sum(t.bytes for t in call.operands if not t.placement.in_l1)
    moves, sharded = moves_needed(option, held), count_sharded(call.operands)
    return (
        -result.in_l1,
        -result.sharded,
        moves,
        from_dram,
        -result.core_count,
        -sharded,
        option.cost,
    )


def _beams(problem: PlanningProblem) -> list[list[Option]]:
    """Finds each op's best few options in a forward pass, given those of its producers."""
    graph = problem.graph
    offered = {number: [value.tensor.placement] for number, value in graph.values.items()}
    beams = []
    for op, choices in zip(graph.ops, problem.choices, strict=True):
        held = [offered[value] for value in op.operands]
        beam = sorted(choices.options, key=lambda option: preference(option, held))[:BEAM_WIDTH]
        for index, value in enumerate(op.results):
            offered[value] = [option.call.results[index].placement for option in beam]
        beams.append(beam)
    return beams


def _consolidate(problem: PlanningProblem, beams: list[list[Option]]) -> list[Option]:
    """Picks, in a backward pass, the option whose result most consumers read without a move."""
    graph = problem.graph
    wanted: dict[int, list[Placement]] = {number: [] for number in graph.values}
    chosen = []
    for op, beam in zip(reversed(graph.ops), reversed(beams), strict=True):
        served = [
            sum(
                wanted[v].count(t.placement)
                for v, t in zip(op.results, o.call.results, strict=True)
            )
            for o in beam
        ]
        chosen.append(beam[served.index(max(served))])
        for value, tensor in zip(op.operands, chosen[-1].call.operands, strict=True):
            wanted[value].append(tensor.placement)
    return chosen[::-1]


def plan(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    machine = Machine(problem, input_order(problem.graph))
    chosen = _consolidate(problem, _beams(problem))

    def ranked(state: State, op: int) -> Iterator[Option]:
        yield chosen[op]
        held = held_by(machine, state, op)
        yield from sorted(problem.choices[op].options, key=lambda option: preference(option, held))

    keep = keep_wanted(chosen)
    return PolicyResult(machine, follow(machine, ranked, keep, progress=progress), keep, GOAL)
