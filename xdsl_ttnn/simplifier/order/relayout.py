"""Any run of reshapes and permutes, as one value that can be composed and inverted."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import Shape


class Piece(NamedTuple):
    """A factor of a tensor's size that lies within one dimension both before and after."""

    place: int  # among the pieces, in the source's order
    size: int
    source_dim: int
    target_dim: int


class Spelling(NamedTuple):
    """Reshape to `shape`, permute by `order`, and reshape to the target."""

    shape: Shape
    order: Shape


class Relayout(NamedTuple):
    """Splits `source` into `factors`, puts those in `order`, and groups them into `target`.

    No factor is 1, and factors that stay neighbours are merged, so equal relayouts compare equal.
    """

    source: Shape
    factors: Shape
    order: Shape
    target: Shape

    @property
    def permutes(self) -> bool:
        return len(self.factors) > 1

    @property
    def permuted(self) -> Shape:
        return tuple(self.factors[index] for index in self.order)

    def inverse(self) -> Relayout:
        return Relayout(self.target, self.permuted, _inverse(self.order), self.source)


def relayout(
    source: Shape, factors: Sequence[int], order: Sequence[int], target: Shape
) -> Relayout:
    kept = [index for index, size in enumerate(factors) if size > 1]
    runs: list[list[int]] = []
    for place in (kept.index(index) for index in order if factors[index] > 1):
        if runs and runs[-1][-1] + 1 == place:
            runs[-1].append(place)
        else:
            runs.append([place])
    before = sorted(runs)
    sizes = tuple(math.prod(factors[kept[place]] for place in run) for run in before)
    return Relayout(source, sizes, tuple(map(before.index, runs)), target)


@remembered
def reshaping(source: Shape, target: Shape) -> Relayout:
    return relayout(source, (math.prod(source),), (0,), target)


@remembered
def permuting(source: Shape, order: Shape) -> Relayout:
    return relayout(source, source, order, tuple(source[dim] for dim in order))


@remembered
def compose(first: Relayout, second: Relayout) -> Relayout | None:
    """None if the second cuts across the first's factors, as 6x4 does across 4x6."""
    parts = _common_factors(first.permuted, second.factors)
    if parts is None:
        return None
    before = sorted(range(len(parts)), key=lambda i: first.order[parts[i][1]])
    after = sorted(range(len(parts)), key=lambda i: second.order.index(parts[i][2]))
    sizes, order = [parts[i][0] for i in before], [before.index(i) for i in after]
    return relayout(first.source, sizes, order, second.target)


@remembered
def pieces(change: Relayout) -> tuple[Piece, ...] | None:
    """In the target's order. None if dimensions and factors cut across each other."""
    parts = _common_factors(change.factors, change.source)
    if parts is None:
        return None
    moved = sorted(range(len(parts)), key=lambda i: change.order.index(parts[i][1]))
    finer = _common_factors([parts[i][0] for i in moved], change.target)
    if finer is None:
        return None
    indices = _inverse(sorted(range(len(finer)), key=lambda i: moved[finer[i][1]]))
    return tuple(
        Piece(index, size, parts[moved[part]][2], dim)
        for index, (size, part, dim) in zip(indices, finer, strict=True)
    )


def spellings(change: Relayout) -> Iterator[Spelling]:
    """Ways to do it with one permute: on the source's dimensions, on the target's, or on few."""
    if found := _on_source(change):
        yield found
    if found := _on_source(change.inverse()):
        yield Spelling(tuple(found.shape[dim] for dim in found.order), _inverse(found.order))
    yield Spelling(change.factors, change.order)


def before_transpose(change: Relayout) -> Relayout | None:
    """A first step that keeps rows whole, and leaves only a transpose of the last two dimensions.

    Both are quick, where one permute would move elements one by one.
    """
    last = len(change.factors) - 1
    place = change.order.index(last)
    if place == last:
        return None
    outer, inner = change.permuted[:place], change.permuted[place + 1 :]
    order = (*change.order[:place], *change.order[place + 1 :], last)
    target = math.prod(outer), math.prod(inner), change.factors[last]
    return relayout(change.source, change.factors, order, target)


def _on_source(change: Relayout) -> Spelling | None:
    parts = _common_factors(change.factors, change.source)
    if parts is None:
        return None
    moved = sorted(range(len(parts)), key=lambda i: change.order.index(parts[i][1]))
    dims = [dim for _, _, dim in parts]
    if len(set(dims)) < len(dims):
        return Spelling(tuple(size for size, _, _ in parts), tuple(moved))
    order = [dims[index] for index in moved]
    ones = [dim for dim, size in enumerate(change.source) if size == 1]
    places = [dim for dim, size in enumerate(change.target) if size == 1]
    # Dimensions of size 1 go where the target has its own, which may save the last reshape.
    for place, dim in zip(
        places if len(places) == len(ones) else range(len(ones)), ones, strict=True
    ):
        order.insert(place, dim)
    return Spelling(change.source, tuple(order))


def _common_factors(a: Sequence[int], b: Sequence[int]) -> list[tuple[int, int, int]] | None:
    """The factors that both products split into: each one's size, and its place in either."""
    ends = [list(accumulate(sizes, operator.mul)) for sizes in (a, b)]
    found = []
    for start, end in pairwise(sorted({1, *ends[0], *ends[1]})):
        if end % start:
            return None
        in_a, in_b = (next(i for i, each in enumerate(side) if each >= end) for side in ends)
        found.append((end // start, in_a, in_b))
    return found


def _inverse(order: Sequence[int]) -> Shape:
    return tuple(sorted(range(len(order)), key=order.__getitem__))
