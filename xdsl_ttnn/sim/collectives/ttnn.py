"""TTNN's ops that span the chips of a mesh."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.collective import PointToPoint
from xdsl_ttnn.sim.collectives.exchange import (
    WITHIN_GROUPS,
    Collective,
    Exchange,
    WithinGroup,
    in_groups,
    own_piece,
)
from xdsl_ttnn.sim.kernel import Fault
from xdsl_ttnn.sim.rounding import Array


def _along_cluster_axis(function: WithinGroup, exchange: Exchange) -> Sequence[Array]:
    """With no `cluster_axis`, all devices form one group."""
    attrs, shards = exchange.call.attrs, exchange.inputs[0]
    axis, ids = attrs.get("cluster_axis"), np.arange(len(shards)).reshape(exchange.mesh_shape)
    if axis is not None and not 0 <= axis < ids.ndim:
        raise Fault(f"has cluster_axis {axis}, but the mesh has {ids.ndim} axes")
    groups = ids.reshape(1, -1) if axis is None else np.moveaxis(ids, axis, -1)
    return in_groups(function, exchange, groups.reshape(-1, groups.shape[-1]).tolist())


def _point_to_point(exchange: Exchange) -> Sequence[Array]:
    """Other devices keep what the second operand holds, if there is one."""
    ends, shards = PointToPoint(exchange.call).ends, exchange.inputs[0]
    sender, receiver = (_device(end, exchange.mesh_shape) for end in ends)
    given = exchange.inputs[1:]
    results = list(given[0]) if given else exchange.blank()
    results[receiver] = shards[sender]
    return results


def _device(coordinates: Shape, mesh_shape: Shape) -> int:
    inside = all(0 <= at < size for at, size in zip(coordinates, mesh_shape, strict=False))
    if len(coordinates) != len(mesh_shape) or not inside:
        raise Fault(f"names the device {coordinates}, outside the mesh of shape {mesh_shape}")
    return int(np.ravel_multi_index(coordinates, mesh_shape))


def _mesh_shard(exchange: Exchange) -> Sequence[Array]:
    """A whole tensor stands on every device. `shard_dims` names a dimension for each mesh axis."""
    attrs, shards = exchange.call.attrs, exchange.inputs[0]
    if attrs["shard_type"] == "replicate":
        return [shards[0]] * len(shards)
    if exchange.call.operands[0].shape == exchange.call.results[0].shape:
        return shards
    axes = list(zip(attrs["shard_dims"], exchange.mesh_shape, strict=True))
    if attrs["shard_direction"] == "full_to_shard":
        pieces = [shards[0]]
        for dim, count in axes:
            parts = (np.split(p, count, dim) if dim >= 0 else [p] * count for p in pieces)
            pieces = [piece for part in parts for piece in part]
        return pieces
    pieces = list(shards)
    for dim, count in reversed(axes):
        groups = (pieces[first : first + count] for first in range(0, len(pieces), count))
        pieces = [np.concatenate(group, dim) if dim >= 0 else group[0] for group in groups]
    return pieces * math.prod(exchange.mesh_shape)


def mesh_shard_inverse(exchange: Exchange) -> Exchange | None:
    """An identity `mesh_shard` only changes the type, so updates reach its operand by this."""
    call = exchange.call
    if call.attrs.get("shard_type") != "identity":
        return None
    splits = call.attrs["shard_direction"] == "full_to_shard"
    attrs = call.attrs.with_fields(shard_direction="shard_to_full" if splits else "full_to_shard")
    return Exchange(Call(call.kind, attrs, call.results, call.operands), (), exchange.mesh_shape)


COLLECTIVES = {
    **{kind: Collective(partial(_along_cluster_axis, f)) for kind, f in WITHIN_GROUPS.items()},
    "mesh_partition": Collective(partial(_along_cluster_axis, own_piece)),
    "point_to_point": Collective(_point_to_point),
    "mesh_shard": Collective(_mesh_shard),
}
