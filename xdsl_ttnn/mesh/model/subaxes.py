"""Sub-axes: factors of a mesh axis, so that it can split two dimensions or hold copies in part.

As in Shardy, `y:(1)4` and `y:(4)2` are the major 4 and the minor 2 of an axis y of 8. A mesh with
sub-axes is an ordinary mesh of the same devices, so nothing else needs to know of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.dialects.ttmesh import SUB_AXIS
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.mesh.model.sharding import Axes, Axis, Mesh, Sharding

Cuts = Mapping[str, Iterable[int]]  # for each axis, the products of its major factors


class _Stretch(NamedTuple):
    """The factor of an axis that lies between two cuts."""

    axis: str
    start: int
    end: int

    def meets(self, other: _Stretch) -> bool:
        return (self.axis, self.end) == (other.axis, other.start) and self.start < self.end


@remembered
def whole_axes(mesh: Mesh) -> Mesh:
    """The mesh with its sub-axes joined again."""
    stretches = (_stretch(mesh, name) for name in mesh.axes)
    return Mesh.of({each.axis: each.end for each in stretches}, mesh.devices)


@remembered
def axis_groups(mesh: Mesh) -> list[tuple[str, ...]]:
    """For each whole axis of more than one device, its sub-axes or else itself."""
    groups: dict[str, list[str]] = {}
    for name in mesh.axes:
        if mesh.size([name]) > 1:
            groups.setdefault(_stretch(mesh, name).axis, []).append(name)
    return list(map(tuple, groups.values()))


def cuts_of(mesh: Mesh) -> dict[str, set[int]]:
    return _cuts(_stretch(mesh, name) for name in mesh.axes)


def divided(mesh: Mesh, cuts: Cuts) -> Mesh:
    """The mesh with its axes cut at those places too."""
    sizes: dict[str, int] = {}
    for axis, own in cuts_of(mesh).items():
        places = sorted({*own, *cuts.get(axis, ())})
        if places[-1] != max(own) or any(end % start for start, end in pairwise(places)):
            raise TTNNError(f'the sub-axes of "{axis}" do not divide its {max(own)} devices alike')
        parts = {f"{axis}:({start}){end // start}": end // start for start, end in pairwise(places)}
        sizes |= parts if len(parts) > 1 else {axis: places[-1]}
    return Mesh.of(sizes, mesh.devices)


def on_mesh(sharding: Sharding, mesh: Mesh) -> Sharding:
    """The same split in the axes of a mesh that is cut wherever the split needs it."""
    stretches = {name: _stretch(mesh, name) for name in mesh.axes}

    def within(wanted: _Stretch) -> list[Axis]:
        alike = ((name, each) for name, each in stretches.items() if each.axis == wanted.axis)
        return [
            name for name, each in alike if wanted.start <= each.start <= each.end <= wanted.end
        ]

    def respelled(axes: Axes) -> Axes:
        items = _joined(sharding.mesh, axes)
        return tuple(a for i in items for a in (within(i) if isinstance(i, _Stretch) else [i]))

    dims = tuple(map(respelled, sharding.dims))
    return Sharding(mesh, dims, respelled(sharding.partial), sharding.reduction)


@remembered
def simplest(sharding: Sharding) -> Sharding:
    """The same split with as few sub-axes as it needs. Its mesh may lack those that it names."""
    items = (
        item for axes in (*sharding.dims, sharding.partial) for item in _joined(sharding.mesh, axes)
    )
    cuts = _cuts(item for item in items if isinstance(item, _Stretch))
    return on_mesh(sharding, divided(whole_axes(sharding.mesh), cuts))


def _stretch(mesh: Mesh, name: str) -> _Stretch:
    match = SUB_AXIS.fullmatch(name)
    if not any(axis == name or (match and _base(axis) == match[1]) for axis in mesh.axes):
        known = ", ".join(f'"{axis}"' for axis in mesh.axes)
        raise TTNNError(f'the mesh has no axis "{name}": its axes are {known}')
    if match is None:
        return _Stretch(name, 1, mesh.size([name]))
    return _Stretch(match[1], int(match[2]), int(match[2]) * int(match[3]))


def _base(name: str) -> str:
    return match[1] if (match := SUB_AXIS.fullmatch(name)) else name


def _joined(mesh: Mesh, axes: Axes) -> list[_Stretch | Axis]:
    """The axes as stretches, with neighbours of one axis joined."""
    found: list[_Stretch | Axis] = []
    for axis in axes:
        item = _stretch(mesh, axis) if isinstance(axis, str) else axis
        last = found[-1] if found else None
        if isinstance(last, _Stretch) and isinstance(item, _Stretch) and last.meets(item):
            found[-1] = last._replace(end=item.end)
        else:
            found.append(item)
    return found


def _cuts(stretches: Iterable[_Stretch]) -> dict[str, set[int]]:
    cuts: dict[str, set[int]] = {}
    for axis, start, end in stretches:
        cuts.setdefault(axis, set()).update((start, end))
    return cuts
