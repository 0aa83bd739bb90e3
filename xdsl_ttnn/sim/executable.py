"""A function to run, with everything that it calls, as plain programs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.record import Recorded
from xdsl_ttnn.opmodel.model import AnalyticalModel, OpModel

FUNCTION_CALL = "func.call"
TRACE = "capture_or_execute_trace"
LOAD_CACHED = frozenset({"ttcore.load_cached", "tt.load_cached"})
CALLS = LOAD_CACHED | {FUNCTION_CALL, TRACE}


@cache
def model_of(chip: Chip) -> OpModel:
    """Runs on one chip share the model, and so its answers."""
    return AnalyticalModel(chip)


@dataclass(frozen=True)
class Executable:
    entry: Program
    functions: Mapping[str, Program] = field(default_factory=dict)  # that it may call, by name
    model: OpModel = field(default_factory=lambda: model_of(WORMHOLE))
    mesh_shape: Shape = (1, 1)
    record: Recorded | None = None  # if the entry was partitioned
    # Errors of a function that its program doesn't show.
    faults: Callable[[str], list[Diagnostic]] = lambda name: []
    names: tuple[str, ...] = ()  # the `ttir.name` of each of the entry's tensors, if any has one
    rewritten: bool = False  # its ops are not those that it was written with, and round otherwise
    fidelity: bool = False  # its products make the errors of the matrix engine

    def callee(self, call: Call) -> Program | None:
        """The function that does a call's work. A trace's is the one that it captures."""
        if call.kind != TRACE:
            return self.functions.get(call.attrs.get("callee", ""))
        capture = self.functions.get(call.attrs.get("capture_callee", ""))
        calls = [s.call for s in capture.steps if s.call.kind == FUNCTION_CALL] if capture else []
        traced = self.callee(calls[-1]) if calls else None
        if traced is None or "allocate_slots_callee" not in call.attrs:
            return traced
        return _returning(traced, len(call.operands))


def _returning(traced: Program, inputs: int) -> Program:
    """Makes a traced function return what it copies into its result slots, the last arguments."""
    slots = range(inputs, len(traced.arguments))
    copies = (step.operands for step in traced.steps if step.call.kind == "copy")
    sources = {slot: source for source, slot in copies if slot in slots}
    if len(sources) < len(slots):
        return traced
    kept = {*slots, *sources.values()}

    def is_dropped(step: Step) -> bool:
        if step.call.kind == DEALLOCATE:
            return not kept.isdisjoint(step.operands)
        return step.call.kind == "copy" and step.operands[1] in slots

    return replace(
        traced,
        arguments=traced.arguments[:inputs],
        steps=tuple(step for step in traced.steps if not is_dropped(step)),
        returned=tuple(sources[slot] for slot in slots),
    )
