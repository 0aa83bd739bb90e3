"""The op model's one question, and the analytical back end that answers it by default."""

from __future__ import annotations

from typing import Protocol

from xdsl_ttnn.bounded import BoundedDict
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.sharding import has_padded_rows, sharding_problem
from xdsl_ttnn.opmodel.answer import Answer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.attributes import unmodelled
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops import Malformed

PADDED_ROWS = "the op model does not cover row-major shards that are wider than their tensor"


class OpModel(Protocol):
    chip: Chip

    def ask(self, call: Call, room: int | None = None) -> Answer:
        """What the call does with `room` bytes below the lowest tensor; None for an empty L1."""
        ...


def hazard(call: Call) -> str:
    """Why the call is unsafe on a card although a dry run may accept it, or an empty string."""
    rule = RULES.get(call.kind)
    return rule.hazard(call) if rule else ""


def unavoidable_hazard(call: Call) -> str:
    """Why the op is unsafe on a card wherever its tensors are, or an empty string."""
    rule = RULES.get(call.kind)
    return rule.unavoidable(call) if rule else ""


def avoidable_hazard(call: Call, answer: Answer) -> str:
    """A hazard of the call, or of the programs in its answer, that another plan may not have."""
    if reason := hazard(call):
        return reason
    return answer.hazard if answer.hazard and answer.hazard != unavoidable_hazard(call) else ""


class AnalyticalModel:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self._answers: dict[tuple[Call, int | None], Answer] = BoundedDict()

    def ask(self, call: Call, room: int | None = None) -> Answer:
        answer = self._remembered(call, None)
        return self._remembered(call, room) if answer.adaptive and room is not None else answer

    def _remembered(self, call: Call, room: int | None) -> Answer:
        answer = self._answers.get((call, room))
        if answer is None:
            answer = self._answers[call, room] = self._answer(call, room)
        return answer

    def _answer(self, call: Call, room: int | None) -> Answer:
        rule = RULES.get(call.kind)
        if rule is None:
            return Answer("unknown", f"the op model has no rules for {call.kind}")
        if names := unmodelled(rule.family, call.attrs):
            return Answer("unknown", f"the op model does not cover its {', '.join(names)}")
        if any(map(has_padded_rows, call.operands)):
            return Answer("unknown", PADDED_ROWS)
        for tensor in call.operands:
            if tensor.placement.shard and (problem := sharding_problem(tensor, self.chip)):
                return Answer("illegal", f"an operand cannot be allocated: {problem}")
        trace = Trace(call, self.chip, room)
        try:
            return trace.answer(rule.trace(call, trace))
        except Illegal as refusal:
            if any(map(has_padded_rows, call.results)):
                return Answer("unknown", PADDED_ROWS)
            return Answer("illegal", str(refusal), adaptive=trace.adaptive)
        except (Unknown, Malformed) as doubt:
            return Answer("unknown", str(doubt), adaptive=trace.adaptive)
