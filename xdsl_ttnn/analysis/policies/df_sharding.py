"""The `DFSharding` policy: depth-first order, L1 chains and the shard solver."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies import shard_solver
from xdsl_ttnn.analysis.policies.chains import L1ChainConfig, build_chains
from xdsl_ttnn.analysis.policies.ranking import Fetching, held_by, least_sharded
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.analysis.search.scheduler import Order, depth_first
from xdsl_ttnn.analysis.search.state import State
from xdsl_ttnn.analysis.search.walk import PolicyResult, Progress, follow, keep_wanted
from xdsl_ttnn.hardware.placement import Placement

GOAL = "sharded chains on the most cores"


def solve_chains(problem: PlanningProblem, order: Order) -> list[L1ChainConfig]:
    """Solves the chains in order, each knowing where the earlier ones left their results."""
    graph, fetching = problem.graph, Fetching(problem)
    known: dict[int, list[Placement]] = {
        number: [value.tensor.placement] if not graph.is_computed(number) else []
        for number, value in graph.values.items()
    }

    def moves(op: int, option: Option) -> float:
        return fetching(option, [known[value] for value in graph.ops[op].operands])

    completed = []
    for built in build_chains(problem, order, problem.settings.join_sharding):
        for chain in shard_solver.resolve(problem, built):
            shard_solver.complete(problem, chain, moves)
            completed.append(chain)
            for op, (config,) in chain.configs.items():
                tensors = (*config.call.operands, *config.call.results)
                values = (*graph.ops[op].operands, *graph.ops[op].results)
                for value, tensor in zip(values, tensors, strict=True):
                    if tensor.placement.sharded and tensor.placement not in known[value]:
                        known[value].append(tensor.placement)
    return completed


def plan(problem: PlanningProblem, progress: Progress | None = None) -> PolicyResult:
    order = depth_first(problem.graph, problem.settings.short_branch_first)
    machine, fetching = Machine(problem, order), Fetching(problem)
    chains = solve_chains(problem, order)
    solved = {op: config for chain in chains for op, (config,) in chain.configs.items()}

    def ranked(state: State, op: int) -> Iterator[Option]:
        held, options = held_by(machine, state, op), problem.choices[op].options
        if config := solved.get(op):
            # Operands from outside the chain are read where they are by now, if the op can.
            same = [option for option in options if option.call.results == config.call.results]
            yield from fetching.ranked(same, held)
            yield from fetching.ranked(options, held)
        else:
            interleaved = [
                o for o in options if not any(t.placement.sharded for t in o.call.results)
            ]
            yield from fetching.ranked(interleaved or options, held)

    preferred = [solved.get(op) or least_sharded(problem, op)[-1] for op in range(len(order))]
    keep = keep_wanted(preferred)
    numbers = {op: number for number, chain in enumerate(chains) for op in chain.ops}
    return PolicyResult(
        machine, follow(machine, ranked, keep, progress=progress), keep, GOAL, numbers
    )
