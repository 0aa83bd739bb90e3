"""The record of trials: a sorted file for each op family, with a line for each trial."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.evidence.classes import class_of
from xdsl_ttnn.opmodel.rules import RULES

FOLDER = Path(__file__).with_name("trials")

PASSED = "passed"
IMPRECISE = "imprecise"  # a little off, as is the library's own call from DRAM
PROVING = frozenset({PASSED, IMPRECISE})
FAILED = frozenset({"wrong", "hung", "crashed"})
UNSUPPORTED = "unsupported"  # the simulator stopped at one of its own limits
USED = "used"  # not a trial: the source's own plans or models make such a call

UNPROVEN = "unproven: no call of its class has passed with real kernels"
Gate = Callable[[Call], bool]  # whether the planner may propose a call


class Trial(NamedTuple):
    call_class: str
    source: str  # the chip's architecture; for `used`, tt-mlir or tt-metal
    verdict: str
    error: str
    example: str  # the op, and its tensors' shapes and shards


def read_trials(path: Path) -> list[Trial]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [Trial(*line.split("\t")) for line in lines]


def family_file(family: str, folder: Path = FOLDER) -> Path:
    return folder / f"{family}.txt"


def proven_classes(trials: Iterable[Trial]) -> frozenset[str]:
    """Those that never failed, and either passed or are in use where the simulator cannot tell."""
    verdicts: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        verdicts[trial.call_class].add(trial.verdict)
    return frozenset(
        name
        for name, seen in verdicts.items()
        if FAILED.isdisjoint(seen) and (PROVING & seen or {UNSUPPORTED, USED} <= seen)
    )


def is_proven(call: Call) -> bool:
    """Whether the planner may propose the call, whose op must have rules."""
    return class_of(call) in _proven(RULES[call.kind].family)


def admit_all(call: Call) -> bool:
    return True


@lru_cache(maxsize=len(RULES))
def _proven(family: str) -> frozenset[str]:
    return proven_classes(read_trials(family_file(family)))
