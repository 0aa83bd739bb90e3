"""Spreads annotations forward and backward, and settles the conflicts by bytes moved.

Nothing here knows an op: a node's rule says which dimensions of its tensors split together.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

import numpy as np

from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.model.sharding import Sharding, has_gaps, named
from xdsl_ttnn.mesh.resharding.reshard import price
from xdsl_ttnn.mesh.rules.rule import Dims, Split
from xdsl_ttnn.mesh.search.elimination import Table, cheapest_assignment
from xdsl_ttnn.mesh.search.problem import Choice, Edge, Node, PartitionProblem

_MAX_SPLITS = 40  # candidates for one node; those that arrive first stay
_FORBIDDEN = 1e18


def choose(problem: PartitionProblem) -> list[Choice]:
    nodes, edges = problem.nodes, problem.edges()
    choices = [
        [choice for split in splits for choice in node.choices(split)]
        for node, splits in zip(nodes, _candidates(problem, edges), strict=True)
    ]
    tables = [
        Table((index,), np.array([node.own_price(choice) for choice in choices[index]]))
        for index, node in enumerate(nodes)
    ]
    for edge in edges:
        producer, consumer = nodes[edge.producer], nodes[edge.consumer]
        prices = _prices(
            consumer.step.call.operands[edge.operand],
            tuple(producer.gives(choice, edge.result) for choice in choices[edge.producer]),
            tuple(consumer.needs(choice, edge.operand) for choice in choices[edge.consumer]),
            edge.operand in consumer.written,
        )
        tables.append(Table((edge.producer, edge.consumer), prices))
    picked = cheapest_assignment([len(each) for each in choices], tables)
    return [each[index] for each, index in zip(choices, picked, strict=True)]


@lru_cache(maxsize=1 << 10)  # repeated layers ask the same
def _prices(
    tensor: Tensor, given: tuple[Sharding, ...], needed: tuple[Sharding, ...], in_place: bool
) -> np.ndarray:
    if in_place:
        return np.array([[_FORBIDDEN * (a != b) for b in needed] for a in given])
    return np.array([[price(tensor, a, b) for b in needed] for a in given])


def _candidates(problem: PartitionProblem, edges: Sequence[Edge]) -> list[list[Split]]:
    """Breadth first from the annotations, so each node hears from the nearest ones first."""
    nodes = problem.nodes
    links: list[list[tuple[Dims, int, Dims]]] = [[] for _ in nodes]
    for producer, result, consumer, operand in edges:
        made, read = nodes[producer].rule.results[result], nodes[consumer].rule.operands[operand]
        links[producer].append((made, consumer, read))
        links[consumer].append((read, producer, made))
    found = [dict.fromkeys(_first_splits(node, problem)) for node in nodes]
    pending = deque((index, split) for index, splits in enumerate(found) for split in splits)
    heard: set[tuple[int, Dims, Sharding]] = set()
    while pending:
        index, split = pending.popleft()
        for own, other, theirs in links[index]:
            message = other, theirs, nodes[index].rule.sharding(split, own)
            if nodes[other].fixed or len(found[other]) >= _MAX_SPLITS or message in heard:
                continue
            heard.add(message)
            for new in _suggested(nodes[other], theirs, message[2], list(found[other])):
                if new not in found[other] and len(found[other]) < _MAX_SPLITS:
                    found[other][new] = None
                    pending.append((other, new))
    return [list(splits) for splits in found]


def _first_splits(node: Node, problem: PartitionProblem) -> list[Split]:
    if node.fixed is None:
        return [Split(mesh) for mesh in problem.meshes]
    dims = (*node.rule.operands, *node.rule.results)[0]
    return [node.rule.project(dims, node.fixed)[0]]


def _suggested(node: Node, dims: Dims, sharding: Sharding, known: list[Split]) -> Iterator[Split]:
    """What a neighbour's sharding implies, alone and joined with what the others implied."""
    rule = node.rule
    split, unplaced = rule.project(dims, sharding)
    alike = [each for each in known if each.mesh == split.mesh]
    options = [split]
    options += (_joined(a, b) for each in alike for a, b in ((split, each), (each, split)))
    # Axes that would cost a collective here may do better on another factor, or on none.
    costly = [factor for factor, _ in split.factors if factor in rule.communicating]
    moves = [(split, axes) for axes in unplaced]
    moves += [(split.without([factor]), split.axes([factor])) for factor in costly]
    moves += [(split.without([f]), named(axes)) for f, axes in split.factors if has_gaps(axes)]
    for rest, axes in moves:
        options += [rest, *(rest.extended(factor, axes) for factor in rule.factors)]
    return filter(node.allows, dict.fromkeys(options))


def _joined(first: Split, second: Split) -> Split:
    """The first, and whatever the second adds to it without using an axis twice."""
    factors = dict(first.factors)
    used = {axis for axes in factors.values() for axis in named(axes)}
    for factor, axes in second.factors:
        own = factors.get(factor, ())
        if axes[: len(own)] == own:
            factors[factor] = (*own, *takewhile(lambda axis: axis not in used, axes[len(own) :]))
    return Split.of(first.mesh, factors)
