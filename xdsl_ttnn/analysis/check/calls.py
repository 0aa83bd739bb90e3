"""Judges each call: whether the library accepts it, and whether it is a hazard on a card."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.analysis.check.findings import Findings
from xdsl_ttnn.analysis.check.memory import MemoryReplay
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Step
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.layout.hazards import host_write_hazard
from xdsl_ttnn.opmodel.model import OpModel, avoidable_hazard, unavoidable_hazard
from xdsl_ttnn.opmodel.pool.padding import HIDDEN_PADDING, hidden_columns
from xdsl_ttnn.opmodel.program_cache import ProgramCache, cached_programs
from xdsl_ttnn.opmodel.rules import RULES


class CallJudge:
    def __init__(self, model: OpModel, memory: MemoryReplay, findings: Findings) -> None:
        self.model, self.memory, self.findings = model, memory, findings
        self._cache = ProgramCache()
        self._padded: set[int] = set()  # the values that are stored wider than their type says

    def judge(self, step: Step) -> Answer | None:
        """Reports what is wrong with the call, and returns the model's answer if it is legal."""
        call = step.call
        if not unruled.has_rules(call):
            measured = unruled.measured_answer(call, self.model, self.memory.room())
            if measured is None:
                self._warn_of_unruled(step)
            return measured
        pinned = step.origin.pinned if step.origin and not step.origin.understood else ""
        if pinned:
            self.findings.doubt_once(pinned)
        answer = self.model.ask(call, self.memory.room())
        self._warn_of_hazards(call, answer)
        self._follow_padding(step, answer)
        if answer.verdict == "illegal":
            self.findings.report("error", f"is refused by the library: {answer.reason}")
        elif answer.verdict == "unknown" and not pinned:
            self.findings.doubt(f"cannot be vouched for: {answer.reason}")
        for declared, actual in zip(call.results, answer.results, strict=False):
            if declared.placement != actual.placement:
                found = f"declares its result in {declared.placement}"
                self.findings.report(
                    "error", f"{found}, but the library returns it in {actual.placement}"
                )
            if declared.dtype != actual.dtype:
                found = f"declares its result as {declared.dtype}"
                self.findings.report(
                    "error", f"{found}, but the library returns it as {actual.dtype}"
                )
        return answer if answer.legal else None

    def judge_arguments(self, arguments: Sequence[Tensor]) -> None:
        for number, tensor in enumerate(arguments):
            if reason := host_write_hazard(tensor):
                self.findings.doubt(f"has a hazard on a card in argument {number}: {reason}")

    def _warn_of_hazards(self, call: Call, answer: Answer) -> None:
        programs = cached_programs(call, answer)
        for reason in (avoidable_hazard(call, answer), self._cache.hazard(programs)):
            if reason:
                self.findings.report("warning", f"is a hazard on a card: {reason}")
        if reason := unavoidable_hazard(call):
            self.findings.doubt_once(reason, "is a hazard on a card")
        if programs:
            position = self.findings.position
            line = f" on line {position.line}" if position and position.line else ""
            self._cache.add(programs, f"the {self.findings.subject}{line}")

    def _follow_padding(self, step: Step, answer: Answer) -> None:
        call = step.call
        if not self._padded.isdisjoint(step.operands):
            if call.kind not in unruled.MOVES:
                self.findings.report("warning", f"is a hazard on a card: {HIDDEN_PADDING}")
            elif not call.results[0].tiled:
                self._padded.update(step.results)
        if hidden_columns(call, answer):
            self._padded.update(step.results)

    def _warn_of_unruled(self, step: Step) -> None:
        call = step.call
        if call.operands and call.operands[0].placement.memory == "system_memory":
            for reason in filter(None, map(host_write_hazard, call.results)):
                self.findings.doubt(f"is a hazard on a card: {reason}")
        touches_l1 = any(t.placement.in_l1 for t in (*call.operands, *call.results))
        if touches_l1 and call.kind in unruled.COLLECTIVES:
            self.findings.report(
                "warning", "is a hazard on a card: collectives are proven only in DRAM"
            )
        elif touches_l1 and call.kind not in unruled.HOST_TRANSFERS:
            self.findings.doubt(
                "cannot be vouched for: it touches L1, and the op model has no rules for it"
            )
        elif self.memory.heap and unruled.l1_reserve(call) is None:
            reason = "it has no rules and may need all of L1, where tensors are live"
            self.findings.report(
                "warning", f"cannot be vouched for: {reason}", self.memory.live_tensors()
            )
        elif reason := _why_unchecked(step):
            self.findings.doubt_once(reason)


def _why_unchecked(step: Step) -> str:
    """Says why an op with no rules and no tensor in L1 is in doubt, or nothing if it is not.

    An op that only makes a tensor, or hands one on, raises no doubt.
    """
    call = step.call
    if not call.operands:
        return ""
    if step.origin and not step.origin.understood:
        return step.origin.pinned
    if call.kind in RULES and call.kind not in unruled.MOVES:
        return "it works on a host tensor, and most ops need theirs on the device"
    if unruled.launches_nothing(call) or unruled.l1_reserve(call) is not None:
        return ""
    on_host = any(t.placement.memory == "system_memory" for t in (*call.operands, *call.results))
    return "" if on_host else "the op model has no rules for it"
