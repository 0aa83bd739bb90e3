"""Solves one function's problem within the chips' DRAM."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import ceil_div
from xdsl_ttnn.mesh.model.sharding import Mesh
from xdsl_ttnn.mesh.pricing.by_bytes import Bytes
from xdsl_ttnn.mesh.pricing.objective import Objective
from xdsl_ttnn.mesh.program.spmd import PerDevice, per_device
from xdsl_ttnn.mesh.reading.refining import share_axes
from xdsl_ttnn.mesh.search.choosing import Search
from xdsl_ttnn.mesh.search.memory import peak_bytes
from xdsl_ttnn.mesh.search.problem import Choice, PartitionProblem
from xdsl_ttnn.opmodel.cost import CostModel

# What all of a chip's bytes are charged, as a multiple of the best plan's price, until one fits.
_PRESSURES = (0.02, 0.1, 0.5, 2.0, 16.0, 1e3, 1e6)
_ANY_PRICE = 1e9  # of a byte, where only room matters
_MOST_CHIPS_TRIED = 256


class Solved(NamedTuple):
    search: Search
    choices: list[Choice]
    program: PerDevice
    dram_bytes: int  # on each chip


def solve(
    problem: PartitionProblem, objective: Objective, chip: Chip, position: Position | None
) -> Solved:
    search = Search(problem, objective)

    def attempt(byte_price: float) -> tuple[float, Solved]:
        price, choices = search.solve(byte_price)
        program = per_device(problem, choices, objective)
        return price, Solved(search, choices, program, peak_bytes(program.instructions, chip))

    price, best = attempt(0.0)
    byte_price = (price + 1) / max(best.dram_bytes, 1)
    for pressure in _PRESSURES:
        if best.dram_bytes <= chip.dram_capacity:
            break
        best = min(best, attempt(pressure * byte_price)[1], key=lambda each: each.dram_bytes)
    if best.dram_bytes > chip.dram_capacity:
        raise _too_large(problem, best.dram_bytes, chip, position)
    return best


def _too_large(
    problem: PartitionProblem, needed: int, chip: Chip, position: Position | None
) -> TTNNError:
    chips = max(len(mesh.devices) for mesh in problem.meshes)
    message = (
        f"the function does not fit {chips} chip{'s' * (chips > 1)}: each would hold {needed:,} B, "
        f"and the {chip.arch} has {chip.dram_capacity:,} B of DRAM"
    )
    constrained = any(node.fixed and any(node.fixed.dims) for node in problem.nodes)
    count = chips if constrained or problem.free_mesh is None else 2 * chips
    while count <= _MOST_CHIPS_TRIED:
        if (least := _least_bytes(problem, count, chip)) <= chip.dram_capacity:
            how = f"mesh=1x{count}{' with fewer annotations' * (count == chips)}"
            return TTNNError(f"{message}; it needs {count} chips", position, (f"{how} fits",))
        # No split does better than to share out all that is left.
        count *= 1 << (ceil_div(least, chip.dram_capacity) - 1).bit_length()
    note = "inputs and results stay whole without split-inputs and split-results"
    return TTNNError(f"{message}; nor does it fit {_MOST_CHIPS_TRIED} chips", position, (note,))


def _least_bytes(problem: PartitionProblem, count: int, chip: Chip) -> int:
    """On a row of chips, if only the inputs and results that are whole stay as they are."""
    mesh, nodes = Mesh.of({"x": count}), []
    for node in problem.nodes:
        whole = node.fixed and not any(node.fixed.dims) and node.role in ("input", "output")
        nodes.append(replace(node, fixed=mesh.whole(len(node.tensor.shape)) if whole else None))
    share_axes(trial := PartitionProblem(nodes, [mesh], mesh))
    objective = Bytes((1, count), CostModel.default(), chip)
    choices = Search(trial, objective).solve(_ANY_PRICE).choices
    return peak_bytes(per_device(trial, choices, objective).instructions, chip)
