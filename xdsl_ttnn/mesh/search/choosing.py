"""Picks a split for each node, so that the ops and the transfers between them cost least."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.mesh.local import MAIN, Local, runs_once
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, named
from xdsl_ttnn.mesh.model.subaxes import axis_groups
from xdsl_ttnn.mesh.pricing.objective import Objective
from xdsl_ttnn.mesh.program.node import emit_node, outside_l1
from xdsl_ttnn.mesh.search.candidates import enumerated, propagated
from xdsl_ttnn.mesh.search.elimination import Table, cheapest_assignment
from xdsl_ttnn.mesh.search.memory import held_bytes
from xdsl_ttnn.mesh.search.problem import Choice, Edge, Node, PartitionProblem
from xdsl_ttnn.mesh.search.repeats import folded

_FORBIDDEN = 1e18
_WORK = 2.0**-16  # of a whole op: among equal plans, the one that divides the work best wins
_UNTRACED = 2.0  # in a traced module, so that what can stay inside the trace does

Domains = Sequence[Sequence[Choice]]  # for each class of nodes


class Solution(NamedTuple):
    price: float
    choices: list[Choice]  # for each class of nodes, or for each node


class Search:
    def __init__(self, problem: PartitionProblem, objective: Objective) -> None:
        self._problem, self._objective, self._graph = problem, objective, folded(problem)
        self._traced = any(node.step.home < MAIN for node in problem.nodes)
        self._own: dict[tuple[object, Choice], float] = {}
        self._signatures = [node.signature() for node in self._graph.nodes]

    def solve(self, byte_price: float = 0.0) -> Solution:
        """`byte_price` is charged for each byte that a device keeps in DRAM."""
        mesh = self._problem.free_mesh
        if mesh is None:
            best = self._best(self._propagated, byte_price)
        elif len(axis_groups(mesh)) < 2:
            best = self._best(self._enumerated, byte_price)
        else:
            best = min(self._axis_by_axis(mesh, byte_price), key=lambda each: each.price)
        return best._replace(choices=[best.choices[each] for each in self._graph.classes])

    def considered(self, node: int) -> Sequence[Choice]:
        domains = self._enumerated if self._problem.free_mesh else self._propagated
        return domains[self._graph.classes[node]]

    @cached_property
    def _propagated(self) -> Domains:
        return propagated(self._graph, self._problem.meshes)

    @cached_property
    def _enumerated(self) -> Domains:
        assert self._problem.free_mesh is not None
        return enumerated(self._graph, self._problem.meshes, self._problem.free_mesh)

    def _axis_by_axis(self, mesh: Mesh, byte_price: float) -> Iterator[Solution]:
        """All candidates of several axes are too many to weigh at once.

        So the search starts from a few simple plans, and decides one axis anew at a time.
        """
        groups, every = axis_groups(mesh), self._enumerated
        pairs = list(zip(self._graph.nodes, every, strict=True))
        starts = [(axes,) for axes in groups] + [tuple(groups)]
        for start, order in zip(starts, [*_rotations(groups), groups], strict=True):
            together = tuple(axis for axes in start for axis in axes)
            domains = [
                choices if node.fixed else [c for c in choices if _spans(c, together, start[0])]
                for node, choices in pairs
            ]
            best = self._best(domains, byte_price)
            for axes in (*order[1:], *order):
                domains = [
                    [c for c in choices if _apart_from(c, axes) == _apart_from(own, axes)]
                    for choices, own in zip(every, best.choices, strict=True)
                ]
                best = min(best, self._best(domains, byte_price), key=lambda each: each.price)
            yield best

    def _best(self, domains: Domains, byte_price: float) -> Solution:
        """Transfers start at a lower bound, and get their true price once they are picked."""
        graph, own = self._graph, []
        for index, (node, count) in enumerate(zip(graph.nodes, graph.counts, strict=True)):
            prices = [self._own_price(index, choice) for choice in domains[index]]
            held = [held_bytes(node, choice) if byte_price else 0 for choice in domains[index]]
            own.append(Table((index,), count * (prices + byte_price * np.array(held))))
        links = [self._link(edge, count, domains) for edge, count in graph.edges.items()]
        while True:
            tables = [*own, *(link.table() for link in links)]
            picked = cheapest_assignment([len(each) for each in domains], tables)
            if not sum(link.settle(picked) for link in links):
                break
        price = math.fsum(t.values[tuple(picked[v] for v in t.variables)] for t in tables)
        return Solution(price, [each[index] for each, index in zip(domains, picked, strict=True)])

    def _link(self, edge: Edge, count: int, domains: Domains) -> _Link:
        producer, consumer = self._graph.nodes[edge.producer], self._graph.nodes[edge.consumer]
        tensor = outside_l1(consumer.step.call.operands[edge.operand])
        home, objective = consumer.home_of(edge.operand), self._objective

        def price(given: Sharding, needed: Sharding, exact: bool) -> float:
            if edge.operand in consumer.written:
                return _FORBIDDEN * (given != needed)
            how = objective.reshard if exact else objective.least_reshard
            return count * self._weight(home) * how(tensor, given, needed, runs_once(home))

        given = [producer.gives(choice, edge.result) for choice in domains[edge.producer]]
        needed = [consumer.needs(choice, edge.operand) for choice in domains[edge.consumer]]
        return _Link(edge, given, needed, price)

    def _own_price(self, index: int, choice: Choice) -> float:
        key = self._signatures[index], choice
        if key not in self._own:
            node, split = self._graph.nodes[index], choice.split
            pieces, objective = split.mesh.size(split.axes(node.rule.factors)), self._objective
            steps = alone(node, choice, objective).instructions
            price = sum(self._weight(step.home) * objective.instruction(step) for step in steps)
            follows = self._problem.free_mesh is None and not runs_once(node.step.home)
            if follows and node.rule.reduced and pieces < len(split.mesh.devices):
                price += objective.reluctance
            self._own[key] = price + _WORK / pieces
        return self._own[key]

    def _weight(self, home: int) -> float:
        return _UNTRACED if self._traced and home == MAIN else 1.0


class _Link:
    """The price of bringing a tensor from each choice of its maker to each of its reader."""

    def __init__(
        self,
        edge: Edge,
        given: list[Sharding],
        needed: list[Sharding],
        price: Callable[[Sharding, Sharding, bool], float],
    ) -> None:
        self._ends, self._price = (edge.producer, edge.consumer), price
        self._given, self._needed = (list(dict.fromkeys(side)) for side in (given, needed))
        self._rows, self._columns = (
            list(map(self._given.index, given)),
            list(map(self._needed.index, needed)),
        )
        self._prices = np.array([[price(a, b, False) for b in self._needed] for a in self._given])

    def table(self) -> Table:
        (first, second), values = self._ends, self._prices[self._rows][:, self._columns]
        if first == second:
            return Table((first,), values.diagonal())
        return Table(self._ends, values) if first < second else Table((second, first), values.T)

    def settle(self, picked: Sequence[int]) -> bool:
        """Gives the picked pair its true price. Returns whether that differs from its bound."""
        row, column = self._rows[picked[self._ends[0]]], self._columns[picked[self._ends[1]]]
        bound = self._prices[row, column]
        self._prices[row, column] = self._price(self._given[row], self._needed[column], True)
        return bool(self._prices[row, column] != bound)


def alone(node: Node, choice: Choice, objective: Objective) -> Local:
    """What a device runs for one node, if its operands arrive as it needs them."""
    local = Local()
    operands = [
        local.value(outside_l1(t)._replace(shape=node.needs(choice, i).local_shape(t.shape)))
        for i, t in enumerate(node.step.call.operands)
    ]
    if not node.is_marker:
        emit_node(local, objective.search, node, choice, operands)
    return local


def _rotations(groups: list[tuple[str, ...]]) -> list[list[tuple[str, ...]]]:
    return [groups[first:] + groups[:first] for first in range(len(groups))]


def _spans(choice: Choice, together: tuple[str, ...], first: tuple[str, ...]) -> bool:
    """Whether the choice uses those axes as if they were one, and no others."""
    used = [named(axes) for split in choice for _, axes in split.factors]
    if together == first:
        return all(set(axes) <= set(first) for axes in used)
    return all(axes == together[: len(axes)] for axes in used)


def _apart_from(choice: Choice, axes: tuple[str, ...]) -> object:
    """What the choice does with all other axes."""
    return choice.split.mesh, [
        [(factor, rest) for factor, own in split.factors if (rest := _others(named(own), axes))]
        for split in choice
    ]


def _others(own: tuple[str, ...], axes: tuple[str, ...]) -> list[str]:
    return [axis for axis in own if axis not in axes]
