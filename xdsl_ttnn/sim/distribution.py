"""Global tensors to the devices of a mesh, and back."""

from __future__ import annotations

from itertools import accumulate, product

import numpy as np

from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.sim.kernel import Fault, Shards
from xdsl_ttnn.sim.rounding import Array, meaningless, rounded

Region = tuple[slice, ...]
Spans = tuple[tuple[tuple[int, int], ...], ...]  # for each dimension, starts and lengths


def split(values: Array, part: Part, dtype: str, devices: int) -> Shards:
    """Padding, and a device outside the tensor's mesh, get meaningless values."""
    pieces: dict[Spans | None, Array] = {}
    held = [part.sharding.spans(part.shape, device) for device in range(devices)]
    for spans in dict.fromkeys(held):
        piece = meaningless(part.sharding.local_shape(part.shape), dtype)
        for place, filled in regions(spans):
            piece[filled] = values[place]
        pieces[spans] = rounded(piece, dtype)
    return tuple(pieces[spans] for spans in held)


def assembled(shards: Shards, part: Part | None) -> Array:
    """With no record, devices that disagree are stacked along a new first dimension."""
    if part is None:
        return shards[0] if all(_same(shards[0], s) for s in shards) else np.stack(shards)
    whole, first = np.empty(part.shape, shards[0].dtype), dict[str, int]()
    for device in part.sharding.mesh.devices:
        for place, filled in regions(part.sharding.spans(part.shape, device)):
            piece, twin = shards[device][filled], first.setdefault(str(place), device)
            if twin != device and not _same(whole[place], piece):
                message = f"differs between the devices {twin} and {device}"
                raise Fault(f"{message}, which must hold copies")
            whole[place] = piece
    return whole


def regions(spans: Spans | None) -> list[tuple[Region, Region]]:
    """Each block that a device holds: its place in the whole tensor, and in the device's piece."""
    if spans is None:
        return []
    sides = []
    for ranges in spans:
        ends = zip(ranges, accumulate(length for _, length in ranges), strict=True)
        sides.append([(slice(at, at + n), slice(end - n, end)) for (at, n), end in ends])
    return [(tuple(a for a, _ in pick), tuple(b for _, b in pick)) for pick in product(*sides)]


def _same(a: Array, b: Array) -> bool:
    return a is b or np.array_equal(a, b, equal_nan=True)
