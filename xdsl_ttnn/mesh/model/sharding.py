"""Meshes of devices, and how a tensor is split over one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple

from xdsl_ttnn.dialects.limits import MAX_MESH_CHIPS
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.tensor import Shape, ceil_div


class Parts(NamedTuple):
    """The parts of a fused dimension, such as queries, keys and values. Each is split by itself."""

    shares: Shape  # of the dimension, in lowest terms
    copies: Shape  # how many neighbouring devices hold the same piece of each part

    def sizes(self, size: int) -> Shape:
        return tuple(size * share // sum(self.shares) for share in self.shares)

    def pieces(self, size: int, count: int) -> Shape:
        """What one of `count` devices holds of each part."""
        return tuple(n * c // count for n, c in zip(self.sizes(size), self.copies, strict=True))

    def divide(self, size: int, counts: Shape) -> bool:
        """Whether axes of these sizes split each part evenly, the last ones holding its copies."""
        count, last = math.prod(counts), [math.prod(counts[n:]) for n in range(len(counts) + 1)]
        pairs = zip(self.sizes(size), self.copies, strict=True)
        return size % sum(self.shares) == 0 and all(
            c in last and n * c % count == 0 for n, c in pairs
        )


Axis = str | int | Parts  # a number is a gap; see `Sharding`
Axes = tuple[Axis, ...]  # the first is the major one
Groups = tuple[tuple[int, ...], ...]
Span = tuple[int, int]  # a start and a length


def named(axes: Iterable[Axis]) -> tuple[str, ...]:
    return tuple(axis for axis in axes if isinstance(axis, str))


def has_gaps(axes: Axes) -> bool:
    """Whether a device holds more than one range of the dimension."""
    return named(axes) != axes


def within_parts(sizes: Shape, copies: Shape, axes: Axes) -> Axes:
    """The axes, splitting each part by itself. Equal parts without copies are a plain gap."""
    shares = tuple(size // math.gcd(*sizes) for size in sizes)
    return (len(sizes) if max(*shares, *copies) == 1 else Parts(shares, copies), *axes)


def parts_of(axes: Axes) -> Parts | None:
    """The parts that the axes split one by one, if no gap stands between the axes."""
    if not axes or isinstance(first := axes[0], str) or has_gaps(axes[1:]):
        return None
    return first if isinstance(first, Parts) else Parts((1,) * first, (1,) * first)


def tidied(axes: Axes) -> Axes:
    """Joins neighbouring gaps, and drops those that change nothing."""
    found: list[Axis] = []
    gap = 1
    for axis in axes:
        if isinstance(axis, int):
            gap *= axis
        else:
            found += [gap, axis] if gap > 1 else [axis]
            gap = 1
    return tuple(found) if named(found) else ()


@dataclass(frozen=True)
class Mesh:
    """An array of device ids with named axes. `devices` lists it in row-major order."""

    axes: tuple[str, ...]
    shape: Shape
    devices: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(set(self.axes)) != len(self.shape) or len(self.axes) != len(self.shape):
            raise TTNNError("each axis of a mesh needs a name of its own")
        if min(self.shape, default=1) < 1:
            raise TTNNError("a mesh axis needs at least one device")
        count = math.prod(self.shape)
        if count > MAX_MESH_CHIPS or not all(0 <= each < MAX_MESH_CHIPS for each in self.devices):
            raise TTNNError(
                f"a mesh has at most {MAX_MESH_CHIPS:,} chips, with ids below that number"
            )
        if len(self.devices) != count:
            raise TTNNError(f"the mesh has {count} places, but {len(self.devices)} device ids")
        if len(set(self.devices)) != count:
            raise TTNNError("a device stands twice in the mesh")

    def __hash__(self) -> int:
        return self._hash

    @staticmethod
    def of(sizes: Mapping[str, int], devices: Iterable[int] | None = None) -> Mesh:
        """`Mesh.of({"x": 2, "y": 4})`. The ids count from 0 unless they are given."""
        shape = tuple(sizes.values())
        ids = range(min(math.prod(shape), MAX_MESH_CHIPS)) if devices is None else devices
        return Mesh(tuple(sizes), shape, tuple(ids))

    def split(self, *dims: str | Sequence[str] | None) -> Sharding:
        """For each dimension of a tensor: an axis, several axes, or None if it stays whole."""
        return Sharding(self, tuple((d,) if isinstance(d, str) else tuple(d or ()) for d in dims))

    def whole(self, rank: int) -> Sharding:
        return Sharding(self, ((),) * rank)

    def size(self, axes: Iterable[Axis]) -> int:
        return math.prod([self._sizes[axis] for axis in axes if isinstance(axis, str)])

    def span(self, axes: Axes) -> int:
        """Into how many ranges the axes and their gaps cut a dimension."""
        return self.size(axes) * math.prod(axis for axis in axes if isinstance(axis, int))

    def part_axes(self, axes: Axes, part: int) -> Axes:
        """The axes that split one part of a fused dimension: all but those that hold copies."""
        parts, names = parts_of(axes), named(axes)
        count = self.size(names) // (parts.copies[part] if parts else 1)
        return next(names[:end] for end in range(len(names) + 1) if self.size(names[:end]) == count)

    def coordinates(self, device: int) -> Shape:
        return self._coordinates[device]

    def index(self, device: int, axes: Axes) -> int:
        """The device's place along the axes, taken together."""
        coordinates, index = self.coordinates(device), 0
        for position in map(self.axes.index, named(axes)):
            index = index * self.shape[position] + coordinates[position]
        return index

    def groups(self, axes: Axes) -> Groups:
        """The devices that differ only along the axes, each group in order of `index`."""
        if axes not in self._groups:
            self._groups[axes] = self._grouped(axes)
        return self._groups[axes]

    def _grouped(self, axes: Axes) -> Groups:
        order = (*(axis for axis in self.axes if axis not in axes), *axes)
        devices, size = sorted(self.devices, key=lambda d: self.index(d, order)), self.size(axes)
        return tuple(tuple(devices[i : i + size]) for i in range(0, len(devices), size))

    @cached_property
    def _groups(self) -> dict[Axes, Groups]:
        return {}

    @cached_property
    def _hash(self) -> int:
        return hash((self.axes, self.shape, self.devices))

    @cached_property
    def _coordinates(self) -> dict[int, Shape]:
        return dict(zip(self.devices, product(*map(range, self.shape)), strict=True))

    @cached_property
    def _sizes(self) -> dict[str, int]:
        return dict(zip(self.axes, self.shape, strict=True))


class Sharding(NamedTuple):
    """The mesh axes that split each dimension. Along the others, devices hold copies.

    A dimension of size n in k pieces has pieces of ceil(n / k). What lies past n is padding, whose
    values mean nothing. Devices outside the mesh hold only padding.

    Inside a function, a gap of g may stand before an axis: that axis then splits each of g ranges,
    and a device holds its piece of every one. Such a split is always even. `Parts` before the axes
    is a gap whose ranges differ.
    """

    mesh: Mesh
    dims: tuple[Axes, ...]
    partial: Axes = ()  # along these, devices hold terms that are yet to be reduced
    reduction: str = ""  # sum, max or min, if there are such axes

    def local_shape(self, shape: Shape) -> Shape:
        """The same on every device, padding included."""
        return tuple(map(self._local_size, shape, self.dims))

    def _local_size(self, size: int, axes: Axes) -> int:
        count = self.mesh.size(axes)
        if axes and isinstance(parts := axes[0], Parts):
            return sum(parts.pieces(size, count))
        return ceil_div(size, count)

    def spans(self, shape: Shape, device: int) -> tuple[tuple[Span, ...], ...] | None:
        """For each dimension, the ranges that the device holds. None if it is outside the mesh.

        They lie end to end from the start of the local dimension, and padding fills the rest.
        """
        if device not in self.mesh.devices:
            return None
        return tuple(self._spans(n, axes, device) for n, axes in zip(shape, self.dims, strict=True))

    def _spans(self, size: int, axes: Axes, device: int) -> tuple[Span, ...]:
        count, index = self.mesh.size(axes), self.mesh.index(device, axes)
        if (parts := parts_of(axes)) is None:
            piece = ceil_div(size, count)
            start = min(index * piece, size)
            return ((start, min(piece, size - start)),)
        starts = accumulate(parts.sizes(size), initial=0)
        triples = zip(starts, parts.pieces(size, count), parts.copies, strict=False)
        return tuple((start + index // copies * piece, piece) for start, piece, copies in triples)

    def with_dim(self, dim: int, axes: Axes) -> Sharding:
        return self._replace(dims=(*self.dims[:dim], axes, *self.dims[dim + 1 :]))

    def without_parts(self) -> Sharding:
        """The same axes, with one range of each fused dimension on a device."""
        return self._replace(dims=tuple(a[1:] if parts_of(a) else a for a in self.dims))

    def reduced(self) -> Sharding:
        return Sharding(self.mesh, self.dims)

    def fitted(self, shape: Shape) -> Sharding:
        """Checked against a tensor's shape, and without the splits that split nothing."""
        if len(self.dims) != len(shape):
            raise TTNNError(
                f"the sharding has {len(self.dims)} dimensions, but the tensor has {len(shape)}"
            )
        used = [axis for axes in self.dims for axis in axes]
        for axis in used:
            if axis not in self.mesh.axes:
                known = ", ".join(f'"{name}"' for name in self.mesh.axes)
                raise TTNNError(f'the mesh has no axis "{axis}": its axes are {known}')
            if used.count(axis) > 1:
                raise TTNNError(f'the axis "{axis}" is used twice in one sharding')
        dims = (
            tuple(axis for axis in axes if size > 1 and self.mesh.size([axis]) > 1)
            for size, axes in zip(shape, self.dims, strict=True)
        )
        return Sharding(self.mesh, tuple(dims))
