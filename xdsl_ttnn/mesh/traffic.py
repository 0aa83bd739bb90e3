"""The collectives of a per-device program, with their groups and bytes."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.dialects.plain import mesh_shape_of
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Origin, Program
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, Shape
from xdsl_ttnn.mesh.model.machine import grid_of
from xdsl_ttnn.mesh.model.sharding import Groups
from xdsl_ttnn.mesh.program.lowering import cluster_groups
from xdsl_ttnn.mesh.resharding.reshard import passed_on
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.collectives import farthest_hops
from xdsl_ttnn.ops.collective import PointToPoint
from xdsl_ttnn.rewrite.scope import Scope

_ALONG_AN_AXIS = ("all_gather", "all_reduce", "reduce_scatter", "all_to_all")
_ROOTED = ("gather", "scatter", "reduce", "broadcast")


class Collective(NamedTuple):
    op: str
    groups: Groups  # of a send, each sender with its receiver
    bytes: int  # that cross a link, over all devices, without tile padding
    estimated_us: float
    origin: Origin | None = None


def collectives(program: Program, scope: Scope, costs: CostModel) -> list[Collective]:
    grid = grid_of(mesh_shape_of(scope.module))
    found = ((collective(step.call, grid, costs, scope.chip), step) for step in program.steps)
    return [each._replace(origin=step.origin) for each, step in found if each]


def collective(call: Call, grid: Shape, costs: CostModel, chip: Chip) -> Collective | None:
    """None if the call sends nothing."""
    kind = call.kind.removeprefix("ttmesh.")
    if not (groups := _groups(call, kind, grid)):
        return None
    tensor = call.results[0] if kind == "scatter" else call.operands[0]
    size = math.prod(tensor.shape) * tensor.tile_bytes // (TILE * TILE)
    if kind in _ALONG_AN_AXIS:
        total = len(groups) * passed_on(kind, size, len(groups[0]))
        farthest = _hops(min(groups[0]), max(groups[0]), grid)
        hops = farthest_hops(farthest + 1, call.attrs.get("topology") == "ring")
        time = costs.collective_us(kind, tensor.bytes, len(groups[0]), chip, hops)
    else:
        roots = call.attrs.get("roots", [group[0] for group in groups])
        ends = ((root, d) for g, root in zip(groups, roots, strict=True) for d in g if d != root)
        routes = [_hops(start, end, grid) for start, end in ends]
        total = len(routes) * size
        time = math.fsum(
            costs.collective_us("point_to_point", tensor.bytes, 2, chip, n) for n in routes
        )
    return Collective(call.kind if "." in call.kind else f"ttnn.{call.kind}", groups, total, time)


def _hops(start: int, end: int, grid: Shape) -> int:
    return sum(
        abs(a - b) for a, b in zip(divmod(start, grid[1]), divmod(end, grid[1]), strict=True)
    )


def _groups(call: Call, kind: str, grid: Shape) -> Groups:
    attrs = call.attrs
    if call.kind == "ttmesh.send":
        return tuple((start, end) for start, _, end in attrs["routes"] if start != end)
    if call.kind != kind:
        return attrs["groups"] if kind in (*_ALONG_AN_AXIS, *_ROOTED) else ()
    if kind == "point_to_point":
        return (tuple(row * grid[1] + column for row, column in PointToPoint(call).ends),)
    if kind in _ALONG_AN_AXIS:
        axis = attrs.get("cluster_axis")
        return cluster_groups(grid, (axis,) if axis in (0, 1) else (0, 1))
    return ()
