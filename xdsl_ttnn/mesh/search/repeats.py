"""Finds the nodes that repeated layers have in common, so that each is decided once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from xdsl_ttnn.mesh.search.problem import Edge, Node, PartitionProblem

_REACH = 6  # edges: nodes whose surroundings agree this far are split alike


class Folded(NamedTuple):
    """A problem with one node for each class of like nodes."""

    nodes: list[Node]
    counts: list[int]
    edges: Counter[Edge]
    classes: list[int]  # of each node of the problem


def folded(problem: PartitionProblem) -> Folded:
    """Colour refinement: a node's colour is its own kind, and then that of its neighbours too."""
    edges = problem.edges()
    colours = _numbered(node.signature() for node in problem.nodes)
    for _ in range(_REACH):
        around: list[list[tuple[int, ...]]] = [[] for _ in colours]
        for producer, result, consumer, operand in edges:
            around[producer].append((0, result, operand, colours[consumer]))
            around[consumer].append((1, result, operand, colours[producer]))
        colours = _numbered((own, *sorted(a)) for own, a in zip(colours, around, strict=True))
    members = dict(zip(colours, problem.nodes, strict=True))
    links = (e._replace(producer=colours[e.producer], consumer=colours[e.consumer]) for e in edges)
    return Folded(list(members.values()), list(Counter(colours).values()), Counter(links), colours)


def _numbered(keys: Iterable[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]
