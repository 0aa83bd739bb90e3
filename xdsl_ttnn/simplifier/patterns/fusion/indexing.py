"""Strided index maps, which say exactly what a chain of reshapes, permutes and repeats does."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import Shape


class Run(NamedTuple):
    """`size` elements that lie `stride` apart. A stride of 0 repeats one element."""

    size: int
    stride: int


Axis = tuple[Run, ...]  # nested runs, the outermost first


def merged(runs: Iterable[Run]) -> Axis:
    """The same walk in the fewest runs, so that equal walks compare equal."""
    found: list[Run] = []
    for run in runs:
        if found and found[-1].stride == run.size * run.stride:
            found[-1] = Run(found[-1].size * run.size, run.stride)
        elif run.size != 1:
            found.append(run)
    return tuple(found)


@remembered
def row_major(shape: Shape) -> Axis:
    """A run for each dimension."""
    return tuple(Run(size, math.prod(shape[dim + 1 :])) for dim, size in enumerate(shape))


class Index(NamedTuple):
    """For each position in a frame, the place of an element in a tensor's row-major order."""

    axes: tuple[Axis, ...]
    offset: int = 0

    @property
    def shape(self) -> Shape:
        """Of the frame."""
        return tuple(math.prod(run.size for run in axis) for axis in self.axes)

    @property
    def runs(self) -> Axis:
        return tuple(run for axis in self.axes for run in axis)

    def varies(self, axis: int) -> bool:
        return any(run.stride for run in self.axes[axis])

    def varies_only(self, axis: int) -> bool:
        """Whether every other axis is a broadcast."""
        return not any(run.stride for run in self.with_axis(axis, ()).runs)

    def with_axis(self, axis: int, runs: Iterable[Run]) -> Index:
        axes = list(self.axes)
        axes[axis] = merged(runs)
        return Index(tuple(axes), self.offset)

    def permuted(self, order: Sequence[int]) -> Index:
        return Index(tuple(self.axes[axis] for axis in order), self.offset)

    def reshaped(self, shape: Sequence[int]) -> Index | None:
        """The same walk in another frame, or None if strides cannot describe that."""
        return through(identity(tuple(shape)), merged(self.runs), self.offset)

    def covers(self, size: int) -> bool:
        """Whether it reaches every element of a tensor of this size, repeats aside."""
        moving = sorted((run for run in self.runs if run.stride), key=lambda run: -run.stride)
        return not self.offset and merged(moving) == merged([Run(size, 1)])

    def inverse(self, shape: Shape) -> Index | None:
        """From a tensor of this shape back to the frame, if each element is reached once."""
        runs = self.runs
        if not all(run.stride for run in runs) or not self.covers(math.prod(shape)):
            return None
        places = row_major(tuple(run.size for run in runs))
        ordered = sorted(zip(runs, places, strict=True), key=lambda pair: -pair[0].stride)
        return through(identity(shape), tuple(place for _, place in ordered))


@remembered
def identity(shape: Shape) -> Index:
    return Index(tuple(merged([run]) for run in row_major(shape)))


@remembered
def through(index: Index, dims: Axis, offset: int = 0) -> Index | None:
    """An index into a view, as one into the view's source. None if strides cannot describe it.

    The view's elements, in their order, are those that `dims` walks from `offset`.
    """
    dims = merged(dims)
    if not all(dim.size for dim in dims):
        return None
    places = row_major(tuple(dim.size for dim in dims))
    reached = [index.offset // place.stride % place.size for place in places]
    offset += sum(at * dim.stride for at, dim in zip(reached, dims, strict=True))
    axes = []
    for axis in index.axes:
        runs = []
        for size, stride in reversed(axis):
            for number in reversed(range(len(dims))) if stride else ():
                place = places[number]
                if size == 1 or stride >= place.size * place.stride:
                    continue
                step, askew = divmod(stride, place.stride)
                fits = (size - 1) * step < place.size
                taken = size if fits else place.size // step
                if askew or size % taken or not (fits or place.size % step == 0):
                    return None
                reached[number] += (taken - 1) * step
                runs.append(Run(taken, step * dims[number].stride))
                size, stride = size // taken, stride * taken
            runs.append(Run(size, 0))
        axes.append(merged(reversed(runs)))
    carries = any(at >= dim.size for at, dim in zip(reached, dims, strict=True))
    return None if carries else Index(tuple(axes), offset)


@remembered
def broadcast_dims(operand: Shape, result: Shape) -> Axis:
    """How an elementwise op walks an operand."""
    padded = row_major((1,) * (len(result) - len(operand)) + operand)
    return tuple(
        Run(size, run.stride if run.size > 1 else 0)
        for size, run in zip(result, padded, strict=True)
    )
