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
from xdsl_ttnn.opmodel.answer import Answer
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


class Traffic(NamedTuple):
    """Bytes to and from DRAM, charged to the step that puts them there: a spill has one figure."""

    temporaries: int = 0  # written and read back
    written: int = 0  # of its results
    read_back: int = 0  # of its results, by later steps


@dataclass(eq=False)
class Row:
    """A step other than a deallocation."""

    index: int  # among the program's steps
    step: Step
    replayed: StepReplay
    decision: Decision | None
    sources: list[Row | None]  # for each operand its producer; None for an argument
    answer: Answer  # as the checker replayed it
    modelled: bool  # False: the answer is assumed
    readers: list[Row] = field(default_factory=list)
    role: Role = Role.OP
    chain: int | None = None
    traffic: Traffic = field(default_factory=Traffic)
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
    for row in rows:
        if row.is_move and (source := row.sources[0]):
            row.copy_of = source.copy_of or source
        row.traffic = _traffic(row)
        row.role = _role(row)
    _number_chains(rows)
    return rows


def _linked_rows(function: ReplayedPlan) -> Iterator[Row]:
    decisions = {decision.origin.number: decision for decision in function.plan.decisions}
    producers: dict[int, Row] = {}
    rooms = _rooms(function)
    for index, step in enumerate(function.plan.program.steps):
        if step.call.kind == DEALLOCATE:
            continue
        decision = decisions.get(step.origin.number) if step.origin else None
        sources = [producers.get(value) for value in step.operands]
        answer, modelled = _answer(function.model, step.call, rooms[index])
        row = Row(index, step, function.replay.steps[index], decision, sources, answer, modelled)
        for source in dict.fromkeys(filter(None, sources)):
            source.readers.append(row)
        producers.update(dict.fromkeys(step.results, row))
        yield row


def _answer(model: OpModel, call: Call, room: int) -> tuple[Answer, bool]:
    if unruled.has_rules(call) and (answer := model.ask(call, room)).legal:
        return answer, True
    if measured := unruled.measured_answer(call, model, room):
        return measured, True
    return unruled.assumed_answer(call, model.chip), False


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


def _traffic(row: Row) -> Traffic:
    if not row.replayed.programs:
        return Traffic()
    written = read_back = 0
    for value, tensor in zip(row.step.results, row.call.results, strict=True):
        if tensor.placement.memory == "dram":
            written += tensor.bytes
            read_back += sum(min(tensor.bytes, _read_by(r)) for r in _running_on(row, value))
    return Traffic(2 * row.answer.dram_temporaries, written, read_back)


def _read_by(row: Row) -> int:
    """Bytes of intermediates that a step reads from DRAM. A slice or a lookup reads only a part."""
    written = sum(t.bytes for t in row.answer.results if t.placement.memory == "dram")
    return row.replayed.dram_bytes - written - 2 * row.answer.dram_temporaries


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


def _is_spilled(row: Row) -> bool:
    results = zip(row.step.results, row.call.results, strict=True)
    return any(t.placement.memory == "dram" and any(_running_on(row, v)) for v, t in results)


def _role(row: Row) -> Role:
    call = row.call
    if call.kind in unruled.COLLECTIVES or call.kind.startswith(("all_", "collective_")):
        return Role.COLLECTIVE
    if not row.replayed.programs:
        return Role.IDLE
    if not row.is_move:
        return Role.THROUGH_DRAM if _is_spilled(row) else Role.OP
    old, new = call.operands[0].placement, call.results[0].placement
    if old.in_l1 and _is_spilled(row):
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
