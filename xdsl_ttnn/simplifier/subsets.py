"""Chooses which ops of a region change together, where only the region's edges pay for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from xdsl.ir import Operation

T = TypeVar("T")
LEAST_GAIN_US = 1e-3
_PASSES = 3
_WIDEST = 64  # ops in a term, past which they are not tried one by one


class Term(NamedTuple):
    """A part of the cost, which depends on which of these ops change."""

    ops: Sequence[Operation]
    cost: Callable[[Container[Operation]], float]


def remembering(term: Term) -> Term:
    """The same term, computed once for each choice among its ops."""
    known: dict[tuple[bool, ...], float] = {}

    def cost(changed: Container[Operation]) -> float:
        if (key := tuple([op in changed for op in term.ops])) not in known:
            known[key] = term.cost(changed)
        return known[key]

    return Term(term.ops, cost)


def either(op: Operation, old: float, new: float, changed: Container[Operation]) -> float:
    """The cost of one op, as a term."""
    return new if op in changed else old


def connected(items: Iterable[T], neighbours: Callable[[T], Iterable[T]]) -> Iterator[list[T]]:
    """The groups of items that are joined through each other."""
    left = dict.fromkeys(items, True)
    for first in left:
        if left[first]:
            left[first], group = False, [first]
            for item in group:
                for other in neighbours(item):
                    if left.get(other):
                        left[other] = False
                        group.append(other)
            yield group


def best_subset(ops: Collection[Operation], terms: Sequence[Term]) -> tuple[float, set[Operation]]:
    """The gain, and the ops to change for it.

    One op alone rarely gains, as it adds edges. So all change at first; then single ops change
    back while that is cheaper, and then every connected part that gains nothing.
    """
    touching: defaultdict[Operation, list[Term]] = defaultdict(list)
    for term in terms:
        for op in term.ops:
            touching[op].append(term)
    chosen = set(ops)
    narrow = [op for op in ops if all(len(term.ops) <= _WIDEST for term in touching[op])]
    for _ in range(_PASSES):
        if not sum(_flip_if_cheaper(op, chosen, touching[op]) for op in narrow):
            break
    total, followed = 0.0, set[int]()

    def neighbours(op: Operation) -> Iterator[Operation]:
        for term in touching[op]:
            if id(term) not in followed:
                followed.add(id(term))
                yield from term.ops

    for part in list(connected([op for op in ops if op in chosen], neighbours)):
        own = {id(term): term for op in part for term in touching[op]}.values()
        gain = sum(term.cost(()) - term.cost(chosen) for term in own)
        if gain > LEAST_GAIN_US:
            total += gain
        else:
            chosen.difference_update(part)
    return total, chosen


def _flip_if_cheaper(op: Operation, chosen: set[Operation], terms: Sequence[Term]) -> bool:
    before = sum(term.cost(chosen) for term in terms)
    chosen ^= {op}
    if sum(term.cost(chosen) for term in terms) < before - LEAST_GAIN_US:
        return True
    chosen ^= {op}
    return False
