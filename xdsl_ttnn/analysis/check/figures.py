"""Measures a program as it is replayed: estimated time, DRAM traffic, and counts of ops."""

from __future__ import annotations

import math
from collections import Counter
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Figures
from xdsl_ttnn.graph.program import Step
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel
from xdsl_ttnn.opmodel.traffic import dram_traffic


class StepReplay(NamedTuple):
    estimated_us: float = 0.0
    dram_bytes: int = 0
    programs: int = 0
    circular_bytes: int = 0  # of its largest program
    faulty: bool = False


class Meter:
    def __init__(self, model: OpModel, costs: CostModel) -> None:
        self.model, self.costs, self.chip = model, costs, model.chip
        self.computed: set[int] = set()
        self.counts: Counter[str] = Counter()

    def measure(self, step: Step, answer: Answer, modelled: bool) -> StepReplay:
        """Prices and counts one call. `modelled` is false if the answer is only assumed."""
        call, operands = step.call, step.operands
        time = self._time(call, answer) if modelled else self.costs.unmodelled_us(call, self.chip)
        self._count(step)
        counted = [v in self.computed and v not in operands[:i] for i, v in enumerate(operands)]
        if "." not in call.kind:
            self.computed.update(step.results)
        return StepReplay(time, dram_traffic(call, answer, counted), len(answer.kernels))

    def total(self, steps: list[StepReplay], l1_peak: int) -> Figures:
        return Figures(
            math.fsum(step.estimated_us for step in steps),
            sum(step.dram_bytes for step in steps),
            sum(step.programs for step in steps),
            l1_peak,
            *(self.counts[name] for name in ("ops", "in_l1", "sharded", "moves")),
        )

    def _time(self, call: Call, answer: Answer) -> float:
        time = self.costs.call_us(answer, self.chip)
        if answer.adaptive:  # as in planning and the bound, a crowded L1 never speeds a call up
            time = max(time, self.costs.call_us(self.model.ask(call), self.chip))
        return time

    def _count(self, step: Step) -> None:
        call = step.call
        if call.kind == "to_memory_config":
            self.counts["moves"] += 1
        elif call.results and "." not in call.kind:
            self.counts["ops"] += 1
            self.counts["in_l1"] += call.results[0].placement.in_l1
            self.counts["sharded"] += call.results[0].placement.sharded
