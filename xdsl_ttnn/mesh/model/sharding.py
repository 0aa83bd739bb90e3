"""Meshes of devices, and how a tensor is split over one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.tensor import Shape, ceil_div

Axes = tuple[str | int, ...]  # the first is the major one; a number is a gap (see `Sharding`)
Groups = tuple[tuple[int, ...], ...]

MAX_DEVICES = 1024


def named(axes: Iterable[str | int]) -> tuple[str, ...]:
    return tuple(axis for axis in axes if isinstance(axis, str))


def has_gaps(axes: Axes) -> bool:
    return named(axes) != axes


def tidied(axes: Axes) -> Axes:
    """Joins neighbouring gaps, and drops those that change nothing."""
    found: list[str | int] = []
    gap = 1
    for axis in axes:
        if isinstance(axis, int):
            gap *= axis
        else:
            found += [gap, axis] if gap > 1 else [axis]
            gap = 1
    return tuple(found)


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
        if count > MAX_DEVICES or not all(0 <= each < MAX_DEVICES for each in self.devices):
            raise TTNNError(f"device ids run from 0 to {MAX_DEVICES - 1}")
        if len(self.devices) != count:
            raise TTNNError(f"the mesh has {count} places, but {len(self.devices)} device ids")
        if len(set(self.devices)) != count:
            raise TTNNError("a device stands twice in the mesh")

    @staticmethod
    def of(sizes: Mapping[str, int], devices: Iterable[int] | None = None) -> Mesh:
        """`Mesh.of({"x": 2, "y": 4})`. The ids count from 0 unless they are given."""
        shape = tuple(sizes.values())
        ids = range(min(math.prod(shape), MAX_DEVICES)) if devices is None else devices
        return Mesh(tuple(sizes), shape, tuple(ids))

    def split(self, *dims: str | Sequence[str] | None) -> Sharding:
        """For each dimension of a tensor: an axis, several axes, or None if it stays whole."""
        return Sharding(self, tuple((d,) if isinstance(d, str) else tuple(d or ()) for d in dims))

    def whole(self, rank: int) -> Sharding:
        return Sharding(self, ((),) * rank)

    def size(self, axes: Iterable[str | int]) -> int:
        return math.prod([self._sizes[axis] for axis in axes if isinstance(axis, str)])

    def span(self, axes: Axes) -> int:
        """Into how many ranges the axes and their gaps cut a dimension."""
        return math.prod(axis if isinstance(axis, int) else self._sizes[axis] for axis in axes)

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
        order = (*(axis for axis in self.axes if axis not in axes), *axes)
        devices, size = sorted(self.devices, key=lambda d: self.index(d, order)), self.size(axes)
        return tuple(tuple(devices[i : i + size]) for i in range(0, len(devices), size))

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
    and a device holds its piece of every one. Such a split is always even.
    """

    mesh: Mesh
    dims: tuple[Axes, ...]
    partial: Axes = ()  # along these, devices hold terms that are yet to be reduced
    reduction: str = ""  # sum, max or min, if there are such axes

    def local_shape(self, shape: Shape) -> Shape:
        """The same on every device, padding included."""
        pairs = zip(shape, self.dims, strict=True)
        return tuple(ceil_div(size, self.mesh.size(axes)) for size, axes in pairs)

    def slices(self, shape: Shape, device: int) -> tuple[slice, ...] | None:
        """The device's part of the global tensor, or None if the device is outside the mesh.

        The part stands at the start of each local dimension, and padding fills the rest.
        """
        if device not in self.mesh.devices:
            return None
        found = []
        for size, piece, axes in zip(shape, self.local_shape(shape), self.dims, strict=True):
            start = self.mesh.index(device, axes) * piece
            found.append(slice(min(start, size), min(start + piece, size)))
        return tuple(found)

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
