"""Writes each mesh-level op in tt-mlir's own ops.

TTNN gathers, sums and slices along a whole row or column of a 2-D machine. Everything else is
composed of those and local ops, or of `point_to_point`, which delivers no byte too many but takes
a launch for each pair of devices.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE, Shape
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.model.sharding import Groups, Mesh
from xdsl_ttnn.mesh.resharding.exchange import Route
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized

_COMBINE = {"sum": "add", "max": "maximum", "min": "minimum"}
_AXES = ("rows", "columns")
_MOST_SENDERS = 8  # in a larger all-to-all, the sends would swamp the program


@cache
def cluster_groups(machine: Shape, cluster_axes: Shape) -> Groups:
    mesh = Mesh.of(dict(zip(_AXES, machine, strict=True)))
    return mesh.groups(tuple(_AXES[axis] for axis in cluster_axes))


class Lowering:
    """Each public method is named after the op that it lowers, and returns a new tensor.

    With `fewest_bytes`, sends are preferred to a gather of more than a device needs.
    """

    def __init__(self, local: Local, machine: Shape, fewest_bytes: bool = False) -> None:
        self._local, self._machine, self._fewest_bytes = local, machine, fewest_bytes

    def lower(self, call: Call, operands: Sequence[Handle]) -> Handle:
        if call.kind == "ttmesh.send":
            return self.send(operands, [Route(*route) for route in call.attrs["routes"]])
        result: Handle = getattr(self, call.kind.removeprefix("ttmesh."))(*operands, **call.attrs)
        return result

    def all_gather(self, x: Handle, groups: Groups, dim: int) -> Handle:
        local = self._local
        if (axes := self._cluster_axes(groups)) is None:
            return self._by_gather(
                x, groups, lambda parts: local.concat(parts, dim)
            ) or local.concat(self._collect([x], groups, groups), dim)
        if len(x.shape) == 1:  # the library gathers no vector
            row = self.all_gather(local.reshape(x, (1, *x.shape)), groups, 1)
            return local.reshape(row, row.shape[1:])
        for axis in reversed(axes):
            shape = resized(x.shape, dim, x.shape[dim] * self._machine[axis])
            x = self._local.op("all_gather", x, result=shape, all_gather_dim=dim, cluster_axis=axis)
        return x

    def all_reduce(self, x: Handle, groups: Groups, reduce_type: str) -> Handle:
        axes = self._cluster_axes(groups, ordered=False)
        if axes is not None and reduce_type == "sum":
            return self._sum_along(x, axes)
        if axes is not None and len(groups[0]) == 2 and len(x.shape) > 1:
            # Between two devices a gather moves no more, and takes one launch.
            both = self.all_gather(x, cluster_groups(self._machine, axes), 0)
            return self._combine(self._pieces(both, 0, 2), reduce_type)
        if total := self._by_gather(x, groups, lambda terms: self._combine(terms, reduce_type)):
            return total
        roots = tuple(group[0] for group in groups)
        return self.broadcast(self.reduce(x, groups, roots, reduce_type), groups, roots)

    def reduce_scatter(self, x: Handle, groups: Groups, dim: int, reduce_type: str) -> Handle:
        if (axes := self._cluster_axes(groups)) is None or reduce_type != "sum":
            pieces = self._pieces(x, dim, len(groups[0]))
            return self._combine(self._collect(pieces, groups, groups), reduce_type)
        return self._split("reduce_scatter", x, axes, dim, scatter_dim=dim, reduce_type="sum")

    def all_to_all(self, x: Handle, groups: Groups, split_dim: int, concat_dim: int) -> Handle:
        if len(groups[0]) > _MOST_SENDERS or not self._fewest_bytes:
            return self.slice(self.all_gather(x, groups, concat_dim), groups, split_dim)
        pieces = self._pieces(x, split_dim, len(groups[0]))
        return self._local.concat(self._collect(pieces, groups, groups), concat_dim)

    def slice(self, x: Handle, groups: Groups, dim: int) -> Handle:
        local, count = self._local, len(groups[0])
        if (axes := self._cluster_axes(groups)) is None:
            places = {device: i for group in groups for i, device in enumerate(group)}
            pieces = self._pieces(x, dim, count)
            routes = [Route(device, place, device) for device, place in places.items()]
            return self._selected(pieces, places) or self.send(pieces, routes)
        inside_tiles = dim >= len(x.shape) - 2 and (x.shape[dim] // count) % TILE
        if not (x.tensor.tiled and inside_tiles):
            return self._split("mesh_partition", x, axes, dim, dim=dim)
        dtype = x.tensor.dtype
        x = local.cast(x, "bf16" if dtype in BLOCK_FLOAT_TILE_BYTES else dtype)
        x = self._split("mesh_partition", local.to_layout(x, False), axes, dim, dim=dim)
        return local.cast(local.to_layout(x, True), dtype)

    def gather(self, x: Handle, groups: Groups, roots: Shape, dim: int) -> Handle:
        return self._local.concat(self._collect([x], groups, tuple(zip(roots))), dim)

    def reduce(self, x: Handle, groups: Groups, roots: Shape, reduce_type: str) -> Handle:
        return self._combine(self._collect([x], groups, tuple(zip(roots))), reduce_type)

    def scatter(self, x: Handle, groups: Groups, roots: Shape, dim: int) -> Handle:
        return self._collect(self._pieces(x, dim, len(groups[0])), tuple(zip(roots)), groups)[0]

    def broadcast(self, x: Handle, groups: Groups, roots: Shape) -> Handle:
        return self._collect([x], tuple(zip(roots)), groups)[0]

    def send(self, pieces: Sequence[Handle], routes: Sequence[Route]) -> Handle:
        """The fabric routes within a row or a column only, so a diagonal send turns a corner."""
        result = self._own_pieces(pieces, [r for r in routes if r.sender == r.receiver])
        diagonal = [r for r in routes if set(self._corners(r)).isdisjoint((r.sender, r.receiver))]
        straight = [r for r in routes if r.sender != r.receiver and r not in diagonal]
        for sender, piece, receiver in straight:
            result = self._point_to_point(pieces[piece], result, sender, receiver)
        relays: dict[Route, Handle] = {}  # what has reached a corner serves every send through it
        wanted = Counter(leg for route in diagonal for leg in self._first_legs(route))
        if result and (arrived := wanted.keys() & straight):
            relays = dict.fromkeys(arrived, self._local.op("assign", result))
        for route in diagonal:
            leg = max(self._first_legs(route), key=lambda each: (each in relays, wanted[each]))
            if leg not in relays:
                relays[leg] = self._point_to_point(
                    pieces[leg.piece], None, leg.sender, leg.receiver
                )
            result = self._point_to_point(relays[leg], result, leg.receiver, route.receiver)
        assert result is not None, "a send has routes"
        return result

    def _by_gather(
        self, x: Handle, groups: Groups, join: Callable[[list[Handle]], Handle]
    ) -> Handle | None:
        """Gathers whole rows or columns, and each device keeps what its own group joins to.

        None unless every row, or every column, is grouped alike.
        """
        for axis in () if self._fewest_bytes else (0, 1):
            lines = cluster_groups(self._machine, (axis,))
            places = {device: i for line in lines for i, device in enumerate(line)}
            numbers = {device: n for n, line in enumerate(lines) for device in line}
            patterns = list(dict.fromkeys(tuple(places[d] for d in group) for group in groups))
            in_lines = all(len({numbers[device] for device in group}) == 1 for group in groups)
            if in_lines and sum(map(len, patterns)) == len(lines[0]) == len(set().union(*patterns)):
                every = self._pieces(
                    self.all_gather(self._stackable(x), lines, 0), 0, len(lines[0])
                )
                parts = [self._local.reshape(part, x.shape) for part in every]
                joined = [join([parts[place] for place in pattern]) for pattern in patterns]
                own = {place: n for n, pattern in enumerate(patterns) for place in pattern}
                return self._selected(joined, {d: own[place] for d, place in places.items()})
        return None

    def _selected(self, options: Sequence[Handle], chosen: Mapping[int, int]) -> Handle | None:
        """The option that each device chooses, if that depends only on its row or its column."""
        if len(options) == 1:
            return options[0]
        for axis in (0, 1):
            picks = {(divmod(d, self._machine[1])[axis], pick) for d, pick in chosen.items()}
            if len(by_place := dict(picks)) == len(picks):
                stack = [self._stackable(option) for option in options]
                row = [stack[by_place.get(place, 0)] for place in range(self._machine[axis])]
                own = self._split("mesh_partition", self._local.concat(row, 0), (axis,), 0, dim=0)
                return self._local.reshape(own, options[0].shape)
        return None

    def _stackable(self, x: Handle) -> Handle:
        """A view whose first dimension lies outside the tiles."""
        return self._local.reshape(x, (1,) * (3 - len(x.shape)) + x.shape)

    def _corners(self, route: Route) -> tuple[int, int]:
        columns = self._machine[1]
        across = route.receiver % columns - route.sender % columns
        return route.sender + across, route.receiver - across

    def _first_legs(self, route: Route) -> list[Route]:
        return [route._replace(receiver=corner) for corner in self._corners(route)]

    def _point_to_point(self, x: Handle, into: Handle | None, sender: int, receiver: int) -> Handle:
        start, end = (divmod(device, self._machine[1]) for device in (sender, receiver))
        return self._local.op("point_to_point", x, into, sender_coord=start, receiver_coord=end)

    def _own_pieces(self, pieces: Sequence[Handle], routes: Sequence[Route]) -> Handle | None:
        """A device cannot send to itself, so each selects its piece by its id."""
        if not routes:
            return None
        local, first = self._local, pieces[routes[0].piece]
        others = [route for route in routes if route.piece != routes[0].piece]
        if not others:
            return local.op("assign", first)
        own, result = self._device_id(len(first.shape)), local.to_layout(first, True)
        for route in others:
            here = local.op("eq", own, local.scalar(float(route.receiver), own))
            piece = local.to_layout(pieces[route.piece], True)
            result = local.op("where", local.cast(here, first.dtype), piece, result)
        return local.to_layout(result, first.tensor.tiled)

    def _device_id(self, rank: int) -> Handle:
        count = math.prod(self._machine)
        ids = self._local.positions((count, *(1,) * (rank - 1)), count)
        return self._local.to_layout(self.slice(ids, (tuple(range(count)),), 0), True)

    def _collect(
        self, pieces: Sequence[Handle], senders: Groups, receivers: Groups
    ) -> list[Handle]:
        """What each sender of a group sent: piece i to receiver i, or the only piece to all."""
        return [
            self.send(
                pieces,
                [
                    Route(group[turn], index % len(pieces), receiver)
                    for group, served in zip(senders, receivers, strict=True)
                    for index, receiver in enumerate(served)
                ],
            )
            for turn in range(len(senders[0]))
        ]

    def _pieces(self, x: Handle, dim: int, count: int) -> list[Handle]:
        shape, start = resized(x.shape, dim, x.shape[dim] // count), (0,) * len(x.shape)
        return [
            self._local.slice(x, resized(start, dim, i * shape[dim]), shape) for i in range(count)
        ]

    def _combine(self, terms: Iterable[Handle], how: str) -> Handle:
        local, terms = self._local, list(terms)
        tiles = (local.to_layout(term, True) for term in terms)
        total = reduce(lambda a, b: local.op(_COMBINE[how], a, b), tiles)
        return local.to_layout(total, terms[0].tensor.tiled)

    def _sum_along(self, x: Handle, axes: Shape) -> Handle:
        """Over both axes, the second sums only what the first has scattered, if that divides."""
        first, *rest = axes
        dims = [dim for dim, size in enumerate(x.shape) if size % self._machine[first] == 0]
        if rest and dims:
            groups = cluster_groups(self._machine, (first,))
            part = self.reduce_scatter(x, groups, dims[0], "sum")
            return self.all_gather(self._sum_along(part, tuple(rest)), groups, dims[0])
        for axis in axes:
            x = self._local.op("all_reduce", x, cluster_axis=axis, reduce_type="sum")
        return x

    def _split(self, kind: str, x: Handle, axes: Shape, along: int, /, **attrs: Any) -> Handle:
        for axis in axes:
            shape = resized(x.shape, along, x.shape[along] // self._machine[axis])
            x = self._local.op(kind, x, result=shape, cluster_axis=axis, **attrs)
        return x

    def _cluster_axes(self, groups: Groups, ordered: bool = True) -> Shape | None:
        """The machine's axes that the groups run along, the major one first."""
        wanted = {group if ordered else tuple(sorted(group)) for group in groups}
        options = ((0,), (1,), (0, 1), (1, 0))
        return next((o for o in options if wanted <= set(cluster_groups(self._machine, o))), None)
