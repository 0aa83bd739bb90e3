"""The planning problem without L1's limits, solved by tree-reweighted message passing.

Each op picks an option, and each use of a value pays at least the floor of a move if its two ends
disagree. Messages carry the cost of the rest of the graph along these edges. They give a lower
bound on any plan's time, and tell a search what each choice will cost it later.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from xdsl_ttnn.analysis.options.problem import PlanningProblem
from xdsl_ttnn.analysis.search.tables import Column, Floats, Indices, Link, Tables, kind_of
from xdsl_ttnn.graph.graph import Use
from xdsl_ttnn.hardware.placement import Placement

BOUND_SWEEPS = 12
ROUNDING = 1e-10  # where the bound is tight, sums in another order must not lift it above a plan
NOTHING: Indices = np.zeros(0, dtype=np.intp)


class Edge:
    """A use of a value. Messages go by placement: `back` at its source, `forth` at its target."""

    __slots__ = ("back", "forth", "link", "producer", "source", "target", "use")

    def __init__(
        self, producer: int | None, use: Use, source: Column, target: Column, link: Link
    ) -> None:
        self.producer, self.use, self.link = producer, use, link
        self.source, self.target = source, target
        self.back: Floats = np.zeros(len(source.index))
        self.forth: Floats = np.zeros(len(target.index))

    def moving_back(self, at_target: Floats) -> Floats:
        """Returns the lowest cost that a move can reach, for each kind of source placement."""
        best: Floats = np.minimum.reduce(self.link.by_kind[:, self.target.kinds] + at_target, 1)
        return best

    def backward(self, at_target: Floats) -> Floats:
        moved = self.moving_back(at_target)[self.source.kinds]
        return _or_in_place(moved, at_target, self.link.sources, self.link.targets)

    def forward(self, at_source: Floats) -> Floats:
        by_kind = np.minimum.reduce(self.link.by_kind.T[:, self.source.kinds] + at_source, axis=1)
        moved = by_kind[self.target.kinds]
        return _or_in_place(moved, at_source, self.link.targets, self.link.sources)


def _or_in_place(moved: Floats, other: Floats, here: Indices, there: Indices) -> Floats:
    moved[here] = np.minimum(moved[here], other[there])
    return moved


class Relaxation:
    """The choice of options with L1's capacity ignored. `spilled` uses must pass through DRAM.

    For `bounding`, a move costs its least, split among the value's uses since they may share it.
    Otherwise it costs what it is likely to, which steers a search better but proves nothing.
    """

    def __init__(
        self,
        problem: PlanningProblem,
        tables: Tables,
        bounding: bool,
        spilled: Collection[Use] = (),
    ) -> None:
        self.tables = [tables.table(choices) for choices in problem.choices]
        self.own = [table.time if bounding else table.cost for table in self.tables]
        self.edges: dict[Use, Edge] = {}
        self.incoming: list[list[Edge]] = [[] for _ in self.tables]
        self.outgoing: list[list[Edge]] = [[] for _ in self.tables]
        # Edges with one placement at an end say all that they can at once, and leave the sweeps.
        self.settled: list[Floats] = list(self.own)
        self.beliefs: list[Floats] = list(self.own)
        for number, value in problem.graph.values.items():
            if value.producer is None:
                source = tables.home(value.tensor.placement)
            else:
                result = problem.graph.ops[value.producer].results.index(number)
                source = self.tables[value.producer].results[result]
            for use in value.uses:
                target = self.tables[use.op].operands[use.operand]
                if len(source.index) == 1 and source.index == target.index:
                    continue
                link = tables.link(value.tensor, source, target, not bounding, use in spilled)
                if bounding:
                    link = link._replace(by_kind=link.by_kind / len(value.uses))
                if use in problem.reconfigured:
                    link = link._replace(sources=NOTHING, targets=NOTHING)
                self._add(Edge(value.producer, use, source, target, link))

    def _add(self, edge: Edge) -> None:
        self.edges[edge.use] = edge
        if edge.producer is None or len(edge.source.index) == 1:
            edge.forth = edge.forward(np.zeros(1))
            self._settle(edge.use.op, edge.forth[edge.target.of_option])
        elif len(edge.target.index) == 1:
            edge.back = edge.backward(np.zeros(1))
            self._settle(edge.producer, edge.back[edge.source.of_option])
        else:
            self.incoming[edge.use.op].append(edge)
            self.outgoing[edge.producer].append(edge)

    def _settle(self, op: int, by_option: Floats) -> None:
        self.settled[op] = self.settled[op] + by_option

    def _belief(self, op: int) -> Floats:
        belief = self.settled[op]
        for edge in self.incoming[op]:
            belief = belief + edge.forth[edge.target.of_option]
        for edge in self.outgoing[op]:
            belief = belief + edge.back[edge.source.of_option]
        return belief

    def sweep_back(self) -> float:
        """Sends messages from the return to the arguments. Returns the bound that they prove."""
        bound = 0.0
        for op in reversed(range(len(self.tables))):
            belief = self._belief(op)
            least = float(belief.min())
            belief = self.beliefs[op] = belief - least
            bound += least
            for edge in self.incoming[op]:
                edge.back = edge.backward(self.at_target(edge))
        return bound

    def sweep_forth(self) -> None:
        for op, edges in enumerate(self.outgoing):
            if edges:
                belief = self._belief(op)
                share = (belief - belief.min()) / max(len(edges), len(self.incoming[op]))
                for edge in edges:
                    edge.forth = edge.forward(edge.source.least(share) - edge.back)

    def at_target(self, edge: Edge) -> Floats:
        """Returns this edge's share of the cost from its op onwards, by operand placement."""
        op = edge.use.op
        ways = len(self.incoming[op]) if len(edge.source.index) > 1 else 1
        return edge.target.least(self.beliefs[op]) / max(ways, 1) - edge.forth

    def solve(self, sweeps: int) -> float:
        bound = self.sweep_back()
        for _ in range(sweeps):
            self.sweep_forth()
            bound = max(bound, self.sweep_back())
        return bound


def lower_bound(problem: PlanningProblem) -> float:
    """Returns an estimated time that no plan over the problem's options can beat."""
    relaxation = Relaxation(problem, Tables(problem.router), bounding=True)
    return relaxation.solve(BOUND_SWEEPS) * (1 - ROUNDING)


class Outlook:
    """What the rest of the function will cost, by the relaxation, given where values are."""

    def __init__(self, relaxation: Relaxation) -> None:
        self._relaxation = relaxation
        self._targets: dict[Use, tuple[list[float], list[float]]] = {}

    def ahead(self, op: int, uses: Iterable[Use]) -> Floats:
        """Returns, for each option, the op's cost plus what its results cost their `uses`."""
        total = self._relaxation.own[op]
        for use in uses:
            if (edge := self._relaxation.edges.get(use)) and len(edge.source.index) > 1:
                total = total + edge.back[edge.source.of_option]
        return total

    def moves(self, use: Use) -> Floats | None:
        """Returns the likely cost of a move for this use, by the kinds of its two placements."""
        edge = self._relaxation.edges.get(use)
        return edge.link.by_kind if edge else None

    def later(self, use: Use, placement: Placement) -> float:
        """Returns what a use will cost if it reads from a copy at this placement."""
        edge = self._relaxation.edges.get(use)
        if edge is None:
            fixed = placement in self._relaxation.tables[use.op].operands[use.operand].index
            return 0.0 if fixed else 1.0
        if use not in self._targets:
            at_target = self._relaxation.at_target(edge)
            if len(edge.target.index) == 1:
                at_target = np.zeros(1)
            self._targets[use] = at_target.tolist(), edge.moving_back(at_target).tolist()
        in_place, moved = self._targets[use]
        index = edge.target.index.get(placement) if len(edge.link.targets) else None
        cost = moved[kind_of(placement)]
        return cost if index is None else min(cost, in_place[index])
