"""Vets calls for planning, and prices them."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel, avoidable_hazard
from xdsl_ttnn.opmodel.rules import RULES

# Far below any real difference in time: between equals, it keeps tensors out of DRAM.
TIE_BREAK_US_PER_DRAM_BYTE = 1e-12


class Option(NamedTuple):
    """A call that a plan may make."""

    call: Call
    answer: Answer  # with L1 empty
    time: float  # estimated microseconds
    cost: float  # what searches minimize: the time, and a tie-break
    modelled: bool = True  # False: the answer is assumed
    barrier: bool = False  # it may need all of L1
    final: bool = False  # the user has set its config, so no variant stands in for it
    relaid: Call | None = None  # the call as it is made, if const-eval lays its weight out anew

    @property
    def made(self) -> Call:
        return self.relaid or self.call


class Refusal(NamedTuple):
    call: Call
    why: str


class Pricer:
    def __init__(self, model: OpModel, costs: CostModel) -> None:
        self.model, self.costs, self.chip = model, costs, model.chip
        self._consuming: dict[Call, Option | None] = {}

    def vet(self, call: Call) -> Option | Refusal:
        """Prices a call with its results where the library puts them, or says why it is refused."""
        answer = self.model.ask(call)
        if answer.results != call.results and answer.legal:
            landed = zip(call.results, answer.results, strict=True)
            call = call._replace(results=tuple(t.at(actual.placement) for t, actual in landed))
            answer = self.model.ask(call)
            if answer.legal and _placements_differ(call, answer):
                return Refusal(call, "illegal: its result does not land where it is asked to")
        if not answer.legal:
            verdict = "illegal" if answer.verdict == "illegal" else "not vouched for"
            return Refusal(call, f"{verdict}: {answer.reason}")
        if reason := avoidable_hazard(call, answer):
            return Refusal(call, f"a hazard: {reason}")
        if (excess := self._least_l1(call, answer) - self.chip.l1_capacity) > 0:
            cause = self._largest_need(call, answer)
            return Refusal(call, f"does not fit an empty L1, by {excess:,} B a core: {cause}")
        time = self.costs.call_us(answer, self.chip)
        in_dram = 2 * answer.dram_temporaries
        for tensor in (*call.operands, *call.results):
            if tensor.placement.memory == "dram":
                in_dram += tensor.bytes
        return Option(call, answer, time, time + in_dram * TIE_BREAK_US_PER_DRAM_BYTE)

    def assume(self, call: Call) -> Option:
        """Prices a call that stays as it is, although the model does not accept it."""
        if measured := unruled.measured_answer(call, self.model):
            time = self.costs.call_us(measured, self.chip)
            return Option(call, measured, time, time, modelled=False)
        answer = self.model.ask(call) if unruled.has_rules(call) else None
        if answer and answer.legal:
            time = self.costs.call_us(answer, self.chip)
        else:
            time = self.costs.unmodelled_us(call, self.chip)
        barrier = unruled.l1_reserve(call) is None
        return Option(call, unruled.assumed_answer(call, self.chip), time, time, False, barrier)

    def consuming(self, option: Option) -> Option | None:
        """Returns the variant of a call that frees its first operand, if the op has one."""
        rule = RULES.get(option.call.kind)
        if rule is None or rule.consuming is None or option.final or not option.modelled:
            return None
        if option.call not in self._consuming:
            call = rule.consuming(option.call)
            found = self.vet(call) if call else None
            self._consuming[option.call] = None
            if isinstance(found, Option) and frees_operand(found):
                same = found.call.results == option.call.results and found.time <= option.time
                self._consuming[option.call] = found if same else None
        return self._consuming[option.call]

    def _least_l1(self, call: Call, answer: Answer) -> int:
        # Equal operands may be one value, and a first operand may be freed on the way.
        operands = {t for t in call.operands if t.placement.memory == "l1"}
        held = sum([bank_bytes(t, self.chip) for t in operands])
        if operands and RULES[call.kind].consuming:
            return max(held, answer.l1_need)
        return held + answer.l1_need

    def _largest_need(self, call: Call, answer: Answer) -> str:
        """Says what takes the most L1 at the call's fullest moment."""
        operands = sum(bank_bytes(t, self.chip) for t in set(call.operands) if t.placement.in_l1)
        held: dict[int, int] = {}
        fullest = {"operands take": operands}
        for verb, buffer, size in answer.events:
            if verb == "allocate":
                held[buffer] = size
            elif verb == "free":
                held.pop(buffer, None)
            results = sum(held.get(number, 0) for number in set(answer.buffers))
            needs = {
                "operands take": operands,
                "result takes": results,
                "temporaries take": sum(held.values()) - results,
                "circular buffers take": size if verb == "run" else 0,
            }
            fullest = max(fullest, needs, key=lambda each: sum(each.values()))
        what = max(fullest, key=fullest.__getitem__)
        return f"its {what} {fullest[what]:,} B"


def frees_operand(option: Option) -> bool:
    operands = len(option.call.operands)
    return any(e.verb == "free" and e.buffer < operands for e in option.answer.events)


def _placements_differ(call: Call, answer: Answer) -> bool:
    pairs = zip(call.results, answer.results, strict=True)
    return any(declared.placement != actual.placement for declared, actual in pairs)
