"""How much DRAM a device needs for its part of a function."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes
from xdsl_ttnn.mesh.local import Instruction, runs_once
from xdsl_ttnn.mesh.search.problem import ARGUMENT, CONSTRAINT, Choice, Node
from xdsl_ttnn.opmodel.unruled import launches_nothing

_PASSING_SHARE = 0.02  # of an intermediate's bytes, as few are alive at one time


def held_bytes(node: Node, choice: Choice) -> float:
    """What a choice adds to a device's DRAM, roughly. It steers the search; `peak_bytes` judges."""
    call = node.step.call
    stays = call.kind == ARGUMENT or (call.kind == CONSTRAINT and runs_once(node.step.home))
    results = [(t, node.gives(choice, i)) for i, t in enumerate(call.results) if _on_device(t)]
    weights = [(call.operands[i], node.needs(choice, i)) for i in node.prepares]
    made, prepared = (
        sum(t._replace(shape=sharding.local_shape(t.shape)).bytes for t, sharding in pairs)
        for pairs in (results, weights)
    )
    return prepared + made * (1.0 if stays else _PASSING_SHARE)


def peak_bytes(instructions: Sequence[Instruction], chip: Chip) -> int:
    """All that an inference reads but does not make, and the most intermediates alive at once."""
    steps = [s for s in instructions if not runs_once(s.home) and not launches_nothing(s.call)]
    sizes, last = {}, {}
    for index, (call, operands, results, *_) in enumerate(steps):
        for value, tensor in zip(operands + results, call.operands + call.results, strict=True):
            sizes[value] = bank_bytes(tensor, chip) * chip.dram_banks * _on_device(tensor)
            last[value] = index
    made = {value for step in steps for value in step.results}
    peak = used = sum(size for value, size in sizes.items() if value not in made)
    for index, step in enumerate(steps):
        used += sum(sizes[value] for value in step.results)
        peak = max(peak, used)
        ending = made.intersection(step.operands + step.results)
        used -= sum(sizes[value] for value in ending if last[value] == index)
    return peak


def _on_device(tensor: Tensor) -> bool:
    return tensor.placement.memory == "dram"
