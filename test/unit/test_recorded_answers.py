"""The analytical model against answers that `benchmarks/agreement.py --record` got from ttnn."""

from functools import cache
from pathlib import Path

import pytest

from xdsl_ttnn.opmodel.library.comparison import compare
from xdsl_ttnn.opmodel.library.recording import read_recording
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rules import RULES

RECORDED = Path(__file__).parent / "recorded"
FAMILIES = sorted({"rare", *(rule.family for rule in RULES.values())})
every_family = pytest.mark.parametrize("family", FAMILIES)


@cache
def answers(family):
    """Each recorded entry, with the analytical model's answer and how the two compare."""
    found = []
    for entry in read_recording(RECORDED / f"{family}.jsonl.gz"):
        ours = AnalyticalModel(entry.chip).ask(entry.call, entry.room)
        found.append((entry, ours, compare(entry.call, ours, entry.answer)))
    return found


@every_family
def test_recording_has_legal_and_illegal_calls_on_both_chips(family):
    kinds = {(entry.chip.arch, entry.answer.legal) for entry, _, _ in answers(family)}
    assert len(kinds) == 4
    assert len(answers(family)) >= 200


def test_the_library_has_accepted_a_recorded_call_of_every_op_with_a_rule():
    entries = (entry for family in FAMILIES for entry, ours, _ in answers(family) if ours.legal)
    assert set(RULES) - {entry.call.kind for entry in entries} == {"slice"}  # now `slice_static`


@every_family
def test_model_never_contradicts_the_library(family):
    faults = [f"{c.faults}: {entry.call}" for entry, _, c in answers(family) if c.faults]
    assert faults == []


@every_family
def test_model_accepts_most_tiled_calls_and_is_close_on_them(family):
    wanted = [
        (ours, comparison)
        for entry, ours, comparison in answers(family)
        if entry.answer.legal and not hazard(entry.call)
        if all(first.tiled for first in entry.call.operands[:1])
    ]
    accepted = [comparison for ours, comparison in wanted if ours.legal]
    assert len(accepted) >= 0.90 * len(wanted) > 0
    assert sum(comparison.within_tenth for comparison in accepted) >= 0.95 * len(accepted)
