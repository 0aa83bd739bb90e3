"""What the rules share that cover an op only for interleaved tensors."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel.answer import Unknown
from xdsl_ttnn.opmodel.layout.programs import require_on_device
from xdsl_ttnn.opmodel.rule import Space


def require_interleaved(call: Call, chip: Chip) -> None:
    for tensor in (*call.operands, *call.results):
        if tensor.placement.sharded or tensor.placement.memory == "system_memory":
            raise Unknown(f"{call.kind} is modelled only for interleaved tensors on the device")
        require_on_device(tensor, chip)


def propose_interleaved(call: Call, space: Space) -> Iterator[Call]:
    """Each operand in DRAM or in L1, and all the results in the one or the other."""
    operands = (space.interleaved_operand(call, index) for index in range(len(call.operands)))
    results = zip(*map(space.interleaved, call.results), strict=True)
    for chosen, made in product(product(*operands), results):
        yield Call(call.kind, call.attrs, chosen, made)


def propose_first_interleaved(call: Call, space: Space) -> Iterator[Call]:
    """As `propose_interleaved`, but the later operands, such as tables, stay in DRAM."""
    fixed = *space.fixed[:1], *(True for _ in call.operands[1:])
    return propose_interleaved(call, space._replace(fixed=fixed))
