"""The splits that the search weighs for each node.

Nothing here knows an op: a node's rule says which dimensions of its tensors split together.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, has_gaps, named
from xdsl_ttnn.mesh.model.subaxes import axis_groups
from xdsl_ttnn.mesh.rules.rule import Dims, Split
from xdsl_ttnn.mesh.search.problem import Choice, Node
from xdsl_ttnn.mesh.search.repeats import Folded

_MAX_HEARD = 40  # splits that a node takes from its neighbours, for each axis; the first stay

Suggest = Callable[[Node, Dims, Sharding, list[Split]], Iterable[Split]]


def propagated(graph: Folded, meshes: Sequence[Mesh]) -> list[list[Choice]]:
    """What follows from the annotations, forward and backward."""
    seeds = [_first_splits(node, meshes) for node in graph.nodes]
    return _spread(graph, seeds, _suggested, _MAX_HEARD)


def enumerated(graph: Folded, meshes: Sequence[Mesh], free: Mesh) -> list[list[Choice]]:
    """Each axis on each factor of each node, and what that implies for the nodes around it."""
    seeds = [[*_first_splits(node, meshes), *_every_split(node, free)] for node in graph.nodes]
    return _spread(graph, seeds, _implied, _MAX_HEARD * len(axis_groups(free)) ** 2)


def _spread(
    graph: Folded, seeds: Sequence[list[Split]], suggest: Suggest, limit: int
) -> list[list[Choice]]:
    """Breadth first from the seeds, so each node hears from the nearest ones first."""
    nodes = graph.nodes
    links: list[list[tuple[Dims, int, Dims]]] = [[] for _ in nodes]
    for producer, result, consumer, operand in graph.edges:
        made, read = nodes[producer].rule.results[result], nodes[consumer].rule.operands[operand]
        links[producer].append((made, consumer, read))
        links[consumer].append((read, producer, made))
    found = list(map(dict.fromkeys, seeds))
    limits = [len(splits) + limit for splits in found]
    pending = deque((index, split) for index, splits in enumerate(found) for split in splits)
    heard: set[tuple[int, Dims, Sharding]] = set()
    while pending:
        index, split = pending.popleft()
        for own, other, theirs in links[index]:
            message = other, theirs, nodes[index].rule.sharding(split, own)
            if len(found[other]) >= limits[other] or message in heard:
                continue
            heard.add(message)
            node, known = nodes[other], found[other]
            for option in suggest(node, theirs, message[2], list(known)):
                for new in node.rule.variants(option):
                    if new not in known and len(known) < limits[other] and node.allows(new):
                        known[new] = None
                        pending.append((other, new))
    pairs = zip(nodes, found, strict=True)
    return [[each for split in splits for each in node.choices(split)] for node, splits in pairs]


def _first_splits(node: Node, meshes: Sequence[Mesh]) -> list[Split]:
    if node.fixed is None:
        return [Split(mesh) for mesh in meshes]
    dims = (*node.rule.operands, *node.rule.results)[0]
    return [node.rule.project(dims, node.fixed)[0]]


def _every_split(node: Node, mesh: Mesh) -> Iterator[Split]:
    """Where a whole axis fits no factor, its major sub-axes do, and the rest may go elsewhere."""
    rule = node.rule

    def usable(split: Split) -> list[Split]:
        short = any(rule.sizes.get(f, n) < n for f, _ in split.factors for n in [split.count(f)])
        return [] if short else list(filter(node.allows, rule.variants(split)))

    def placed(split: Split, axes: tuple[str, ...]) -> Iterator[Split]:
        yield split
        for factor in rule.factors if axes else ():
            ends = range(len(axes), 0, -1)
            if end := next((n for n in ends if usable(split.extended(factor, axes[:n]))), 0):
                yield from placed(split.extended(factor, axes[:end]), axes[end:])

    splits = [Split(mesh)]
    for axes in axis_groups(mesh):
        splits = [each for split in splits for each in placed(split, axes)]
    return (each for split in splits for each in usable(split))


def _implied(node: Node, dims: Dims, sharding: Sharding, known: list[Split]) -> list[Split]:
    """What a neighbour's sharding implies, with the axes that fit no factor on any other."""
    split, unplaced = node.rule.project(dims, sharding)
    return [split, *(split.extended(f, axes) for axes in unplaced for f in node.rule.factors)]


def _suggested(node: Node, dims: Dims, sharding: Sharding, known: list[Split]) -> list[Split]:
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
    return [split, *filter(_keeps_axes_together, dict.fromkeys(options))]


def _keeps_axes_together(split: Split) -> bool:
    """Whether each factor takes an axis from its major sub-axis on, which spares many guesses."""
    for group in axis_groups(split.mesh):
        for _, axes in split.factors if len(group) > 1 else ():
            own = tuple(axis for axis in axes if axis in group)
            if own != group[: len(own)]:
                return False
    return True


def _joined(first: Split, second: Split) -> Split:
    """The first, and whatever the second adds to it without using an axis twice."""
    factors = dict(first.factors)
    used = {axis for axes in factors.values() for axis in named(axes)}
    for factor, axes in second.factors:
        own = factors.get(factor, ())
        if axes[: len(own)] == own:
            factors[factor] = (*own, *takewhile(lambda axis: axis not in used, axes[len(own) :]))
    return Split.of(first.mesh, factors)
