"""What is assumed of a call that the op model cannot answer."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel.answer import Answer, Kernel, Trace
from xdsl_ttnn.opmodel.model import OpModel
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.collective import AlongAxis, PointToPoint

# Assumed, not measured: the mock device has one chip and cannot run a collective.
COLLECTIVE_RESERVE_BYTES = 256 * 1024
COLLECTIVES = frozenset(kinds_of(AlongAxis, PointToPoint))
HOST_TRANSFERS = frozenset({"from_device", "to_device"})
MOVES = frozenset({"to_memory_config", "to_layout", "to_tensor_spec"})
CONSTANTS = "ttcore.load_cached"
MESH_SHARD = "mesh_shard"


def has_rules(call: Call) -> bool:
    """Rules describe the device: the same op on host tensors has none."""
    ends = (*call.operands[:1], *call.results)
    return call.kind in RULES and all(t.placement.memory != "system_memory" for t in ends)


def launches_nothing(call: Call) -> bool:
    """Whether the op only hands tensors on, to other code or under another type."""
    return "." in call.kind or "trace" in call.kind or call.kind in ("get_device", MESH_SHARD)


def l1_reserve(call: Call) -> int | None:
    """Bytes to leave free below the lowest tensor. None: the op may need all of L1."""
    if call.kind in COLLECTIVES:
        return COLLECTIVE_RESERVE_BYTES
    tensors = (*call.operands, *call.results)
    host_only = tensors and all(t.placement.memory == "system_memory" for t in tensors)
    if host_only or call.kind in HOST_TRANSFERS or call.kind in ("get_device", MESH_SHARD):
        return 0
    return None


def measured_answer(call: Call, model: OpModel, room: int | None = None) -> Answer | None:
    """The library's answer for an op that has no rules and would otherwise get all of L1.

    None if the model cannot ask the library, or the op does more than make its declared results.
    """
    if call.kind in RULES or launches_nothing(call) or l1_reserve(call) is not None:
        return None
    answer, operands = model.ask(call, room), len(call.operands)
    freed = [event.buffer for event in answer.events if event.verb == "free"]
    takes_operand = any(buffer < operands for buffer in (*answer.buffers, *freed))
    return answer if answer.legal and answer.results == call.results and not takes_operand else None


def assumed_answer(call: Call, chip: Chip) -> Answer:
    """The declared results, allocated, and one program within the op's reserve."""
    trace = Trace(call, chip)
    results = [trace.allocate(result) for result in call.results]
    if not launches_nothing(call):
        trace.run(Kernel("other", chip.cores, call.operands, call.results), l1_reserve(call) or 0)
    trace.exact = False
    return trace.answer(results)
