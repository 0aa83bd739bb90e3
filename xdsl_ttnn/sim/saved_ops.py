"""Judges the results that a script saved on a device, op by op.

Each op is simulated on the operands that the device gave it. So errors do not add up along the
program, and only an op that is itself wrong is found off.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.ops import view
from xdsl_ttnn.sim.executable import Executable
from xdsl_ttnn.sim.memory import Held
from xdsl_ttnn.sim.ops import KERNELS
from xdsl_ttnn.sim.rounding import BLOCK_FLOATS, Array
from xdsl_ttnn.sim.running import complete_inputs, execute

FINISHED = "finished"  # the last entry of a run that reached its end
# A copy may pass through a 16-bit register. Products at the lowest fidelity are off by 3 to 6%.
_COPYING, _COMPUTING, _FEW_BITS = 2.0**-7, 2.0**-3, 0.5
# These results take in their tile padding, which may hold anything. The real rows are as many as
# this dimension of the operand has.
_PADDED_ROWS = {"rotary_embedding": -2, "nlp_concat_heads_decode": -3}
_OUTLIER = 4  # rounding puts single elements this many times further off than their tile


class OpVerdict(NamedTuple):
    step: Step
    error: float  # see `local_error`
    tolerance: float
    at: tuple[int, ...]  # the element that is furthest off, after its device's number
    found: float
    expected: float

    @property
    def off(self) -> bool:
        return not self.error <= self.tolerance


class SavedRun(NamedTuple):
    verdicts: tuple[OpVerdict, ...]  # one for each saved result, in the order of the run
    stopped_at: Step | None  # the op that was under way, if the run did not finish


def entry_name(program: Program, index: int, place: int) -> str:
    """What a step's result is saved as. An op that updates in place saves that operand."""
    return f"{quote(program.name, safe='')}.{index}" + (f".{place}" if place else "")


def written_operand(call: Call) -> int | None:
    return next(iter(view(call).written), None) if call.kind in KERNELS else None


def judge_ops(
    executable: Executable,
    saved: Mapping[str, Array],
    tolerance: float | None = None,
    checked: bool = True,
) -> SavedRun:
    """`saved` is what the executable's script wrote for `--save-ops`."""
    if tolerance is not None and not 0 <= tolerance < float("inf"):
        raise TTNNError("the tolerance must be a finite number, zero or more")
    names = [f"arg{index}" for index in range(len(executable.entry.arguments))]
    if missing := [name for name in names if name not in saved]:
        raise TTNNError(f"no {missing[0]} was saved: this is not from this plan's --save-ops")
    judge = _Judge(saved, set(saved) - {*names, FINISHED}, tolerance)
    inputs = complete_inputs(executable, {name: saved[name] for name in names}, 0)
    execute(executable, inputs, checked, judge.watch)
    if judge.unread:
        raise TTNNError(f"no op has the saved result {min(judge.unread)}: it is of another plan")
    return SavedRun(tuple(judge.verdicts), None if FINISHED in saved else judge.first_unsaved)


def local_error(found: Array, expected: Array) -> tuple[float, tuple[int, ...]]:
    """The relative error of the worst tile or element, and the place of the worst element.

    A faulty kernel often spoils one tile or one row, which an error over the whole would hide.
    Errors are relative to the root mean square of the whole, or to the part's if that is larger.
    """
    found, expected = found.astype(np.float64), expected.astype(np.float64)
    same = (found == expected) | (np.isnan(found) & np.isnan(expected))
    if same.all():
        return 0.0, (0,) * found.ndim
    with np.errstate(all="ignore"):
        misses = np.where(
            same, 0, np.nan_to_num(np.abs(found - expected), nan=np.inf, posinf=np.inf)
        )
        sizes = np.where(np.isfinite(expected), np.abs(expected), 0)
        typical = np.sqrt(np.mean(sizes**2)) or 1.0
        elements = misses / np.maximum(sizes, typical)
        tiles = _tile_rms(misses) / np.maximum(_tile_rms(sizes), typical)
    at = tuple(map(int, np.unravel_index(np.argmax(elements), found.shape)))
    return float(max(tiles.max(), elements.max() / _OUTLIER)), at


def _tile_rms(values: Array) -> Array:
    squares = values.reshape(-1, values.shape[-1]) ** 2
    sums = np.stack([squares, np.ones_like(squares)])
    for axis in (1, 2):
        sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], TILE), axis)
    return np.asarray(np.sqrt(sums[0] / sums[1]))


def _usual_tolerance(call: Call) -> float:
    dtypes = {tensor.dtype for tensor in (*call.operands, *call.results)}
    if any(BLOCK_FLOATS.get(dtype, 8) <= 3 for dtype in dtypes):
        return _FEW_BITS
    copies = call.kind in KERNELS and KERNELS[call.kind].copies
    return _COPYING if copies and dtypes.isdisjoint(BLOCK_FLOATS) else _COMPUTING


class _Judge:
    def __init__(self, saved: Mapping[str, Array], unread: set[str], tolerance: float | None):
        self._saved, self.unread, self._tolerance = saved, unread, tolerance
        self.verdicts: list[OpVerdict] = []
        self.first_unsaved: Step | None = None  # since the last one that was saved

    def watch(
        self, program: Program, index: int, operands: Sequence[Held], results: Sequence[Held]
    ) -> None:
        """Compares a step's results with the saved ones, and puts those in their place."""
        step = program.steps[index]
        written = written_operand(step.call)
        for place, held in enumerate(results if written is None else [operands[written]]):
            name = entry_name(program, index, place)
            if name not in self.unread:  # a function that is called again was saved only once
                self.first_unsaved = self.first_unsaved or step
                continue
            self.unread.remove(name)
            self.first_unsaved = None
            found, expected = self._saved[name], np.stack(held.shards)
            if found.shape[1:] != expected.shape[1:] or len(found) not in (1, len(expected)):
                message = f"the saved result {name} has another shape: it is of another plan"
                raise TTNNError(message, step.origin.position if step.origin else None)
            found = np.broadcast_to(found, expected.shape)
            self.verdicts.append(self._verdict(step, operands, found, expected))
            shards = tuple(found.astype(expected.dtype))
            if written is None:
                held.shards = shards
            else:
                held.write(shards)

    def _verdict(
        self, step: Step, operands: Sequence[Held], found: Array, expected: Array
    ) -> OpVerdict:
        compared = found, expected
        if step.call.kind == "argmax":  # any of several equal elements is the largest
            values = np.stack(operands[0].shards)
            compared = _picked(step.call, values, found), _picked(step.call, values, expected)
        elif padded := _PADDED_ROWS.get(step.call.kind):
            rows = step.call.operands[0].shape[padded]
            compared = found[..., :rows, :], expected[..., :rows, :]
        error, at = local_error(*compared)
        tolerance = _usual_tolerance(step.call) if self._tolerance is None else self._tolerance
        values_at = (float(each[at]) if each.size else 0.0 for each in (found, expected))
        return OpVerdict(step, error, tolerance, at, *values_at)


def _picked(call: Call, values: Array, places: Array) -> Array:
    """The elements that an argmax names on each device; NaN for a place outside its operand."""
    dim = call.attrs.get("dim")
    if dim is None:
        rows = values.reshape(len(values), -1)
    else:
        rows = np.moveaxis(values, dim if dim < 0 else dim + 1, -1)
        rows = rows.reshape(-1, rows.shape[-1])
    flat = places.reshape(-1).astype(np.int64)
    inside = (flat >= 0) & (flat < rows.shape[1])
    picked = rows[np.arange(len(rows)), np.where(inside, flat, 0)]
    return np.where(inside, picked, np.nan).reshape(places.shape)
