"""Replays allocations and frees, address by address: overflows, clashes, uses after a free."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl_ttnn.analysis.check.findings import Findings
from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.hardware import allocator
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import bank_bytes
from xdsl_ttnn.opmodel.answer import Answer

LISTED_TENSORS = 12  # in one diagnostic, lowest first


@dataclass
class Span:
    """One L1 buffer, from the step that allocates it to the step that frees it."""

    address: int
    size: int
    first: int
    last: int
    values: list[int] = field(default_factory=list)  # none for a temporary; views share one


@dataclass(eq=False)
class _Buffer:
    span: Span | None = None
    holders: list[int] = field(default_factory=list)


class MemoryReplay:
    """The state of L1, and of every value's buffer, at step `index` of a program."""

    def __init__(self, program: Program, chip: Chip, findings: Findings) -> None:
        self.program, self.chip, self.findings = program, chip, findings
        self.tensors = program.tensors()
        self.index = 0
        self.heap: allocator.Heap = ()
        self.live: dict[int, Span] = {}  # by address
        self.buffers: dict[int, _Buffer] = {}  # by value
        self.freed_by: dict[int, str] = {}
        self.deallocated: set[int] = set()
        self.guessed: set[int] = set()  # addresses that rest on an upper bound
        self.spans: list[Span] = []
        self.peak = 0
        self.last_use = {v: i for i, step in enumerate(program.steps) for v in step.results}
        self.last_use |= {v: i for i, step in enumerate(program.steps) for v in step.operands}
        for value, tensor in enumerate(program.arguments):
            in_l1 = tensor.placement.in_l1
            span = self._allocate(bank_bytes(tensor, chip), exact=True) if in_l1 else None
            self._hold(value, _Buffer(span))

    def room(self) -> int:
        """Returns the bytes below the lowest tensor, where circular buffers go."""
        return allocator.room_below(self.heap, self.chip)

    def free_last_uses(self, step: Step) -> None:
        """Frees the values that `step` is the last to use, as a module with no frees implies."""
        for value in (*step.operands, *step.results):
            if self.last_use[value] == self.index and value not in self.program.returned:
                self._drop(value, "its last use")

    def execute(self, step: Step, answer: Answer) -> int:
        """Replays a call's events, and returns the circular bytes of its largest program."""
        buffers = {i: self.buffers.get(v, _Buffer()) for i, v in enumerate(step.operands)}
        circular = 0
        for verb, number, size in answer.events:
            if verb == "allocate":
                buffers[number] = _Buffer(self._allocate(size, answer.exact))
            elif verb == "run":
                self._launch(size, answer.exact)
                circular = max(circular, size)
            elif number in buffers:
                self._release(buffers[number], self.findings.subject)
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
        room = self.room()
        self.peak = max(self.peak, self.chip.l1_capacity - room + circular)
        if circular > room:
            needs = f"its circular buffers need {circular:,} B a core"
            found = f"{room:,} B are free below the lowest tensor"
            self._out_of_memory(f"clashes in L1: {needs}; {found}", exact)

    def _out_of_memory(self, message: str, exact: bool) -> None:
        if exact and not self.guessed:
            self.findings.report("error", message, self.live_tensors())
        else:
            doubt = " (by upper bounds, so it may yet fit)"
            self.findings.report("warning", message + doubt, self.live_tensors())

    def live_tensors(self) -> tuple[str, ...]:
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
            self.freed_by[value] = _at(cause, self.findings.position)
            del self.buffers[value]
        buffer.holders.clear()
        if span := buffer.span:
            span.last, buffer.span = self.index, None
            self.heap = allocator.release(self.heap, span.address)
            self.guessed.discard(span.address)
            del self.live[span.address]

    def deallocate(self, step: Step) -> None:
        for value in step.operands:
            if value in self.deallocated:
                self.findings.report("error", f"frees {self._name(value)} a second time")
            self.deallocated.add(value)
            if step.call.attrs.get("force") and value in self.buffers:
                self._release(self.buffers[value], self.findings.subject)
            self._drop(value, _at(self.findings.subject, self.findings.position))

    def check_alive(self, values: tuple[int, ...]) -> None:
        for value in dict.fromkeys(values):
            if cause := self.freed_by.get(value):
                self.findings.report(
                    "error", f"uses {self._name(value)} after it was freed by {cause}"
                )

    def _name(self, value: int) -> str:
        return self.program.value_names.get(value) or f"value {value}"


def _at(cause: str, position: Position | None) -> str:
    return f"{cause} on line {position.line}" if position and position.line else cause
