"""From a card's report back to the plan. The reports are written from the plan's own kernels."""

import json
from pathlib import Path

import pytest
from manual_pages import blocks, shell
from profile_reports import row, write
from rewrite_inputs import fork_join, reread

import xdsl_ttnn
from xdsl_ttnn import TTNNError, api
from xdsl_ttnn.cli import calibrate
from xdsl_ttnn.cli.opt import main
from xdsl_ttnn.opmodel import unruled

NAMES = {"binary": "BinaryNgDeviceOperation", "unary": "UnaryDeviceOperation", "matmul": "Matmul"}


def rows_of(document, slow="", factor=50, **columns):
    """A card that does as the model says, but for one op."""
    (module,) = api.lifted(document)
    rows = []
    for step in module.programs[0].steps:
        for kernel in module.model.ask(step.call).kernels if unruled.has_rules(step.call) else ():
            us = module.costs.kernel_us(kernel, module.scope.chip)
            us *= factor if step.origin and step.origin.name == slow and slow else 1
            sides = {"INPUT_0": kernel.reads[0], "OUTPUT_0": kernel.writes[0]}
            shapes = [tensor.shape for tensor in sides.values()]
            cells = row(NAMES.get(kernel.kind, kernel.kind), round(1000 * us), shapes, **columns)
            for side, tensor in sides.items():
                place = tensor.placement
                cells[f"{side}_MEMORY"] = f"DEV_0_{place.memory}_{place.scheme}".upper()
            rows.append(cells)
    return rows


@pytest.fixture(autouse=True)
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xdsl_ttnn.save(document := fork_join(), "model.mlir")
    xdsl_ttnn.optimize(document)
    xdsl_ttnn.save(document, "planned.mlir")
    write(Path("ops_perf_results.csv"), rows_of(document, "gelu"))
    return reread(document)


def call_of(plan, name):
    return next(d.call for d in plan.decisions if d.origin.name == name)


def test_every_view_shows_the_worst_miss_first(capfd):
    views = "--stats", "stats.json", "--report", "plan.html", "--explain", "gelu"
    assert main(["planned.mlir", "--profile", "ops_perf_results.csv", *views]) == 0
    profile = json.loads(Path("stats.json").read_text())["profile"]
    assert profile["matched"] == profile["planned"] == profile["reported"] > 3
    worst, second = profile["steps"][:2]
    assert worst["name"] == "gelu"
    assert worst["measured_us"] == pytest.approx(50 * worst["estimated_us"], rel=1e-3)
    assert second["measured_us"] == pytest.approx(second["estimated_us"], rel=1e-2)
    printed = capfd.readouterr().err
    assert f"measured: its kernels took {worst['measured_us']:,.1f} µs" in printed
    assert "warning" not in printed
    for text in printed, Path("plan.html").read_text("utf-8"):
        assert f"Matched {profile['matched']} of the {profile['matched']} kernels" in text


def test_the_planner_leaves_a_call_that_the_card_found_slow(planned):
    assert xdsl_ttnn.use_profile(planned, "ops_perf_results.csv") == []
    (before,), (after,) = xdsl_ttnn.describe(planned), xdsl_ttnn.optimize(planned)
    assert call_of(after, "gelu") != call_of(before, "gelu")
    assert after.lower_bound_us <= after.after.estimated_us < before.after.estimated_us


def test_the_bound_holds_on_a_card_that_beats_every_estimate(planned):
    rows = [cells | {"DEVICE KERNEL DURATION [ns]": 1} for cells in rows_of(planned)]
    xdsl_ttnn.use_profile(planned, write(Path("fast.csv"), rows))
    assert xdsl_ttnn.optimize(planned)[0].gap >= 0


def test_the_report_may_be_of_what_the_passes_make():
    arguments = "--ttnn-optimizer", "--profile", "ops_perf_results.csv", "--stats", "stats.json"
    assert main(["model.mlir", *arguments, "-o", "again.mlir"]) == 0
    profile = json.loads(Path("stats.json").read_text())["profile"]
    assert profile["matched"] == profile["planned"]
    assert Path("again.mlir").read_text() != Path("planned.mlir").read_text()


def test_the_last_run_on_the_first_chip_counts_and_gaps_are_passed_over(planned):
    warm_up, run = rows_of(planned, "gelu", 900, DEVICE_ID=0), rows_of(planned, DEVICE_ID=0)
    stray = row("Tilize", 5000, [(64, 64)] * 2, DEVICE_ID=0)
    other_chip = rows_of(planned, "gelu", 70, DEVICE_ID=1)
    rows = [stray, *warm_up, run[0], stray, *run[1:], *other_chip]
    assert xdsl_ttnn.use_profile(planned, write(Path("runs.csv"), rows)) == []
    (plan,) = xdsl_ttnn.describe(planned)
    assert (plan.profile.matched, plan.profile.reported) == (len(run), 2 * len(run) + 2)
    assert max(abs(step.miss_us) for step in plan.measured) < 0.01
    (warning,) = xdsl_ttnn.use_profile(planned, write(Path("cut.csv"), run[:1] + run[2:]))
    assert f"only {len(run) - 1} of the plan's {len(run)} kernels" in warning.message


def test_times_from_another_plan_are_not_used():
    (warning,) = xdsl_ttnn.use_profile(document := fork_join(), "ops_perf_results.csv")
    assert "another plan" in warning.notes[0]
    assert "gelu" not in [
        each.step.origin.name for each in xdsl_ttnn.describe(document)[0].measured
    ]


def test_a_report_of_another_chip_is_refused(planned):
    path = write(Path("other.csv"), rows_of(planned, DEVICE_ARCH="blackhole"))
    with pytest.raises(TTNNError, match="the report is of a blackhole"):
        xdsl_ttnn.use_profile(planned, path)


def test_a_missing_column_and_an_unfitted_chip_are_warned_of(planned, capfd):
    rows = [{k: v for k, v in cells.items() if k != "ATTRIBUTES"} for cells in rows_of(planned)]
    (warning,) = xdsl_ttnn.use_profile(planned, write(Path("bare.csv"), rows))
    assert "no ATTRIBUTES column" in warning.message
    assert calibrate.main(["bare.csv", "-o", "costs.json"]) == 0
    printed = capfd.readouterr().err
    assert "no ATTRIBUTES column" in printed
    assert "no report is of a blackhole" in printed
    assert "no report is of a wormhole" not in printed


def test_the_manual():
    assert shell(*blocks("docs/profiling.md", "sh")).stderr.count("Matched") == 2
    assert Path("replanned.mlir").read_text() != Path("planned.mlir").read_text()


def test_the_page_sorts_by_miss(planned, show):
    xdsl_ttnn.use_profile(planned, "ops_perf_results.csv")
    page = show(xdsl_ttnn.report(planned))
    page.get_by_role("button", name="Miss", exact=True).click()
    worst = page.locator("#lines .line").first
    assert "gelu" in worst.inner_text()
    worst.click()
    assert "On the card, its kernels took" in page.locator("#details").inner_text()
