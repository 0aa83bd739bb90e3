"""What a report holds, and how ttnn-opt writes it. test_report_page.py looks at it in a browser."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from report_inputs import (
    CLASH,
    EVERY_ROLE,
    HOSTILE_NAMES,
    TENSOR_BYTES,
    data_of,
    ir_text,
    large_temporaries,
    named_chain,
    planned,
)

import xdsl_ttnn
from xdsl_ttnn import TTNNError, api
from xdsl_ttnn.analysis.policies import POLICIES
from xdsl_ttnn.targets.report.costliest import rankings
from xdsl_ttnn.targets.report.flow import blamed_steps, rows_of

TTNN_OPT = Path(__file__).resolve().parents[2] / "tools" / "ttnn-opt"


def as_it_is(text):
    document = xdsl_ttnn.parse(text, "model.mlir")
    (function,) = api.replayed(document, xdsl_ttnn.describe(document), None)
    return function


def rows_by_name(text):
    return {row.step.origin.name: row for row in rows_of(as_it_is(text))}


def ttnn_opt(folder, *arguments, **environment):
    command, environment = [TTNN_OPT, *arguments], os.environ | environment
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_each_step_gets_its_role():
    assert {name: row.role for name, row in rows_by_name(ir_text(EVERY_ROLE)).items()} == {
        "direct": "direct spill",
        "in": "load",
        "first": "op",
        "second": "op",
        "across": "reshard",
        "third": "op",
        "out": "spill",
        "view": "no program",
        "gather": "collective",
        "last": "op",  # its result is returned, and nothing reads it back
    }


def test_a_spill_counts_each_reader_even_through_a_view():
    rows = rows_by_name(ir_text(EVERY_ROLE))
    assert rows["direct"].traffic == (0, TENSOR_BYTES, TENSOR_BYTES)
    assert rows["out"].traffic == (0, TENSOR_BYTES, 2 * TENSOR_BYTES)
    spills = next(r for r in rankings(list(rows.values())) if r.title == "Spills")
    assert [cost.row for cost in spills.costliest] == [rows["out"], rows["direct"]]
    assert rows["out"].copy_of is rows["third"]


def test_the_steps_traffic_adds_up_to_the_functions():
    for text in ir_text(EVERY_ROLE), xdsl_ttnn.to_text(large_temporaries()):
        function = as_it_is(text)
        assert sum(sum(row.traffic) for row in rows_of(function)) == function.plan.after.dram_bytes


def test_a_file_as_it_is_has_chains_that_end_at_a_reshard():
    rows = rows_by_name(ir_text(EVERY_ROLE))
    chains = {name: row.chain for name, row in rows.items() if row.chain is not None}
    assert chains == {"first": 0, "second": 0, "third": 1}


def test_repeated_steps_count_as_one_thing():
    rows = rows_of(as_it_is(named_chain("abcd")))
    spilling, last = rankings(rows)[0].costliest
    assert (spilling.repeats, last.repeats) == (3, 1)
    assert spilling.estimated_us == pytest.approx(3 * last.estimated_us)


def test_a_fault_is_blamed_on_its_step():
    ((found, step),) = blamed_steps(as_it_is(ir_text(CLASH)))
    assert "clashes in L1" in found.message
    assert step == 1


def test_a_fault_is_blamed_on_its_step_without_positions():
    function = as_it_is(ir_text(CLASH))
    program = function.plan.program
    steps = tuple(s._replace(origin=s.origin._replace(position=None)) for s in program.steps)
    plan = replace(function.plan, program=replace(program, steps=steps))
    (function,) = api.replayed(xdsl_ttnn.parse(ir_text(CLASH)), [plan], None)
    assert [step for _, step in blamed_steps(function)] == [1]


@pytest.mark.parametrize("policy", POLICIES)
def test_the_page_has_the_plans_figures_and_reasons(policy):
    document, (plan,) = planned(memory_layout_analysis_policy=policy)
    data = data_of(xdsl_ttnn.report(document, [plan]))
    assert data["before"] == pytest.approx(plan.before._asdict(), abs=1e-3)
    assert data["after"] == pytest.approx(plan.after._asdict(), abs=1e-3)
    assert data["bound"] == pytest.approx(plan.lower_bound_us, abs=1e-3)
    assert {decision.reason for decision in plan.decisions} <= set(data["strings"])
    assert data["file"] == "model.mlir"


def test_names_never_reach_the_markup():
    page = xdsl_ttnn.report(xdsl_ttnn.parse(named_chain(HOSTILE_NAMES), "<b>.mlir"))
    assert set(HOSTILE_NAMES) <= set(data_of(page)["strings"])
    plain = xdsl_ttnn.report(xdsl_ttnn.parse(named_chain("a")))
    assert page.count("<") == plain.count("<")


def test_the_page_refers_to_nothing_outside_it():
    page = xdsl_ttnn.report(*planned())
    assert not re.search(r"https?:|\bsrc=|<link|@import|url\(", page)
    assert "default-src 'none'" in page


def test_plans_of_other_ir_are_refused():
    document, plans = planned()
    with pytest.raises(TTNNError, match="got 2 plans"):
        xdsl_ttnn.report(document, plans * 2)


def test_the_command_writes_the_same_page_every_time(tmp_path):
    (tmp_path / "model.mlir").write_text(ir_text(EVERY_ROLE))
    arguments = "model.mlir", "--ttnn-optimizer", "--report", "-"
    first, second = (ttnn_opt(tmp_path, *arguments, PYTHONHASHSEED=seed) for seed in "12")
    assert first.stdout == second.stdout
    assert data_of(first.stdout)["functions"][0]["policy"] == "Global"


def test_a_failed_check_still_gets_its_page(tmp_path):
    (tmp_path / "model.mlir").write_text(f"{ir_text(EVERY_ROLE)}// -----\n{ir_text(CLASH)}")
    options = "--split-input-file", "--ttnn-check-memory", "--report", "plan.html"
    assert ttnn_opt(tmp_path, "model.mlir", *options).returncode == 1
    main, crowded = data_of((tmp_path / "plan.html").read_text())["functions"]
    assert (main["name"], main["diagnostics"]) == ("main", [])
    assert [found[0] for found in crowded["diagnostics"]] == ["error"]
