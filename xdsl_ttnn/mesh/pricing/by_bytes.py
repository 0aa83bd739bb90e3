"""Prices in bytes that cross a link, over all devices, with ring algorithms and no tile padding."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, round_up
from xdsl_ttnn.mesh.local import Instruction
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.pricing.objective import Objective
from xdsl_ttnn.mesh.resharding.exchange import Exchange
from xdsl_ttnn.mesh.resharding.reshard import EXCHANGE, Transfer, passed_on
from xdsl_ttnn.mesh.traffic import collective
from xdsl_ttnn.opmodel.cost import CostModel

# Among equals, fewer collectives win, and then fewer local slices.
_COLLECTIVE, _SLICE = 2.0**-6, 2.0**-12
_SEND_LAUNCHES = 8  # more than named collectives take, so that those win a tie


class Bytes(Objective):
    least_slice = _SLICE

    def __init__(self, grid: Shape, costs: CostModel, chip: Chip) -> None:
        super().__init__()
        self._machine = grid, costs, chip

    def instruction(self, step: Instruction) -> float:
        call = step.call
        if (found := collective(call, *self._machine)) is None:
            return _SLICE * call.kind.startswith("ttmesh.")
        return found.bytes + _COLLECTIVE * (_SEND_LAUNCHES if call.kind == "ttmesh.send" else 1)

    def transfer(self, tensor: Tensor, step: Transfer) -> float:
        mesh, size = step.before.mesh, tensor.tile_bytes / (TILE * TILE)
        if step.kind == "slice":
            return _SLICE
        if step.kind == EXCHANGE:
            elements = Exchange(step.before, step.after, tensor.shape).elements()
            launches = _SEND_LAUNCHES if mesh == step.after.mesh else int(elements > 0)
            return elements * size + launches * _COLLECTIVE
        members, local = mesh.size(step.axes), list(step.before.local_shape(tensor.shape))
        if step.split is not None:
            local[step.split] = round_up(local[step.split], members)
        groups = len(mesh.devices) // members
        return groups * passed_on(step.kind, math.prod(local), members) * size + _COLLECTIVE

    least = transfer

    def least_collective(self, tensor: Tensor, source: Sharding, target: Sharding) -> float:
        """Terms are reduced into pieces, and each device gets what it lacks of an even split."""
        mesh, shape = source.mesh, tensor.shape
        held, needed = (each.local_shape(shape) for each in (source, target))
        terms = math.prod(held) * (1 - 1 / mesh.size(source.partial))
        sizes = ((n, axes) for s in (source, target) for n, axes in zip(shape, s.dims, strict=True))
        even = not any(size % mesh.size(axes) for size, axes in sizes)
        lacking = math.prod(needed) - math.prod(map(min, held, needed)) if even else 0
        return max(terms, lacking) * len(mesh.devices) * tensor.tile_bytes / (TILE * TILE)
