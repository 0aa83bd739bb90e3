"""The array of all devices: how it follows from the meshes, and how a module states it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.dialects.plain import device_of, device_op, get_device_op, mesh_shape_of, system_desc
from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.dialects.ttcore.system import Mesh as NamedShape
from xdsl_ttnn.dialects.ttcore.system import MeshesAttr
from xdsl_ttnn.dialects.ttnn import GetDeviceOp
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.sharding import Mesh
from xdsl_ttnn.rewrite.scope import Scope


def machine_for(meshes: Sequence[Mesh], scope: Scope) -> Shape:
    """The device's own shape if that has room, else that of a mesh of all devices, else a row."""
    count = 1 + max(device for mesh in meshes for device in mesh.devices)
    if math.prod(stated := mesh_shape_of(scope.module)) >= count:
        return stated
    shapes = [mesh.shape for mesh in meshes if len(mesh.devices) == count]
    shape = max(shapes, key=lambda sizes: sum(size > 1 for size in sizes), default=(count,))
    if len(shape) > 2:
        shape = tuple(size for size in shape if size > 1)
    return (1,) * (2 - len(shape)) + shape


def grid_of(machine: Shape) -> Shape:
    """A TTNN device has two axes, so it lists a machine with more as one row."""
    return machine if len(machine) == 2 else (1, math.prod(machine))


def state_grid(scope: Scope, grid: Shape) -> None:
    """Brings the device, the system description and each `get_device` up to the grid."""
    holder, count = cast(ModuleOp, scope.functions[0].parent_op()), math.prod(grid)
    if (device := device_of(scope.module)) is None:
        new = device_op(scope.chip, grid, scope.syntax)
        Rewriter.insert_op(new, InsertPoint.at_start(holder.body.block))
    elif mesh_shape_of(scope.module) != grid:
        old = device.device_attr
        fields = {key: value for key, value in old.data.fields if key != "meshTopology"}
        fields |= {"meshShape": format_dimensions(grid), "chipIds": str(list(range(count)))}
        stated = old.data._replace(mesh_shape=grid, fields=tuple(fields.items()))
        device.device_attr = type(old)(stated)
    for op in scope.module.walk():
        if isinstance(op, GetDeviceOp):
            op.properties |= get_device_op(grid).properties
        for key, attribute in op.attributes.items() if isinstance(op, ModuleOp) else ():
            if isinstance(attribute, MeshesAttr):
                op.attributes[key] = MeshesAttr((NamedShape("mesh", grid),))
            elif isinstance(attribute, ttcore.SystemDescBase) and len(attribute.data.chips) < count:
                links = system_desc(scope.chip, grid, scope.syntax).data.links
                chips = attribute.data.chips[:1] * count
                op.attributes[key] = type(attribute)(
                    attribute.data._replace(chips=chips, links=links)
                )
