"""Fits the constants to measured kernels: robust least squares on the logarithm of time."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.answer import Kernel
from xdsl_ttnn.opmodel.cost.constants import (
    FUNCTION_PREFIX,
    LIMITS,
    OTHER_FUNCTION,
    Constants,
    names_for,
    orderings,
)
from xdsl_ttnn.opmodel.cost.demand import demand_of, priced_as
from xdsl_ttnn.opmodel.cost.model import CostModel
from xdsl_ttnn.opmodel.cost.profile import Profile

Vector = NDArray[np.float64]

_NOISE = 0.25  # a log error beyond this counts less and less
_STEPS = 30
_NUDGE = 1e-5
_RATE_MARGIN = math.log(1.1)  # by which a nearer memory stays the faster


class Sample(NamedTuple):
    arch: str
    kernel: Kernel
    us: float
    weight: float = 1.0


def samples_of(profiles: Iterable[Profile]) -> list[Sample]:
    """One for each distinct kernel of a report. Repeats add weight, but less than new kernels."""
    samples = []
    for profile in profiles:
        times: dict[Kernel, list[float]] = {}
        for kernel, us in profile.timings:
            times.setdefault(kernel, []).append(us)
        for kernel, found in times.items():
            weight = math.sqrt(len(found))
            samples.append(Sample(profile.chip.arch, kernel, statistics.median(found), weight))
    return samples


def fit(samples: Sequence[Sample], prior: Constants) -> dict[str, float]:
    """The constants that explain the samples best. Those without evidence keep their prior."""
    problem = _Problem(samples, prior)
    logs, damping = problem.made_physical(problem.prior), 1.0
    loss = problem.loss(logs)
    for _ in range(_STEPS):  # Levenberg-Marquardt, reweighted at each step
        curvature, slope = problem.normal_equations(logs)
        while damping < 1e6:
            step = np.linalg.solve(curvature + damping * np.eye(len(logs)), -slope)
            trial = problem.made_physical(logs + np.clip(step, -1, 1))
            if (trial_loss := problem.loss(trial)) < loss:
                logs, loss, damping = trial, trial_loss, damping / 3
                break
            damping *= 4
        else:
            break
    # Rounding hides the last digits, in which linear algebra libraries differ.
    return {name: float(f"{math.exp(logs[i]):.4g}") for name, i in problem.index.items()}


def refit(samples: Sequence[Sample], model: CostModel) -> dict[str, float]:
    """Fits from a model's constants, once each measured chip is scaled to its typical kernel.

    Without the scaling, a card that is slower throughout would look like a set of outliers.
    """
    prior = dict(model.constants)
    for arch in sorted({sample.arch for sample in samples}):
        own = [sample for sample in samples if sample.arch == arch]
        slowdown = statistics.median(s.us / model.kernel_us(s.kernel, CHIPS[arch]) for s in own)
        for name in prior:
            if name.startswith(f"{arch}.") and not name.endswith(".pcie_gbps"):
                prior[name] *= 1 / slowdown if name.endswith("_gbps") else slowdown
    return fit(samples, prior)


def _stiffness(name: str) -> float:
    """How hard the prior pulls. A chip's rates are known best, and a function's cost least."""
    if name.startswith(FUNCTION_PREFIX):
        return 0.05
    if name.endswith(("_gbps", ".phase_us", ".pace", ".fetch_us", ".multicast_us")):
        return 20.0
    return 8.0 if name.endswith(".start_us") else 4.0


class _Problem:
    def __init__(self, samples: Sequence[Sample], prior: Constants) -> None:
        used = [names_for(s.arch, priced_as(s.kernel), s.kernel.function) for s in samples]
        names = sorted(set(prior).union(*used))
        self.index = {name: i for i, name in enumerate(names)}
        values = [prior.get(name, prior[OTHER_FUNCTION]) for name in names]
        self.prior: Vector = np.log(np.maximum(values, LIMITS[0]))
        self.stiffness: Vector = np.array([_stiffness(name) for name in names])
        # The formulas take different numbers of constants. Short rows are padded, to no effect.
        self.lengths = [len(row) for row in used]
        longest = max(self.lengths)
        rows = [[self.index[name] for name in row] + [0] * (longest - len(row)) for row in used]
        self.columns = np.array(rows)
        self.demands = [demand_of(sample.kernel) for sample in samples]
        self.measured: Vector = np.log([sample.us for sample in samples])
        self.weights: Vector = np.array([sample.weight for sample in samples])

    def errors(self, rows: Vector) -> Vector:
        """Log errors, from a row of log constants for each sample."""
        cases = zip(self.demands, np.exp(rows).tolist(), self.lengths, strict=True)
        times = (demand.duration_us(row[:length]) for demand, row, length in cases)
        errors: Vector = np.log(np.fromiter(times, float)) - self.measured
        return errors

    def loss(self, logs: Vector) -> float:
        scaled = self.errors(logs[self.columns]) / _NOISE
        misfit = self.weights @ (_NOISE**2 * np.log1p(scaled**2))  # Cauchy's loss
        return float(misfit + _NOISE * self.stiffness @ (logs - self.prior) ** 2)

    def normal_equations(self, logs: Vector) -> tuple[Vector, Vector]:
        rows = logs[self.columns]
        errors = self.errors(rows)
        jacobian = np.zeros((len(errors), len(logs)))
        for slot, nudge in enumerate(np.eye(rows.shape[1]) * _NUDGE):
            change = (self.errors(rows + nudge) - errors) / _NUDGE
            jacobian[np.arange(len(errors)), self.columns[:, slot]] += change
        weighted = jacobian.T * (self.weights / (1 + (errors / _NOISE) ** 2))
        pull = _NOISE * self.stiffness
        return weighted @ jacobian + np.diag(pull), weighted @ errors + pull * (logs - self.prior)

    def made_physical(self, logs: Vector) -> Vector:
        logs = np.clip(logs, math.log(LIMITS[0]) + 1, math.log(LIMITS[1]) - 1)
        for slower, faster in orderings():
            least = logs[self.index[slower]] + _RATE_MARGIN
            logs[self.index[faster]] = max(logs[self.index[faster]], least)
        share = self.index["l1_page_share"]
        logs[share] = min(logs[share], 0)
        return logs
