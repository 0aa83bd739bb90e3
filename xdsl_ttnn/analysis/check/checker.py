"""Replays a program against the allocator, address by address. It trusts no policy.

Only a certain fault is an error. A hazard, or a call that the model cannot vouch for, is a warning.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl_ttnn.analysis.check.dram import dram_overflow
from xdsl_ttnn.errors import Diagnostic, Position
from xdsl_ttnn.graph.plan import Figures
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware import allocator
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import OpModel, hazard
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.opmodel.traffic import dram_traffic

LISTED_TENSORS = 12  # in one diagnostic, lowest first


@dataclass
class Span:
    """One L1 buffer, from the step that allocates it to the step that frees it."""

    address: int
    size: int
    first: int
    last: int
    values: list[int] = field(default_factory=list)  # none for a temporary; views share one


class StepReplay(NamedTuple):
    estimated_us: float = 0.0
    dram_bytes: int = 0
    programs: int = 0
    circular_bytes: int = 0  # of its largest program
    faulty: bool = False


class Replay(NamedTuple):
    diagnostics: tuple[Diagnostic, ...]
    figures: Figures
    spans: tuple[Span, ...]
    steps: tuple[StepReplay, ...]  # one for each step of the program
    safe: bool  # no fault, certain or possible, and no hazard

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(d for d in self.diagnostics if d.severity == "error")


@dataclass(eq=False)
class _Buffer:
    span: Span | None = None
    holders: list[int] = field(default_factory=list)


def check(program: Program, model: OpModel, costs: CostModel) -> Replay:
    return _Checker(program, model, costs).run()


class _Checker:
    def __init__(self, program: Program, model: OpModel, costs: CostModel) -> None:
        self.program, self.model, self.costs, self.chip = program, model, costs, model.chip
        self.tensors = program.tensors()
        self.heap: allocator.Heap = ()
        self.live: dict[int, Span] = {}  # by address
        self.buffers: dict[int, _Buffer] = {}  # by value
        self.freed_by: dict[int, str] = {}
        self.deallocated: set[int] = set()
        self.computed: set[int] = set()
        self.guessed: set[int] = set()  # addresses that rest on an upper bound
        self.spans: list[Span] = []
        self.diagnostics: list[Diagnostic] = []
        self.doubted: set[tuple[str, str]] = set()
        self.counts: Counter[str] = Counter()
        self.peak = 0
        self.safe = True
        self.index, self.position, self.subject = 0, program.position, f"@{program.name}"

    def run(self) -> Replay:
        program = self.program
        for value, tensor in enumerate(program.arguments):
            in_l1 = tensor.placement.in_l1
            span = self._allocate(bank_bytes(tensor, self.chip), exact=True) if in_l1 else None
            self._hold(value, _Buffer(span))
        last_use = {v: i for i, step in enumerate(program.steps) for v in step.results}
        last_use |= {v: i for i, step in enumerate(program.steps) for v in step.operands}
        steps = []
        for self.index, step in enumerate(program.steps):
            steps.append(self._step(step))
            if not program.explicit_frees:
                for value in (*step.operands, *step.results):
                    if last_use[value] == self.index and value not in program.returned:
                        self._drop(value, "its last use")
        self.subject, self.position = "return", program.return_position or self.position
        self._check_alive(program.returned)
        if overflow := dram_overflow(program, self.chip):
            self.diagnostics.append(overflow)
            self.safe = False
        figures = Figures(
            math.fsum(step.estimated_us for step in steps),
            sum(step.dram_bytes for step in steps),
            sum(step.programs for step in steps),
            self.peak,
            *(self.counts[name] for name in ("ops", "in_l1", "sharded", "moves")),
        )
        return Replay(tuple(self.diagnostics), figures, tuple(self.spans), tuple(steps), self.safe)

    def _step(self, step: Step) -> StepReplay:
        call = step.call
        self.subject = call.kind if "." in call.kind else f"ttnn.{call.kind}"
        if step.origin:
            self.position = step.origin.position
        if call.kind == DEALLOCATE:
            self._deallocate(step)
            return StepReplay()
        known = len(self.diagnostics)
        self._check_alive(step.operands)
        answer = self._answer(step)
        if answer:
            time = self.costs.call_us(answer, self.chip)
            if answer.adaptive:  # as in planning and the bound, a crowded L1 never speeds a call up
                time = max(time, self.costs.call_us(self.model.ask(call), self.chip))
        else:
            answer = unruled.assumed_answer(call, self.chip)
            time = self.costs.unmodelled_us(call, self.chip)
        circular = self._execute(step, answer)
        self._count(step)
        operands = step.operands
        counted = [v in self.computed and v not in operands[:i] for i, v in enumerate(operands)]
        if "." not in call.kind:
            self.computed.update(step.results)
        faulty = any(d.severity == "error" for d in self.diagnostics[known:])
        traffic = dram_traffic(call, answer, counted)
        return StepReplay(time, traffic, len(answer.kernels), circular, faulty)

    def _answer(self, step: Step) -> Answer | None:
        """The model's answer if it accepts the call. Reports whatever is wrong with it."""
        call = step.call
        if not unruled.has_rules(call):
            self._warn_of_unruled(step)
            return None
        if step.origin and not step.origin.understood:
            self._doubt_once(step.origin.pinned)
        if reason := hazard(call):
            self._report("warning", f"is a hazard on a card: {reason}")
        answer = self.model.ask(call, allocator.room_below(self.heap, self.chip))
        if answer.verdict == "illegal":
            self._report("error", f"is refused by the library: {answer.reason}")
        elif answer.verdict == "unknown":
            self._warn(f"cannot be vouched for: {answer.reason}")
        for declared, actual in zip(call.results, answer.results, strict=False):
            if declared.placement != actual.placement:
                found = f"declares its result in {declared.placement}"
                self._report("error", f"{found}, but the library returns it in {actual.placement}")
            if declared.dtype != actual.dtype:
                found = f"declares its result as {declared.dtype}"
                self._report("error", f"{found}, but the library returns it as {actual.dtype}")
        return answer if answer.legal else None

    def _warn_of_unruled(self, step: Step) -> None:
        call = step.call
        touches_l1 = any(t.placement.in_l1 for t in (*call.operands, *call.results))
        if touches_l1 and call.kind in unruled.COLLECTIVES:
            self._report("warning", "is a hazard on a card: collectives are proven only in DRAM")
        elif touches_l1 and call.kind not in unruled.HOST_TRANSFERS:
            self._warn("cannot be vouched for: it touches L1, and the op model has no rules for it")
        elif self.heap and unruled.l1_reserve(call) is None:
            reason = "it has no rules and may need all of L1, where tensors are live"
            self._report("warning", f"cannot be vouched for: {reason}", self._live_tensors())
        elif reason := _why_unchecked(step):
            self._doubt_once(reason)

    def _doubt_once(self, reason: str) -> None:
        """Repeated layers would say it hundreds of times."""
        if (self.subject, reason) not in self.doubted:
            self.doubted.add((self.subject, reason))
            self._warn(f"cannot be vouched for, here or below: {reason}")

    def _execute(self, step: Step, answer: Answer) -> int:
        buffers = {i: self.buffers.get(v, _Buffer()) for i, v in enumerate(step.operands)}
        circular = 0
        for verb, number, size in answer.events:
            if verb == "allocate":
                buffers[number] = _Buffer(self._allocate(size, answer.exact))
            elif verb == "run":
                self._launch(size, answer.exact)
                circular = max(circular, size)
            elif number in buffers:
                self._release(buffers[number], self.subject)
        for value, number in zip(step.results, answer.buffers, strict=False):
            self._hold(value, buffers.setdefault(number, _Buffer()))
        return circular

    def _allocate(self, size: int, exact: bool) -> Span | None:
        placed = allocator.allocate(self.heap, size, self.chip)
        if placed is None:
            free = allocator.free_bytes(self.heap, self.chip)
            hole = allocator.largest_hole(self.heap, self.chip)
            found = f"{free:,} B are free, in blocks of at most {hole:,} B"
            self._out_of_memory(f"overflows L1: it needs {size:,} B a core; {found}", exact)
            return None
        self.heap, address = placed
        span = self.live[address] = Span(address, size, self.index, len(self.program.steps))
        self.spans.append(span)
        self.peak = max(self.peak, self.chip.l1_top - address)
        if not exact:
            self.guessed.add(address)
        return span

    def _launch(self, circular: int, exact: bool) -> None:
        room = allocator.room_below(self.heap, self.chip)
        self.peak = max(self.peak, self.chip.l1_capacity - room + circular)
        if circular > room:
            needs = f"its circular buffers need {circular:,} B a core"
            found = f"{room:,} B are free below the lowest tensor"
            self._out_of_memory(f"clashes in L1: {needs}; {found}", exact)

    def _out_of_memory(self, message: str, exact: bool) -> None:
        if exact and not self.guessed:
            self._report("error", message, self._live_tensors())
        else:
            doubt = " (by upper bounds, so it may yet fit)"
            self._report("warning", message + doubt, self._live_tensors())

    def _live_tensors(self) -> tuple[str, ...]:
        notes = []
        for address in sorted(self.live)[:LISTED_TENSORS]:
            span = self.live[address]
            named = ", ".join(self._name(value) for value in span.values)
            what = f"{named} ({self.tensors[span.values[0]]})" if named else "a buffer of this op"
            notes.append(f"{what} holds {span.size:,} B at {address:#x}")
        if len(self.live) > LISTED_TENSORS:
            notes.append(f"{len(self.live) - LISTED_TENSORS} more tensors lie above these")
        return tuple(notes)

    def _hold(self, value: int, buffer: _Buffer) -> None:
        self.buffers[value] = buffer
        buffer.holders.append(value)
        if buffer.span:
            buffer.span.values.append(value)

    def _drop(self, value: int, cause: str) -> None:
        """Gives up one name of a buffer. The last one frees it."""
        buffer = self.buffers.pop(value, None)
        self.freed_by.setdefault(value, cause)
        if buffer:
            buffer.holders.remove(value)
            if not buffer.holders:
                self._release(buffer, cause)

    def _release(self, buffer: _Buffer, cause: str) -> None:
        for value in buffer.holders:
            self.freed_by[value] = _at(cause, self.position)
            del self.buffers[value]
        buffer.holders.clear()
        if span := buffer.span:
            span.last, buffer.span = self.index, None
            self.heap = allocator.release(self.heap, span.address)
            self.guessed.discard(span.address)
            del self.live[span.address]

    def _deallocate(self, step: Step) -> None:
        for value in step.operands:
            if value in self.deallocated:
                self._report("error", f"frees {self._name(value)} a second time")
            self.deallocated.add(value)
            if step.call.attrs.get("force") and value in self.buffers:
                self._release(self.buffers[value], self.subject)
            self._drop(value, _at(self.subject, self.position))

    def _check_alive(self, values: tuple[int, ...]) -> None:
        for value in dict.fromkeys(values):
            if cause := self.freed_by.get(value):
                self._report("error", f"uses {self._name(value)} after it was freed by {cause}")

    def _count(self, step: Step) -> None:
        call = step.call
        if call.kind == "to_memory_config":
            self.counts["moves"] += 1
        elif call.results and "." not in call.kind:
            self.counts["ops"] += 1
            self.counts["in_l1"] += call.results[0].placement.in_l1
            self.counts["sharded"] += call.results[0].placement.sharded

    def _name(self, value: int) -> str:
        return self.program.value_names.get(value) or f"value {value}"

    def _report(self, severity: str, message: str, notes: tuple[str, ...] = ()) -> None:
        self.safe = False
        self.diagnostics.append(
            Diagnostic(severity, f"{self.subject} {message}", self.position, notes)
        )

    def _warn(self, message: str) -> None:
        """A doubt about the op itself, which no plan around it can lift."""
        self.diagnostics.append(Diagnostic("warning", f"{self.subject} {message}", self.position))


def _why_unchecked(step: Step) -> str:
    """Of an op with no rules and no tensor in L1. Making or handing on tensors raises no doubt."""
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


def _at(cause: str, position: Position | None) -> str:
    return f"{cause} on line {position.line}" if position and position.line else cause
