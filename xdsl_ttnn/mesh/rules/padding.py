"""Keeps the padding of an uneven split out of reductions."""

from __future__ import annotations

import math
from collections.abc import Collection

from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.model.sharding import Axes, Mesh
from xdsl_ttnn.mesh.rules.rule import Site
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized

# An attribute holds 32 signed bits, which an unsigned tensor reads as they are.
_INTEGER_RANGES = {"si32": (-(2**31), 2**31 - 1), "u32": (0, -1), "u16": (0, 65535), "u8": (0, 255)}


def neutral(reduction: str, dtype: str) -> float:
    lowest, highest = _INTEGER_RANGES.get(dtype, (-math.inf, math.inf))
    return {"max": lowest, "min": highest}.get(reduction, 0 if dtype in _INTEGER_RANGES else 0.0)


def masked(site: Site, x: Handle, operand: int, factors: Collection[str], reduction: str) -> Handle:
    """`x` is split as the operand is. Its padding along the factors becomes neutral."""
    local, mesh, tiled = site.local, site.split.mesh, x.tensor.tiled
    sizes = site.call.operands[operand].shape
    for dim, held in enumerate(site.rule.operands[operand]):
        axes = site.split.axes(factor for factor in held if factor in factors)
        if sizes[dim] % mesh.size(axes):
            x = local.to_layout(x, True)
            index = global_indices(local, mesh, axes, resized((1,) * len(sizes), dim, x.shape[dim]))
            real = local.op("lt", index, local.scalar(float(sizes[dim]), index))
            fill = local.scalar(neutral(reduction, x.tensor.dtype), x)
            x = local.op("where", local.cast(real, x.dtype), x, fill)
    return local.to_layout(x, tiled)


def global_indices(local: Local, mesh: Mesh, axes: Axes, shape: tuple[int, ...]) -> Handle:
    """Each device's positions along a dimension: the only one of `shape` that may exceed 1."""
    piece = math.prod(shape)
    size = piece * mesh.size(axes)
    own = local.on_mesh(
        "slice", [local.positions((size,), size)], (piece,), groups=mesh.groups(axes), dim=0
    )
    return local.to_layout(local.reshape(own, shape), True)
