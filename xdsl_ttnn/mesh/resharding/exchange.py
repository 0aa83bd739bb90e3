"""Any change of sharding as direct sends, in which a device gets only the blocks that it lacks."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import product, zip_longest
from typing import NamedTuple

from xdsl_ttnn.hardware.tensor import Shape, round_up
from xdsl_ttnn.mesh.model.sharding import Groups, Sharding


class Route(NamedTuple):
    sender: int
    piece: int  # which of the sender's blocks
    receiver: int


def counts(sharding: Sharding) -> Shape:
    """Into how many pieces each dimension is split."""
    return tuple(map(sharding.mesh.size, sharding.dims))


def common_extent(shape: Shape, source: Sharding, target: Sharding) -> Shape | None:
    """The global shape with padding, unless the two pad a dimension differently."""
    extent: list[int] = []
    for size, *pieces in zip(shape, counts(source), counts(target), strict=True):
        padded = {round_up(size, count) for count in pieces if count > 1} or {size}
        if len(padded) > 1:
            return None
        extent += padded
    return tuple(extent)


class Exchange:
    """Cuts the tensor into the largest equal blocks that neither sharding divides.

    If the source has terms to reduce, one root in each group gets their total and sends it on.
    """

    def __init__(self, source: Sharding, target: Sharding, shape: Shape) -> None:
        extent = common_extent(shape, source, target)
        assert extent is not None, "the search offers no other exchange"
        self.source, self.target = source, target
        grid = tuple(map(math.lcm, counts(source), counts(target)))
        self.block = _divided(extent, grid)
        self.pieces = _divided(grid, counts(source))  # blocks on a device, before
        self.slots = _divided(grid, counts(target))  # and after

    @cached_property
    def routes(self) -> list[list[Route]]:
        """For each slot, in row-major order."""
        holders: dict[Shape, list[int]] = {}
        for device in self._roots:
            holders.setdefault(_places(self.source)[device], []).append(device)
        numbers = {piece: number for number, piece in enumerate(cells(self.pieces))}
        load: Counter[int] = Counter()
        found = []
        for slot in cells(self.slots):
            routes = []
            for receiver, place in _places(self.target).items():
                block = [p * n + s for p, n, s in zip(place, self.slots, slot, strict=True)]
                piece = tuple(b % n for b, n in zip(block, self.pieces, strict=True))
                sender = self._nearest(holders[_divided(block, self.pieces)], receiver, load)
                load[sender] += 1
                routes.append(Route(sender, numbers[piece], receiver))
            found.append(routes)
        return found

    def reductions(self) -> tuple[Groups, tuple[int, ...]]:
        """The groups whose total somebody needs, and their roots."""
        senders = sorted({route.sender for routes in self.routes for route in routes})
        return tuple(self._roots[root] for root in senders), tuple(senders)

    def elements(self) -> int:
        """How many cross a link, over all devices."""
        held, kept = _places(self.source), 0
        for device, place in _places(self.target).items():
            if device in self._roots:
                sides = zip(held[device], self.pieces, place, self.slots, strict=True)
                kept += math.prod(
                    max(0, min(a * m + m, b * n + n) - max(a * m, b * n)) for a, m, b, n in sides
                )
        blocks = len(self.target.mesh.devices) * math.prod(self.slots) - kept
        if self.source.partial:
            blocks += sum(len(group) - 1 for group in self.reductions()[0]) * math.prod(self.pieces)
        return blocks * math.prod(self.block)

    @cached_property
    def _roots(self) -> dict[int, tuple[int, ...]]:
        mesh, wanted = self.source.mesh, self.target.mesh.devices
        if not self.source.partial:
            return {device: (device,) for device in mesh.devices}
        groups = mesh.groups(self.source.partial)
        return {next((d for d in group if d in wanted), group[0]): group for group in groups}

    def _nearest(self, holders: Sequence[int], receiver: int, load: Counter[int]) -> int:
        """The holder that differs from the receiver along the fewest axes."""
        mesh = self.source.mesh
        there = (mesh if receiver in mesh.devices else self.target.mesh).coordinates(receiver)

        def distance(holder: int) -> tuple[int, int]:
            pairs = zip_longest(mesh.coordinates(holder), there)
            return sum(a != b for a, b in pairs), load[holder]

        return min(holders, key=distance)


def cells(grid: Shape) -> list[Shape]:
    return list(product(*map(range, grid)))


def _divided(sizes: Sequence[int], divisors: Shape) -> Shape:
    return tuple(size // divisor for size, divisor in zip(sizes, divisors, strict=True))


@lru_cache(maxsize=1 << 12)
def _places(sharding: Sharding) -> dict[int, Shape]:
    mesh = sharding.mesh
    return {d: tuple(mesh.index(d, axes) for axes in sharding.dims) for d in mesh.devices}
