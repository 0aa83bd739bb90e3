"""An order and grouping of dimensions that tensors of several shapes can share."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.simplifier.order.relayout import Relayout, pieces, relayout


class Part(NamedTuple):
    """A whole dimension, or one of the factors that it is split into."""

    dim: int  # counted from the end, as broadcasting does
    place: int = 0  # among the dimension's factors
    size: int = 0  # 0 for a whole dimension, of any size


class Frame(NamedTuple):
    """The parts of each new dimension. Flattened NHWC, seen from NCHW, is `(), (), NHW, C`."""

    groups: tuple[tuple[Part, ...], ...]

    def axis(self, dim: int, shape: Shape) -> tuple[int, int] | None:
        """The new dimension that a whole one leads, and the size of what follows it there."""
        for axis, group in enumerate(self.groups):
            if Part(dim) in group:
                sizes, place = [_size(part, shape) for part in group], group.index(Part(dim))
                leads = math.prod(sizes[:place]) == 1
                return (axis, math.prod(sizes[place + 1 :])) if leads else None
        return None

    def axes(self, dims: set[int], shape: Shape) -> Shape | None:
        """The new dimensions that hold just these ones."""
        found = []
        for axis, group in enumerate(self.groups):
            inside = {part.dim in dims for part in group if _size(part, shape) > 1}
            if len(inside) > 1:
                return None
            found += [axis] * (True in inside)
        return tuple(found)


@remembered
def frame_of(change: Relayout) -> Frame | None:
    found = pieces(change)
    if not found:
        return None
    counts = Counter(piece.source_dim for piece in found)
    groups: list[list[Part]] = [[] for _ in change.target]
    for index, size, dim, target in found:
        place = sum(other.source_dim == dim and other.place < index for other in found)
        groups[target].append(Part(dim - len(change.source), place, size * (counts[dim] > 1)))
    return Frame(tuple(map(tuple, groups)))


@remembered
def into(frame: Frame, shape: Shape) -> Relayout | None:
    """How a tensor of this shape enters the frame. None if the frame has no place for all of it."""
    parts = [part for group in frame.groups for part in group]
    for dim, size in enumerate(shape, -len(shape)):
        if size != math.prod(_size(part, shape) for part in parts if part.dim == dim):
            return None
    before = sorted(parts)
    target = tuple(math.prod(_size(part, shape) for part in group) for group in frame.groups)
    sizes = [_size(part, shape) for part in before]
    return (
        relayout(shape, sizes, [before.index(part) for part in parts], target)
        if all(shape)
        else None
    )


def _size(part: Part, shape: Shape) -> int:
    whole = shape[part.dim] if -part.dim <= len(shape) else 1
    return part.size if part.size and whole > 1 else whole
