"""A replayed program as the rows of a report: what each step is for, and who reads its result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from xdsl_ttnn.analysis.check.checker import Replay, Span, StepReplay
from xdsl_ttnn.errors import Diagnostic, Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Decision, Plan
from xdsl_ttnn.graph.program import DEALLOCATE, Step
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import Kernel
from xdsl_ttnn.opmodel.model import OpModel
from xdsl_ttnn.targets.statistics import op_name


class ReplayedPlan(NamedTuple):
    """One function: its plan, the checker's replay of that, and the model that answered."""

    plan: Plan
    replay: Replay
    model: OpModel


class Role(StrEnum):
    OP = "op"
    IDLE = "no program"  # a view, or weights that are already there
    SPILL = "spill"  # a move from L1 to DRAM that is read back
    THROUGH_DRAM = "direct spill"  # an op whose result goes straight to DRAM, and is read back
    LOAD = "load"
    RESHARD = "reshard"
    MOVE = "move"
    COLLECTIVE = "collective"


@dataclass(eq=False)
class Row:
    """A step other than a deallocation."""

    index: int  # among the program's steps
    step: Step
    replayed: StepReplay
    decision: Decision | None
    sources: list[Row | None]  # for each operand its producer; None for an argument
    readers: list[Row] = field(default_factory=list)
    kernels: tuple[Kernel, ...] = ()
    role: Role = Role.OP
    chain: int | None = None
    spilled_bytes: int = 0  # written to DRAM and read back
    copy_of: Row | None = None  # for a move, the op that made the tensor

    @property
    def call(self) -> Call:
        return self.step.call

    @property
    def is_move(self) -> bool:
        moves = self.call.kind in unruled.MOVES or self.call.kind in unruled.HOST_TRANSFERS
        return moves and len(self.call.operands) == len(self.call.results) == 1


def rows_of(function: ReplayedPlan) -> list[Row]:
    rows = list(_linked_rows(function))
    rooms = _rooms(function)
    for row in rows:
        if unruled.has_rules(row.call):
            row.kernels = function.model.ask(row.call, rooms[row.index]).kernels
        if row.is_move and (source := row.sources[0]):
            row.copy_of = source.copy_of or source
        row.spilled_bytes = _spilled_bytes(row)
        row.role = _role(row)
    _number_chains(rows)
    return rows


def _linked_rows(function: ReplayedPlan) -> Iterator[Row]:
    decisions = {decision.origin.number: decision for decision in function.plan.decisions}
    producers: dict[int, Row] = {}
    for index, step in enumerate(function.plan.program.steps):
        if step.call.kind == DEALLOCATE:
            continue
        decision = decisions.get(step.origin.number) if step.origin else None
        sources = [producers.get(value) for value in step.operands]
        row = Row(index, step, function.replay.steps[index], decision, sources)
        for source in dict.fromkeys(filter(None, sources)):
            source.readers.append(row)
        producers.update(dict.fromkeys(step.results, row))
        yield row


def _rooms(function: ReplayedPlan) -> list[int]:
    """The bytes below the lowest tensor as each step starts, on which some answers depend."""
    chip, program = function.model.chip, function.plan.program
    starting: defaultdict[int, list[Span]] = defaultdict(list)
    for span in function.replay.spans:
        is_argument = span.values and span.values[0] < len(program.arguments)
        starting[0 if is_argument else span.first + 1].append(span)
    live, rooms = [(chip.l1_top, len(program.steps))], []
    for index in range(len(program.steps)):
        for span in starting[index]:
            heappush(live, (span.address, span.last))
        while live[0][1] < index:
            heappop(live)
        rooms.append(live[0][0] - chip.l1_base)
    return rooms


def _spilled_bytes(row: Row) -> int:
    if not row.replayed.programs:
        return 0
    total = 0
    for value, tensor in zip(row.step.results, row.call.results, strict=True):
        if tensor.placement.memory == "dram":
            # A slice or a lookup reads only part of it.
            reads = [min(tensor.bytes, r.replayed.dram_bytes) for r in _running_on(row, value)]
            total += tensor.bytes + sum(reads) if reads else 0
    return total


def _running_on(row: Row, value: int) -> Iterator[Row]:
    """The rows whose programs read a value, directly or through views."""
    pending, seen = [(row, value)], set()
    while pending:
        producer, held = pending.pop()
        for reader in producer.readers:
            if held in reader.step.operands and reader not in seen:
                seen.add(reader)
                if reader.replayed.programs:
                    yield reader
                else:
                    pending += [(reader, view) for view in reader.step.results]


def _role(row: Row) -> Role:
    call = row.call
    if call.kind in unruled.COLLECTIVES or call.kind.startswith(("all_", "collective_")):
        return Role.COLLECTIVE
    if not row.replayed.programs:
        return Role.IDLE
    if not row.is_move:
        return Role.THROUGH_DRAM if row.spilled_bytes else Role.OP
    old, new = call.operands[0].placement, call.results[0].placement
    if old.in_l1 and row.spilled_bytes:
        return Role.SPILL
    if old.in_l1 and new.in_l1 and old._replace(tiled=new.tiled) != new:
        return Role.RESHARD
    return Role.LOAD if new.in_l1 and not old.in_l1 else Role.MOVE


def _number_chains(rows: Sequence[Row]) -> None:
    """The policy's chains if it has any. Otherwise, ops that pass shards on without a move."""
    for row in rows:
        row.chain = row.decision.chain if row.decision else None
    if any(row.chain is not None for row in rows):
        return
    numbers = count()
    for row in rows:
        if not row.is_move and any(t.placement.sharded for t in row.call.results):
            chains = [s.chain for s in row.sources if s and s.chain is not None]
            row.chain = chains[0] if chains else next(numbers)


def blamed_steps(function: ReplayedPlan) -> Iterator[tuple[Diagnostic, int | None]]:
    """Each diagnostic, with the index of the step that it is about if that can be told."""
    program, replayed = function.plan.program, function.replay.steps
    steps_at: defaultdict[tuple[Position | None, str], list[int]] = defaultdict(list)
    position = program.position
    for index, step in enumerate(program.steps):
        # The checker reports a step that a plan added at the op before it.
        position = step.origin.position if step.origin else position
        steps_at[position, op_name(step.call)].append(index)
    for diagnostic in function.replay.diagnostics:
        steps = steps_at[diagnostic.position, diagnostic.message.partition(" ")[0]]
        if diagnostic.severity == "error":
            steps = [index for index in steps if replayed[index].faulty] or steps
        yield diagnostic, steps[0] if len(steps) == 1 or (steps and diagnostic.position) else None
