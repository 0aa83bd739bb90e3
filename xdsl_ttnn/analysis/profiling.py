"""Matches the kernels of a profiler report to the steps of programs, by order, kind and shapes."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import PurePath

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import MeasuredStep, ProfileMatch
from xdsl_ttnn.graph.program import DEALLOCATE, Program
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import UPLOAD, Kernel
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.kernel_names import kind_of
from xdsl_ttnn.opmodel.cost.measured import Launch, Measurements
from xdsl_ttnn.opmodel.cost.profile import Profile, Timing
from xdsl_ttnn.opmodel.model import OpModel

_MODELLED_AS = {"slice_write": "sharded_to_interleaved"}  # a strip's result, written to DRAM
_READ_A_HALO = frozenset({"conv2d", "pool", "upsample"})  # whose shape is the library's affair


def measure(profile: Profile, programs: Sequence[Program], model: OpModel) -> Measurements:
    """A row counts for one launch at most. Of several runs in the report, the last is taken."""
    on_chips = zip(profile.timings, profile.devices, strict=True)
    rows = [timing for timing, device in on_chips if device == profile.devices[0]]
    reported, misplaced = len(rows), 0
    sequences = [[k for s in p.steps for k in _launches(s.call, model)] for p in programs]
    times: defaultdict[Launch, list[float]] = defaultdict(list)
    for launches in sorted(sequences, key=len, reverse=True):
        kernels = list(map(_as_kernel, launches))
        pairs = _align(kernels, rows, lambda a, b: _agree(a, b) and _placed_alike(a, b))
        for launch, row in pairs:
            times[launches[launch]].append(rows[row].us)
        if len(pairs) < len(kernels):
            misplaced += len(_align(kernels, rows, _agree)) - len(pairs)
        taken = {row for _, row in pairs}
        rows = [timing for row, timing in enumerate(rows) if row not in taken]
    counts = reported, sum(map(len, sequences)), sum(map(len, times.values())), misplaced
    match = ProfileMatch(PurePath(profile.name).name, *counts)
    return Measurements(model.chip, {launch: tuple(us) for launch, us in times.items()}, match)


def measured_steps(
    program: Program, measurements: Measurements, model: OpModel, formula: CostModel
) -> Iterator[MeasuredStep]:
    """The steps of which every kernel has been measured.

    Equal kernels take their own times in turn if they are as many as were measured, and else
    the median.
    """
    times = measurements.times if measurements.chip == model.chip else {}
    by_step = [_launches(step.call, model) for step in program.steps]
    counts, seen = Counter(k for launches in by_step for k in launches), Counter[Launch]()

    def measured(launch: Launch) -> float:
        seen[launch] += 1
        found = times[launch]
        return found[seen[launch] - 1] if len(found) == counts[launch] else statistics.median(found)

    def estimated(launch: Launch) -> float:
        if isinstance(launch, Kernel):
            return formula.kernel_us(launch, model.chip)
        return max(formula.unmodelled_us(launch, model.chip) - formula.launch_us, 0.0)

    for index, launches in enumerate(by_step):
        found = [measured(launch) for launch in launches if launch in times]
        if launches and len(found) == len(launches):
            estimate = math.fsum(map(estimated, launches))
            yield MeasuredStep(index, program.steps[index], estimate, math.fsum(found))


def _launches(call: Call, model: OpModel) -> Sequence[Launch]:
    if unruled.has_rules(call) and (answer := model.ask(call)).legal:
        return [kernel for kernel in answer.kernels if kernel.kind != UPLOAD]
    on_host = any(t.placement.memory == "system_memory" for t in (*call.operands, *call.results))
    return () if on_host or call.kind == DEALLOCATE or unruled.launches_nothing(call) else (call,)


def _as_kernel(launch: Launch) -> Kernel:
    if isinstance(launch, Kernel):
        return launch
    return Kernel(kind_of(launch.kind), 0, launch.operands, launch.results)


def _align(
    kernels: Sequence[Kernel], rows: Sequence[Timing], agree: Callable[[Kernel, Kernel], bool]
) -> list[tuple[int, int]]:
    """The longest common subsequence, as pairs of indices. It prefers later rows.

    This is Hyyrö's bit-parallel form, as a report may have 100,000 rows. Each integer is a line of
    the usual table, with a zero bit wherever the length grows.
    """
    places: defaultdict[Kernel, int] = defaultdict(int)
    for index, timing in enumerate(rows):
        places[timing.kernel] |= 1 << index

    @cache
    def matching(kernel: Kernel) -> int:
        return sum(bits for reported, bits in places.items() if agree(kernel, reported))

    lines = [every := (1 << len(rows)) - 1]
    for kernel in kernels:
        hits = lines[-1] & matching(kernel)
        lines.append(((lines[-1] + hits) | (lines[-1] - hits)) & every)
    pairs, end = [], len(rows)
    for index in reversed(range(len(kernels))):
        before = (1 << end) - 1
        last = (matching(kernels[index]) & before).bit_length() - 1
        if last >= 0 and _length(lines[index], last) + 1 == _length(lines[index + 1], end):
            pairs.append((index, end := last))
    return pairs[::-1]


def _length(line: int, rows: int) -> int:
    return rows - (line & ((1 << rows) - 1)).bit_count()


def _agree(planned: Kernel, reported: Kernel) -> bool:
    if planned.kind not in (reported.kind, _MODELLED_AS.get(reported.kind)):
        return False
    if planned.kind not in _READ_A_HALO and not _first_alike(planned.reads, reported.reads):
        return False
    return planned.kind == "halo" or _first_alike(planned.writes, reported.writes)


def _first_alike(planned: Sequence[Tensor], reported: Sequence[Tensor]) -> bool:
    """Older reports give padded shapes, and the library flattens images as it goes."""
    if not planned or not reported:
        return True
    return planned[0].tiles == reported[0].tiles or _flat(planned[0]) == _flat(reported[0])


def _flat(tensor: Tensor) -> tuple[int, int]:
    *rows, columns = tensor.shape or (1,)
    return ceil_div(math.prod(rows), TILE), ceil_div(columns, TILE)


def _placed_alike(planned: Kernel, reported: Kernel) -> bool:
    """A time from another memory or data type says nothing about this call."""
    pairs = [
        pair
        for sides in ((planned.reads, reported.reads), (planned.writes, reported.writes))
        for pair in zip(*(side[:1] for side in sides), strict=False)
    ]
    return all(
        (a.placement.memory, a.placement.scheme, a.tile_bytes)
        == (b.placement.memory, b.placement.scheme, b.tile_bytes)
        for a, b in pairs
    )
