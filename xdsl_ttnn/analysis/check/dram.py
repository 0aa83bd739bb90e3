"""Whether a program's tensors fit the chip's DRAM."""

from __future__ import annotations

from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.program import DEALLOCATE, Program
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel import unruled


def dram_overflow(program: Program, chip: Chip) -> Diagnostic | None:
    """The first op at which the tensors that are certain to be resident exceed DRAM.

    A tensor counts from its definition to its last read by an op that runs on this chip. That
    leaves out the whole-mesh types around `mesh_shard`, and the sources of cached constants.
    """
    last_read = {
        value: index
        for index, step in enumerate(program.steps)
        if step.call.kind != DEALLOCATE and not unruled.launches_nothing(step.call)
        for value in step.operands
    }
    sizes = {
        value: bank_bytes(tensor, chip) * chip.dram_banks
        for value, tensor in program.tensors().items()
        if tensor.placement.memory == "dram" and value in last_read
    }
    used = sum(sizes.get(value, 0) for value in range(len(program.arguments)))
    position = program.position
    for index, step in enumerate(program.steps):
        position = step.origin.position if step.origin else position
        dying = sum(sizes.get(v, 0) for v in set(step.operands) if last_read.get(v) == index)
        made = sum(t.bytes for t in step.call.results if t.placement.memory == "dram")
        # A result may be a view of an operand that dies here.
        needed = used if unruled.launches_nothing(step.call) else used + max(made - dying, 0)
        used += sum(sizes.get(value, 0) for value in step.results) - dying
        if needed > chip.dram_capacity:
            message = (
                f"@{program.name} does not fit the chip's DRAM: {needed:,} B are live here, "
                f"and the {chip.arch} has {chip.dram_capacity:,} B"
            )
            advice = "split the model over a mesh (--ttnn-partition), or use smaller data types"
            return Diagnostic("error", message, position, (advice,))
    return None
