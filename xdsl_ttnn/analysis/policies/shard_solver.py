"""Picks one config for each op of a chain: constraint propagation, then the most cores."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.policies.chains import ChainState, L1ChainConfig, built_chain
from xdsl_ttnn.graph.graph import Use
from xdsl_ttnn.hardware.placement import Placement

Placements = tuple[Placement, ...]
_BUSY_SHARE = 0.5  # an op that would keep less of its most cores is worth a reshard


class _Path(NamedTuple):
    score: tuple[int, float]  # minus the cores, then the estimated time: the least is the best
    config: Option
    before: _Path | None


class ChainEdge:
    """The results of one op that the next op reads."""

    def __init__(self, problem: PlanningProblem, producer: int, consumer: int) -> None:
        results, operands = (
            problem.graph.ops[producer].results,
            problem.graph.ops[consumer].operands,
        )
        self.producer, self.consumer = producer, consumer
        self.slots = [(results.index(v), i) for i, v in enumerate(operands) if v in results]
        self.overridden = any(Use(consumer, i) in problem.reconfigured for _, i in self.slots)

    def offered(self, config: Option) -> Placements:
        return tuple([config.call.results[result].placement for result, _ in self.slots])

    def taken(self, config: Option) -> Placements:
        return tuple([config.call.operands[operand].placement for _, operand in self.slots])


def resolve(problem: PlanningProblem, chain: L1ChainConfig) -> list[L1ChainConfig]:
    """Solves a chain. If two neighbours cannot agree, it fails, and returns its parts."""
    parts, start = [], 0
    configs, resharded = dict(chain.configs), set()
    for index, edge in enumerate(_edges(problem, chain), 1):
        offered = {edge.offered(config) for config in configs[edge.producer]}
        compatible = [c for c in configs[edge.consumer] if edge.taken(c) in offered]
        sharded = [c for c in configs[edge.consumer] if all(p.sharded for p in edge.taken(c))]
        may_reshard = problem.settings.memreconfig_enabled or edge.overridden
        starved = may_reshard and _most_cores(compatible) < _BUSY_SHARE * _most_cores(sharded)
        if compatible and not edge.overridden and not starved:
            configs[edge.consumer] = compatible
        elif sharded and may_reshard:
            configs[edge.consumer] = sharded
            resharded.add(edge.consumer)
        else:
            parts.append(built_chain(problem, chain.ops[start:index]))
            start = index
    if parts:
        chain.become(ChainState.FAILED)
        parts.append(built_chain(problem, chain.ops[start:]))
    for part in parts or [chain]:
        part.configs = {op: configs[op] for op in part.ops}
        part.resharded = resharded.intersection(part.ops)
        _propagate_back(problem, part)
        part.become(ChainState.RESOLVED)
    return parts or [chain]


def _most_cores(configs: list[Option]) -> int:
    return max((config.call.results[0].placement.core_count for config in configs), default=0)


def complete(
    problem: PlanningProblem, chain: L1ChainConfig, fetching: Callable[[int, Option], float]
) -> None:
    """Leaves each op the config that gives the chain the most cores in all.

    Ties go to the faster choice, counting what `fetching` says its other operands cost to move.
    """
    edges = _edges(problem, chain)
    paths: list[_Path] = []
    for index, op in enumerate(chain.ops):
        reached: dict[Placements, _Path] = {}
        for path in sorted(paths, key=lambda path: path.score):
            reached.setdefault(edges[index - 1].offered(path.config), path)
        paths = []
        for config in chain.configs[op]:
            before = _predecessor(edges[index - 1], chain, config, reached) if index else None
            if index and before is None:
                continue
            cores, time = before.score if before else (0, 0.0)
            cores -= config.call.results[0].placement.core_count
            paths.append(_Path((cores, time + config.cost + fetching(op, config)), config, before))
    last: _Path | None = min(paths, key=lambda path: path.score)
    for op in reversed(chain.ops):
        assert last is not None
        _, config, last = last
        chain.configs[op] = [config]
    chain.become(ChainState.COMPLETED)


def _predecessor(
    edge: ChainEdge,
    chain: L1ChainConfig,
    config: Option,
    reached: dict[Placements, _Path],
) -> _Path | None:
    taken = edge.taken(config)
    if edge.consumer not in chain.resharded:
        return reached.get(taken)
    others = (path for offered, path in reached.items() if offered != taken)
    return next(others, None) or reached[taken]


def _edges(problem: PlanningProblem, chain: L1ChainConfig) -> list[ChainEdge]:
    return [ChainEdge(problem, producer, consumer) for producer, consumer in pairwise(chain.ops)]


def _propagate_back(problem: PlanningProblem, chain: L1ChainConfig) -> None:
    """Drops the configs that no config of the next op can follow."""
    for edge in reversed(_edges(problem, chain)):
        if edge.consumer not in chain.resharded:
            taken = {edge.taken(config) for config in chain.configs[edge.consumer]}
            configs = chain.configs[edge.producer]
            chain.configs[edge.producer] = [c for c in configs if edge.offered(c) in taken]
