"""What the terminal's summary says, and how it is laid out."""

import re
from dataclasses import replace

import pytest
from report_inputs import CLASH, ir_text, large_temporaries, planned

import xdsl_ttnn
from xdsl_ttnn.graph.plan import Figures


@pytest.fixture(scope="module")
def plan():
    return planned()[1][0]


def test_columns_never_run_together(plan):
    huge = Figures(1e12, 10**15, 10**9, 10**9, 10**7, 10**7, 10**7, 10**7)
    text = xdsl_ttnn.summary([replace(plan, policy="GreedyL1Interleaved", before=huge, after=huge)])
    table = text.splitlines()[:8]
    assert [len(re.split(r"  +", line.strip())) for line in table] == [3] * 8
    assert len(set(map(len, table))) == 1


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (100, 80, "faster: an estimated 20.0% less time, or 1.25 times the input's speed."),
        (100, 0, "faster: an estimated 100.0% less time."),
        (100, 103, "slower: an estimated 3.0% more time."),
        (0, 3, "slower: an estimated 3.0 µs more time."),
        (100, 100.01, "estimated to be as fast as the input."),
        (0, 0, "estimated to be as fast as the input."),
    ],
)
def test_it_says_how_much_faster_the_plan_is(plan, before, after, said):
    text = xdsl_ttnn.summary([replace(plan, before=Figures(before), after=Figures(after))])
    assert f"The plan is {said}" in text.splitlines()
    assert "crash" not in text


def test_it_says_that_the_input_would_crash():
    crash = "The input would crash: the memory check finds 1 fault in it."
    text = xdsl_ttnn.summary(xdsl_ttnn.describe(xdsl_ttnn.parse(ir_text(CLASH), "a/model.mlir")))
    assert f"{crash}\n  model.mlir:4:3   ttnn.matmul clashes in L1" in text
    assert "The plan" not in text
    _, (mended,) = planned(ir_text(CLASH))
    assert f"{crash} The plan has none.\n" in xdsl_ttnn.summary([mended])
    unmended = replace(mended, warnings=mended.input_errors)
    assert f"{crash} The plan has 1 of them too.\n" in xdsl_ttnn.summary([unmended])


def test_a_runner_up_that_does_not_fit_blames_its_temporaries():
    text = xdsl_ttnn.explain(xdsl_ttnn.optimize(large_temporaries()), "pool")
    assert re.search(r"does not fit an empty L1, by .*: its temporaries take [\d,]+ B", text)
