"""Replays a program step by step, trusting no policy.

`calls` judges each call, `memory` follows it through the allocator, and `figures` measures it.
Only a certain fault is an error. A hazard, or a call that the model cannot vouch for, is a warning.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.analysis.check.calls import CallJudge
from xdsl_ttnn.analysis.check.dram import dram_overflow
from xdsl_ttnn.analysis.check.figures import Meter, StepReplay
from xdsl_ttnn.analysis.check.findings import Findings
from xdsl_ttnn.analysis.check.memory import MemoryReplay, Span
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.plan import Figures
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel

__all__ = ["Replay", "Span", "StepReplay", "check"]


class Replay(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    figures: Figures
    spans: tuple[Span, ...]
    steps: tuple[StepReplay, ...]  # one for each step of the program
    safe: bool  # no fault, certain or possible, and no hazard

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(d for d in self.diagnostics if d.severity == "error")


def check(program: Program, model: OpModel, costs: CostModel) -> Replay:
    return _Checker(program, model, costs).run()


class _Checker:
    def __init__(self, program: Program, model: OpModel, costs: CostModel) -> None:
        self.program, self.chip = program, model.chip
        self.findings = Findings(program)
        self.memory = MemoryReplay(program, self.chip, self.findings)
        self.calls = CallJudge(model, self.memory, self.findings)
        self.meter = Meter(model, costs)

    def run(self) -> Replay:
        program, findings, memory = self.program, self.findings, self.memory
        self.calls.judge_arguments(program.arguments)
        steps = []
        for memory.index, step in enumerate(program.steps):
            steps.append(self._step(step))
            if not program.explicit_frees:
                memory.free_last_uses(step)
        findings.move_to_return(program)
        memory.check_alive(program.returned)
        if overflow := dram_overflow(program, self.chip):
            findings.add(overflow)
        figures = self.meter.total(steps, memory.peak)
        diagnostics = tuple(findings.diagnostics)
        return Replay(diagnostics, figures, tuple(memory.spans), tuple(steps), findings.safe)

    def _step(self, step: Step) -> StepReplay:
        self.findings.move_to(step)
        if step.call.kind == DEALLOCATE:
            self.memory.deallocate(step)
            return StepReplay()
        known = len(self.findings.diagnostics)
        self.memory.check_alive(step.operands)
        modelled = self.calls.judge(step)
        answer = modelled or unruled.assumed_answer(step.call, self.chip)
        circular = self.memory.execute(step, answer)
        faulty = any(d.severity == "error" for d in self.findings.diagnostics[known:])
        measured = self.meter.measure(step, answer, modelled is not None)
        return measured._replace(circular_bytes=circular, faulty=faulty)
