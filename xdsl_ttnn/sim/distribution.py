"""Global tensors to the devices of a mesh, and back."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.sim.kernel import Fault, Shards
from xdsl_ttnn.sim.rounding import Array, meaningless, rounded


def split(values: Array, part: Part, dtype: str, devices: int) -> Shards:
    """Padding, and a device outside the tensor's mesh, get meaningless values."""
    pieces: dict[str, Array] = {}
    regions = [part.sharding.slices(part.shape, device) for device in range(devices)]
    for key, region in {str(region): region for region in regions}.items():
        piece = meaningless(part.sharding.local_shape(part.shape), dtype)
        if region is not None:
            piece[_unpadded(region)] = values[region]
        pieces[key] = rounded(piece, dtype)
    return tuple(pieces[str(region)] for region in regions)


def assembled(shards: Shards, part: Part | None) -> Array:
    """With no record, devices that disagree are stacked along a new first dimension."""
    if part is None:
        return shards[0] if all(_same(shards[0], s) for s in shards) else np.stack(shards)
    whole, first = np.empty(part.shape, shards[0].dtype), dict[str, int]()
    for device in part.sharding.mesh.devices:
        region = part.sharding.slices(part.shape, device) or ()
        piece, twin = shards[device][_unpadded(region)], first.setdefault(str(region), device)
        if twin != device and not _same(whole[region], piece):
            raise Fault(f"differs between the devices {twin} and {device}, which must hold copies")
        whole[region] = piece
    return whole


def _unpadded(region: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(span.stop - span.start) for span in region)


def _same(a: Array, b: Array) -> bool:
    return a is b or np.array_equal(a, b, equal_nan=True)
