"""L1 chains: runs of consecutive ops that hand their results to each other in sharded L1."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import Enum

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.search.scheduler import Order

# Shards that make an op this much slower than an interleaved result leave it too few cores.
_MOST_SLOWDOWN = 2.0


class ChainState(Enum):
    IN_BUILD = "in build"  # still taking ops
    BUILT = "built"  # its ops are final
    RESOLVED = "resolved"  # its configs agree along every edge, or a reshard is marked
    COMPLETED = "completed"  # each op has one config
    FAILED = "failed"  # an edge has no solution, and the chain was split there


NEXT_STATES = {
    ChainState.IN_BUILD: (ChainState.BUILT,),
    ChainState.BUILT: (ChainState.RESOLVED, ChainState.FAILED),
    ChainState.RESOLVED: (ChainState.COMPLETED,),
}


@dataclass
class L1ChainConfig:
    ops: list[int] = field(default_factory=list)
    state: ChainState = ChainState.IN_BUILD
    configs: dict[int, list[Option]] = field(default_factory=dict)  # still possible, by op
    resharded: set[int] = field(default_factory=set)  # ops whose incoming edge has a reshard

    def add(self, op: int, configs: list[Option]) -> None:
        if self.state is not ChainState.IN_BUILD:
            raise ValueError(f"a chain that is {self.state.value} takes no more ops")
        self.ops.append(op)
        self.configs[op] = configs

    def become(self, state: ChainState) -> None:
        if state not in NEXT_STATES.get(self.state, ()):
            raise ValueError(f"a chain that is {self.state.value} cannot become {state.value}")
        self.state = state


def sharded_configs(problem: PlanningProblem, op: int) -> list[Option]:
    options = [o for o in problem.choices[op].options if o.modelled and o.call.results]
    interleaved = (o.cost for o in options if not o.call.results[0].placement.sharded)
    limit = _MOST_SLOWDOWN * min(interleaved, default=math.inf)
    return [o for o in options if o.call.results[0].placement.sharded and o.cost <= limit]


def built_chain(problem: PlanningProblem, ops: list[int]) -> L1ChainConfig:
    chain = L1ChainConfig()
    for op in ops:
        chain.add(op, sharded_configs(problem, op))
    chain.become(ChainState.BUILT)
    return chain


def build_chains(problem: PlanningProblem, order: Order, joins: bool = True) -> list[L1ChainConfig]:
    """Groups ops into chains, in which each op reads the result of the one before."""
    graph = problem.graph
    runs: list[list[int]] = [[]]
    for op in order:
        computed = {value for value in graph.ops[op].operands if graph.is_computed(value)}
        if not sharded_configs(problem, op) or (len(computed) > 1 and not joins):
            runs.append([])
        elif runs[-1] and computed.intersection(graph.ops[runs[-1][-1]].results):
            runs[-1].append(op)
        else:
            runs.append([op])
    return [built_chain(problem, ops) for ops in runs if ops]
