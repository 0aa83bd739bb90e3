"""Shardings with gaps, as plain shardings of a tensor with more dimensions.

The rows of 8 flattened images, split as `("x", 4, "y")`, are images split by x and rows split by y.
"""

from __future__ import annotations

from itertools import pairwise, takewhile
from typing import NamedTuple

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.sharding import Axes, Sharding


class Leg(NamedTuple):
    """A change of sharding without gaps, on a view of the tensor."""

    shape: Shape
    source: Sharding
    target: Sharding


def legs(shape: Shape, source: Sharding, target: Sharding) -> list[Leg]:
    """If no view suits both, the way leads over what each splits before its first gaps."""
    if direct := _unfolded(shape, source, target):
        return [direct]
    stops = pairwise((source, _before_gaps(source), _before_gaps(target), target))
    return [leg for a, b in stops if a != b for leg in legs(shape, a, b)]


def _before_gaps(sharding: Sharding) -> Sharding:
    dims = (tuple(takewhile(lambda axis: isinstance(axis, str), axes)) for axes in sharding.dims)
    return Sharding(sharding.mesh, tuple(dims))


def _unfolded(shape: Shape, source: Sharding, target: Sharding) -> Leg | None:
    sizes: list[int] = []
    before: list[Axes] = []
    after: list[Axes] = []
    for dim, size in enumerate(shape):
        cuts = [1, *sorted({*_gap_ends(source, dim), *_gap_ends(target, dim)}), size]
        old, new = _between(cuts, source, dim), _between(cuts, target, dim)
        if old is None or new is None or any(end % start for start, end in pairwise(cuts)):
            return None
        sizes += (end // start for start, end in pairwise(cuts))
        before += old
        after += new
    views = source._replace(dims=tuple(before)), target._replace(dims=tuple(after))
    return Leg(tuple(sizes), *views)


def _gap_ends(sharding: Sharding, dim: int) -> list[int]:
    axes = sharding.dims[dim]
    return [sharding.mesh.span(axes[: i + 1]) for i, a in enumerate(axes) if isinstance(a, int)]


def _between(cuts: list[int], sharding: Sharding, dim: int) -> list[Axes] | None:
    """The axes of each part of a dimension, unless one would straddle a cut."""
    mesh, axes = sharding.mesh, sharding.dims[dim]
    if len(cuts) == 2:
        return [axes]
    parts: dict[int, Axes] = dict.fromkeys(cuts[:-1], ())
    for index, axis in enumerate(axes):
        if isinstance(axis, int):
            continue
        reached = mesh.span(axes[:index])
        start = max(cut for cut in parts if cut <= reached)
        end = cuts[cuts.index(start) + 1]
        if start * mesh.size(parts[start]) != reached or end % mesh.span(axes[: index + 1]):
            return None
        parts[start] += (axis,)
    return list(parts.values())
