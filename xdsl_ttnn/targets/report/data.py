"""The page's data. What repeats is stored once and named by its index; model.js unpacks it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from pathlib import PurePath
from typing import Any

from xdsl_ttnn.analysis.check.checker import Span
from xdsl_ttnn.analysis.steering.naming import Names
from xdsl_ttnn.analysis.steering.overrides import spell
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Figures, MeasuredStep, RunnerUp
from xdsl_ttnn.graph.program import Origin, Program
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.targets.report.costliest import Ranking, rankings
from xdsl_ttnn.targets.report.flow import ReplayedPlan, Row, blamed_steps, rows_of
from xdsl_ttnn.targets.report.launches import Lifetime, launches, lifetimes
from xdsl_ttnn.targets.sections import sections
from xdsl_ttnn.targets.statistics import configs, op_name, time_note, total


def page_data(functions: Sequence[ReplayedPlan]) -> dict[str, Any]:
    plans = [function.plan for function in functions]
    rows = [rows_of(function) for function in functions]
    every = [row for some in rows for row in some]
    packer = _Packer(every, Names([plan.program for plan in plans]))
    files = (plan.program.position.file for plan in plans if plan.program.position)
    return {
        "file": PurePath(next(files, "")).name,
        "note": time_note(plans),
        "before": _figures(total(plan.before for plan in plans)),
        "after": _figures(total(plan.after for plan in plans)),
        "bound": _time(sum(plan.lower_bound_us for plan in plans)),
        "sections": sections(plans),
        "rankings": [packer.ranking(ranking) for ranking in rankings(every)],
        "functions": [packer.function(*pair) for pair in zip(functions, rows, strict=True)],
        **{name: list(table) for name, table in packer.tables.items()},
    }


def _time(microseconds: float) -> float:
    return round(microseconds, 3) + 0.0


def _figures(figures: Figures) -> dict[str, Any]:
    return figures._replace(estimated_us=_time(figures.estimated_us))._asdict()


class _Packer:
    def __init__(self, rows: Sequence[Row], names: Names) -> None:
        self.numbers, self.names = {row: number for number, row in enumerate(rows)}, names
        self.tables: dict[str, dict[Hashable, int]] = {
            name: {} for name in ("strings", "tensors", "calls", "runnersUp", "launches")
        }
        self.tensor, self.call = cache(self._tensor), cache(self._call)

    def function(self, function: ReplayedPlan, rows: Sequence[Row]) -> dict[str, Any]:
        program, chip = function.plan.program, function.model.chip
        indices, tensors = [row.index for row in rows], program.tensors()
        measured = {step.number: step for step in function.plan.measured}

        def column(step: int) -> int:
            """A deallocation has no row, and goes with the one before it."""
            return max(0, bisect_right(indices, step) - 1)

        def packed(span: Span, life: Lifetime) -> list[int | None]:
            held = [span.values[0], self.tensor(tensors[span.values[0]])] if span.values else []
            first, last = column(span.first), column(span.last)
            return [span.address, span.size, first, life.start, last, life.end, *held]

        return {
            "name": program.name,
            "policy": function.plan.policy,
            "line": program.position.line if program.position else 0,
            "time": _time(function.plan.after.estimated_us),
            "chip": {**chip._asdict(), "l1_top": chip.l1_top},
            "arguments": {
                value: self.string(program.value_names.get(value, ""))
                for row in rows
                for value in row.step.operands
                if value < len(program.arguments)
            },
            "rows": [self._row(row, program, measured.get(row.index)) for row in rows],
            "spans": list(map(packed, function.replay.spans, lifetimes(function, rows))),
            "diagnostics": [
                (
                    found.severity,
                    self.string(found.message),
                    found.position.line if found.position else 0,
                    None if step is None else column(step),
                    [self.string(note) for note in found.notes],
                )
                for found, step in blamed_steps(function)
            ],
        }

    def ranking(self, ranking: Ranking) -> dict[str, Any]:
        costs = [
            (self.numbers[cost.row], cost.repeats, _time(cost.estimated_us), cost.dram_bytes)
            for cost in ranking.costliest
        ]
        return {"title": ranking.title, "count": ranking.row_count, "costs": costs}

    def string(self, text: str) -> int:
        return self._stored("strings", text)

    def _stored(self, table: str, entry: Hashable) -> int:
        entries = self.tables[table]
        return entries.setdefault(entry, len(entries))

    def _row(self, row: Row, program: Program, measured: MeasuredStep | None) -> list[Any]:
        """In the order of `unpackRow` in model.js."""
        origin, decision = row.step.origin or Origin(-1), row.decision
        steerable = unruled.has_rules(row.call) and row.call.results and not row.is_move
        handle = self.names.unique(origin, program.name) if steerable else ""
        runners_up = tuple(self._runners_up(decision.runners_up if decision else (), handle))
        return [
            self.call(row.call),
            self.string(row.role.value),
            self.string(origin.name),
            self.string(origin.ssa_name.partition("#")[0]),
            origin.position.line if origin.position else 0,
            row.step.operands,
            row.step.results,
            self.numbers[row.copy_of] if row.copy_of else None,
            row.chain,
            _time(row.replayed.estimated_us),
            row.traffic if any(row.traffic) else (),
            int(row.replayed.faulty),
            self._stored("launches", launches(row)),
            self.string(decision.reason if decision else ""),
            self._stored("runnersUp", runners_up),
            self.string(handle),
            *([_time(measured.estimated_us), _time(measured.measured_us)] if measured else []),
        ]

    def _runners_up(self, others: Sequence[RunnerUp], handle: str) -> Iterator[tuple[int, ...]]:
        for other in others:
            # Without the op's own name, the layers of a model share their lists.
            around = other.override.partition(f"={handle}=") if handle else (other.override,)
            override = tuple(self.string(part) for part in around[::2] if part)
            yield self.call(other.call), self.string(other.why), *override

    def _call(self, call: Call) -> int:
        settings = [(key, _described(record)) for key, record in configs(call).items()]
        entry = (
            self.string(op_name(call)),
            tuple(map(self.tensor, call.operands)),
            tuple(map(self.tensor, call.results)),
            tuple((self.string(key), self.string(text)) for key, text in settings),
        )
        return self._stored("calls", entry)

    def _tensor(self, tensor: Tensor) -> int:
        placement = tensor.placement
        entry = (
            self.string("x".join([*map(str, tensor.shape), tensor.dtype])),
            self.string(str(placement)),
            self.string(placement.scheme if placement.in_l1 else placement.memory),
            self.string(spell(placement)),
            int(placement.tiled),
            placement.cores if placement.in_l1 else (),
        )
        return self._stored("tensors", entry)


def _described(value: object) -> str:
    if isinstance(value, Record):
        fields = ", ".join(f"{key} = {_described(value[key])}" for key in sorted(value))
        return f"{value.name}<{fields}>"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_described, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
