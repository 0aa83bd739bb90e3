"""How well a cost model predicts measured kernels."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl_ttnn.opmodel.cost.model import CostModel
from xdsl_ttnn.opmodel.cost.profile import Profile


class Prediction(NamedTuple):
    kind: str
    estimated_us: float
    measured_us: float


class Score(NamedTuple):
    kernels: int
    median_error: float  # relative, over all kernels, those of unknown kinds too
    covered_share: float  # of the measured time, in kernels of a known kind
    total_ratio: float  # estimated over measured


def predictions(model: CostModel, profiles: Iterable[Profile]) -> list[Prediction]:
    return [
        Prediction(kernel.kind, model.kernel_us(kernel, profile.chip), us)
        for profile in profiles
        for kernel, us in profile.timings
    ]


def score(found: Sequence[Prediction]) -> Score:
    total = math.fsum(p.measured_us for p in found)
    return Score(
        len(found),
        round(statistics.median(abs(p.estimated_us / p.measured_us - 1) for p in found), 4),
        round(math.fsum(p.measured_us for p in found if p.kind != "other") / total, 4),
        round(math.fsum(p.estimated_us for p in found) / total, 4),
    )


def scores_by_kind(found: Sequence[Prediction]) -> dict[str, Score]:
    kinds = sorted({p.kind for p in found})
    return {kind: score([p for p in found if p.kind == kind]) for kind in kinds}
