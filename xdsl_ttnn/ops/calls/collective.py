"""Ops that span the chips of a mesh."""

from __future__ import annotations

from xdsl_ttnn.ops import Spec
from xdsl_ttnn.ops.calls.code import Expression, Unwritable, choice, invoke, members
from xdsl_ttnn.ops.calls.site import DEVICE, Keywords, Site, Writer, plain
from xdsl_ttnn.ops.collective import PointToPoint

_TOPOLOGIES = members("ttnn.Topology", "Ring Linear Mesh Torus")


def _route(s: Site[Spec]) -> Keywords:
    topology = s.get("topology")
    options = {"topology": topology and choice(_TOPOLOGIES, topology, "topology")}
    return s.pick("cluster_axis", "num_links") | options | s.destination


def _require_sum(s: Site[Spec]) -> None:
    if s["reduce_type"] != "sum":
        raise Unwritable("the ttnn library's collectives reduce only by summing")


def _all_reduce(s: Site[Spec]) -> Expression:
    _require_sum(s)
    return invoke("ttnn.all_reduce", s.input, **_route(s))


def _reduce_scatter(s: Site[Spec]) -> Expression:
    _require_sum(s)
    return invoke("ttnn.reduce_scatter", s.input, s["scatter_dim"], **_route(s), **s.compute())


def _all_to_all(s: Site[Spec]) -> Expression:
    """The library names the dimensions along which its input and its output lie split."""
    s.ignore("split_count")
    dims = s.pick(in_dim="concat_dim", out_dim="split_dim")
    return invoke("ttnn.experimental.all_to_all_async_generic", s.input, **dims, **_route(s))


def _point_to_point(s: Site[PointToPoint]) -> Expression:
    coordinates = (invoke("ttnn.MeshCoordinate", *end) for end in s.op.ends)
    return invoke("ttnn.point_to_point", s.input, *coordinates, **s.tensors(output_tensor="output"))


def _mesh_shard(s: Site[Spec]) -> Expression:
    """An identity only changes the type: the tensor lies split already, and stays so."""
    s.ignore("shard_shape", "shard_dims", "shard_direction")
    if s["shard_type"] == "identity":
        return invoke("alias", s.input)
    dims = (-1, -1) if s["shard_type"] == "replicate" else s["shard_dims"]
    function = "split_over_mesh" if s["shard_direction"] == "full_to_shard" else "join_from_mesh"
    return invoke(function, DEVICE, s.input, dims, s.dtype, s.layout, **s.destination)


def _dispatch(s: Site[Spec]) -> Expression:
    s.ignore("num_devices")
    return invoke("ttnn.all_to_all_dispatch", *s.operands, **_route(s))


def _combine(s: Site[Spec]) -> Expression:
    s.ignore("num_devices", "num_experts_per_tok")
    return invoke("ttnn.all_to_all_combine", *s.operands, **s.pick("output_shard_dim"), **_route(s))


WRITERS: dict[str, Writer] = {
    "all_gather": lambda s: invoke("ttnn.all_gather", s.input, s["all_gather_dim"], **_route(s)),
    "all_reduce": _all_reduce,
    "all_to_all": _all_to_all,
    "all_to_all_combine": _combine,
    "all_to_all_dispatch": _dispatch,
    "mesh_partition": plain("mesh_partition", "dim", cluster_axis="cluster_axis"),
    "mesh_shard": _mesh_shard,
    "moe_expert_token_remap": plain("moe_expert_token_remap", reduction_size="reduction_size"),
    "point_to_point": _point_to_point,
    "reduce_scatter": _reduce_scatter,
}
