"""Runs two executables on the same inputs, and compares all that a caller can see."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.sim.executable import Executable
from xdsl_ttnn.sim.rounding import BLOCK_FLOATS, Array, rounded
from xdsl_ttnn.sim.running import Inputs, Outcome, argument_shapes, complete_inputs, execute

# Splitting a sum rounds each part. Floats get 16 roundings; block floats, which are coarse, fewer;
# float32, whose sums round at every term, more.
_TOLERANCES = {"f32": 2.0**-14, "f16": 2.0**-7, "bf16": 2.0**-4}
_TOLERANCES |= {dtype: 2.0**-3 if bits > 3 else 0.5 for dtype, bits in BLOCK_FLOATS.items()}
# A rewritten network rounds otherwise in every layer, so single elements may stray further.
_STRAY, _FARTHEST = 16, 0.5


class Verdict(NamedTuple):
    name: str  # `result0`, or `arg3` for an argument that is updated in place
    detail: str
    differs: bool = False
    vacuous: bool = False  # the same in both, but with no finite value, which proves nothing

    def __str__(self) -> str:
        return f"{self.name}: {self.detail}"


@dataclass(frozen=True)
class Comparison:
    """True if the two agree."""

    verdicts: tuple[Verdict, ...]
    tolerance: float  # 0 for bit for bit
    outcomes: tuple[Outcome, Outcome]

    @property
    def differs(self) -> bool:
        return any(verdict.differs for verdict in self.verdicts)

    def __bool__(self) -> bool:
        return bool(self.verdicts) and not any(v.differs or v.vacuous for v in self.verdicts)

    @property
    def conclusion(self) -> str:
        if self.differs:
            return "the values differ"
        if not self:
            cause = "an output holds no finite value" if self.verdicts else "there is no output"
            return f"the comparison proves nothing: {cause}"
        within = f"within a tolerance of {self.tolerance:.3g}" if self.tolerance else "bit for bit"
        return f"the values agree {within}"

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.verdicts), self.conclusion])


def compare_executables(
    first: Executable,
    second: Executable,
    inputs: Inputs | None,
    seed: int,
    tolerance: float | None,
    checked: bool,
) -> Comparison:
    if tolerance is not None and not 0 <= tolerance < float("inf"):
        raise TTNNError("the tolerance must be a finite number, zero or more")
    _require_same_arguments(first, second)
    # An unsplit function shows the true fan-ins and table sizes.
    source = second if first.record and not second.record else first
    values = complete_inputs(source, inputs, seed)
    a, b = (execute(each, _retyped(values, source, each), checked) for each in (first, second))
    # A simplified file and its own plan must still agree bit for bit.
    overall = tolerance is None and first.rewritten != second.rewritten
    if tolerance is None:
        coarsest = max((_TOLERANCES.get(dtype, 0.0) for dtype in a.dtypes | b.dtypes), default=0.0)
        tolerance = coarsest if first.record or second.record or overall else 0.0
    return Comparison(tuple(_verdicts(a, b, tolerance, overall)), tolerance, (a, b))


def _require_same_arguments(first: Executable, second: Executable) -> None:
    ours, theirs = argument_shapes(first), argument_shapes(second)
    if ours == theirs:
        return
    problem = f"it takes {len(theirs)} tensors, and the other {len(ours)}"
    if len(ours) == len(theirs):
        index = next(i for i, shape in enumerate(ours) if shape != theirs[i])
        problem = f"its arg{index} has the shape {theirs[index]}, and the other's {ours[index]}"
    raise TTNNError(f"@{second.entry.name} cannot be compared: {problem}", second.entry.position)


def _retyped(values: list[Array], source: Executable, target: Executable) -> list[Array]:
    triples = zip(values, source.entry.arguments, target.entry.arguments, strict=True)
    return [v if old.dtype == new.dtype else rounded(v, new.dtype) for v, old, new in triples]


def _verdicts(a: Outcome, b: Outcome, tolerance: float, overall: bool) -> list[Verdict]:
    if len(a.results) != len(b.results):
        return [Verdict("results", f"{len(a.results)} against {len(b.results)}", differs=True)]
    pairs = {f"result{i}": pair for i, pair in enumerate(zip(a.results, b.results, strict=True))}
    for i in sorted(a.updated.keys() | b.updated.keys()):
        pairs[f"arg{i}"] = a.updated.get(i, a.inputs[i]), b.updated.get(i, b.inputs[i])
    with np.errstate(all="ignore"):
        return [_verdict(name, *pair, tolerance, overall) for name, pair in pairs.items()]


def _verdict(name: str, a: Array, b: Array, tolerance: float, overall: bool) -> Verdict:
    """With `overall`, the tolerance holds for the elements' root mean square."""
    if a.shape != b.shape:
        return Verdict(name, f"the shape {a.shape} against {b.shape}", differs=True)
    same = ((a == b) & (np.signbit(a) == np.signbit(b))) | (np.isnan(a) & np.isnan(b))
    wrong, detail = ~same, "identical"
    if wrong.any() and tolerance and "f" in (a.dtype.kind, b.dtype.kind):
        errors = np.where(same | (a == b), 0, _relative_errors(a, b))
        typical = np.sqrt(np.square(errors).mean())
        limit = (
            min(_STRAY * tolerance, _FARTHEST) if overall and typical <= tolerance else tolerance
        )
        wrong, detail = (
            ~(errors <= limit),
            f"{_closeness(a, b)}, largest relative error {errors.max():.3g}",
        )
    if wrong.any():
        at = tuple(map(int, np.unravel_index(np.argmax(wrong), a.shape)))
        count = f"{np.count_nonzero(wrong):,} of {a.size:,} elements differ"
        first = f"first at {list(at)}: {a[at]} against {b[at]}"
        return Verdict(name, f"{count}, {first}; {_closeness(a, b)}", differs=True)
    if a.size and not np.isfinite(a).any():
        return Verdict(name, "no finite value in either", vacuous=True)
    return Verdict(name, detail)


def _closeness(a: Array, b: Array) -> str:
    """Pearson's correlation, as tt-metal's tests give it, over the elements that are finite."""
    finite = np.isfinite(a) & np.isfinite(b)
    x, y = (each[finite].astype(np.float64) for each in (a, b))
    pcc = f"{np.corrcoef(x, y)[0, 1]:.6f}" if x.size > 1 and x.std() and y.std() else "undefined"
    return f"PCC {pcc}, largest error {np.abs(x - y).max(initial=0):.3g}"


def _relative_errors(a: Array, b: Array) -> Array:
    """A sum that cancels keeps the error of its terms, so the typical size counts too.

    That is the median, as a mask's huge values would swamp a mean.
    """
    a, b = a.astype(np.float64), b.astype(np.float64)
    sizes = np.maximum(np.abs(a), np.abs(b))
    usable = sizes[np.isfinite(sizes) & (sizes > 0)]
    typical = np.quantile(usable, 0.5, method="lower") if usable.size else 0.0
    return np.asarray(np.abs(a - b) / (sizes + typical))
