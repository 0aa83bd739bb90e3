"""The programs that a step launches in turn, and which L1 buffers each of them meets."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl_ttnn.targets.report.flow import ReplayedPlan, Row


class Launch(NamedTuple):
    kind: str  # empty if the model only assumes the program
    cores: int
    circular_bytes: int


@dataclass
class Lifetime:
    """Where a buffer's life starts in its first step, and ends in its last."""

    start: int = 0  # the launches of its first step that come before it
    end: int | None = None  # those of its last step that come before its release; None for all


def launches(row: Row) -> tuple[Launch, ...]:
    runs = [(row.answer.kernels[e.buffer], e.size) for e in row.answer.events if e.verb == "run"]
    return tuple(Launch(k.kind if row.modelled else "", k.cores, size) for k, size in runs)


def lifetimes(function: ReplayedPlan, rows: Sequence[Row]) -> list[Lifetime]:
    """One for each span of the replay, which lists them in the order of their allocation."""
    spans, arguments = function.replay.spans, len(function.plan.program.arguments)
    found = [Lifetime() for _ in spans]
    holding = {value: number for number, span in enumerate(spans) for value in span.values}
    allocated: defaultdict[int, deque[int]] = defaultdict(deque)
    for number, span in enumerate(spans):
        if not span.values or span.values[0] >= arguments:
            allocated[span.first].append(number)
    for row in rows:
        buffers = {i: holding[v] for i, v in enumerate(row.step.operands) if v in holding}
        waiting, launched = allocated[row.index], 0
        for verb, buffer, size in row.answer.events:
            if verb == "run":
                launched += 1
            elif verb == "allocate":
                if waiting and spans[waiting[0]].size == size:  # one that overflows has no span
                    buffers[buffer] = waiting.popleft()
                    found[buffers[buffer]].start = launched
            elif buffer in buffers and spans[buffers[buffer]].last == row.index:
                found[buffers.pop(buffer)].end = launched
    return found
