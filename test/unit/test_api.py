import json
import subprocess
import sys
from pathlib import Path

import pytest
from rewrite_inputs import fork_join, function_text, lifted, reread

import xdsl_ttnn
from xdsl_ttnn import Device, Settings, TTNNError, api
from xdsl_ttnn.graph.plan import Figures
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.targets.statistics import statistics_json, total
from xdsl_ttnn.transforms.pipeline import PASSES, parse_pipeline, run_passes

DOCS = Path(__file__).resolve().parents[2] / "docs"
TWO_OPS = '%a = "ttnn.relu"(%x) : (T) -> T loc("a")\n%r = "ttnn.exp"(%a) : (T) -> T'
USE_AFTER_FREE = TWO_OPS.replace("\n", '\n"ttnn.deallocate"(%a) <{force = false}> : (T) -> ()\n')
FIGURES = "estimated_us dram_bytes programs l1_peak ops ops_in_l1 ops_sharded moves"


def test_the_public_names():
    names = (
        "Builder Device Diagnostic Document Mesh Plan Settings TTNNError annotate check compare "
        "compile describe explain from_torch load optimize parse partition programs report run "
        "run_pipeline save set_precision simplify strip_placement summary to_python to_text "
        "use_profile"
    )
    assert xdsl_ttnn.__all__ == names.split()
    manual = (DOCS / "python-api.md").read_text()
    for name in xdsl_ttnn.__all__:
        assert getattr(xdsl_ttnn, name).__name__ == name
        assert f"`{name}" in manual


def test_the_options():
    device = ["op-model", "cost-model", "mock-system-desc-arch"]
    planning = (
        "memory-layout-analysis-policy memory-layout-analysis-enabled memreconfig-enabled "
        "max-legal-layouts row-major-enabled tensor-l1-usage-cap effort override-output-layout "
        "override-conv2d-config insert-memreconfig join-sharding short-branch-first "
        "override-matmul-config"
    )
    assert PASSES["ttnn-optimizer"].option_names() == [*planning.split(), *device, "overrides-file"]
    assert PASSES["ttnn-strip-placement"].option_names() == device
    assert PASSES["ttnn-check-memory"].option_names() == device
    splitting = "mesh shard shard-file split-inputs split-results objective lower"
    assert PASSES["ttnn-partition"].option_names() == [*device, *splitting.split()]
    manual = (DOCS / "commands.md").read_text()
    for name, kind in PASSES.items():
        assert f"`--{name}`" in manual
        assert [option for option in kind.option_names() if f"`{option}`" not in manual] == []


def test_the_statistics_format():
    stats = json.loads(statistics_json(xdsl_ttnn.optimize(fork_join())))
    totals = ["before", "after", "lower_bound_us", "gap", "rewrites"]
    call = ["operands", "results", "config"]
    assert list(stats) == [
        "format_version",
        "note",
        *totals,
        "functions",
        "ops",
        "collectives",
        "precision",
    ]
    assert (stats["format_version"], list(stats["after"])) == (1, FIGURES.split())
    assert list(stats["functions"][0]) == ["name", "policy", *totals]
    op = stats["ops"][0]
    naming = ["function", "op", "name", "ssa_name", "line"]
    assert list(op) == [*naming, *call, "estimated_us", "chain", "reason", "runners_up"]
    assert list(op["runners_up"][0]) == [*call, "why", "override"]
    assert " ".join(op["results"][0]) == "shape dtype memory scheme tiled shard cores"
    assert 0 < stats["lower_bound_us"] <= stats["after"]["estimated_us"]


def test_figures_add_up_but_for_the_peak():
    assert total([Figures(1.0, 2, 3, 40), Figures(2.0, 3, 4, 30)]) == Figures(3.0, 5, 7, 40)


def test_importing_the_package_loads_no_xdsl():
    code = "import sys, xdsl_ttnn.analysis.planner; sys.exit('xdsl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=DOCS.parent).returncode == 0


def test_stripping_undoes_a_plan():
    document = fork_join()
    (plan,) = xdsl_ttnn.optimize(document)
    xdsl_ttnn.strip_placement(document)
    assert plan.after != plan.before == xdsl_ttnn.describe(reread(document))[0].after


def test_describing_changes_nothing_and_gives_the_optimizers_bound():
    document = fork_join()
    text = xdsl_ttnn.to_text(document)
    (as_it_is,) = xdsl_ttnn.describe(document)
    assert xdsl_ttnn.to_text(document) == text
    assert [decision.origin.name for decision in as_it_is.decisions] == [
        "fork",
        "exp",
        "gelu",
        "join",
    ]
    assert as_it_is.lower_bound_us == xdsl_ttnn.optimize(document)[0].lower_bound_us


def test_before_is_the_input_whatever_passes_run():
    document = fork_join()
    (first,) = xdsl_ttnn.optimize(document)
    passes = parse_pipeline("ttnn-strip-placement")
    (plan,) = run_passes(document, passes, with_plans=True).plans
    assert (plan.before, plan.after) == (first.after, first.before)


def test_check_returns_errors_and_a_pipeline_raises_them():
    document = xdsl_ttnn.parse(function_text(USE_AFTER_FREE), "in.mlir")
    (error,) = xdsl_ttnn.check(document)
    assert (error.severity, error.position.line) == ("error", 5)
    with pytest.raises(TTNNError, match=r"in.mlir:5:1: error: .* after it was freed"):
        xdsl_ttnn.run_pipeline(document, "ttnn-check-memory,ttnn-optimizer")
    assert len(xdsl_ttnn.run_pipeline(document, "ttnn-optimizer,ttnn-check-memory").plans) == 1


def test_a_mock_chip_is_written_into_a_module_that_names_none():
    blackhole = Device(mock_system_desc_arch="blackhole")
    bare, described = xdsl_ttnn.parse(function_text(TWO_OPS)), fork_join()
    for document in (bare, described):
        xdsl_ttnn.optimize(document, device=blackhole)
    assert lifted(reread(bare)).scope.chip == BLACKHOLE
    assert lifted(reread(described)).scope.chip == WORMHOLE


def test_an_override_need_match_in_only_one_module():
    first = xdsl_ttnn.to_text(xdsl_ttnn.parse(function_text(TWO_OPS)))
    document = xdsl_ttnn.parse(first + xdsl_ttnn.to_text(fork_join()))
    plans = xdsl_ttnn.optimize(document, Settings(override_output_layout="a=dram"))
    assert [plan.after.ops_in_l1 > 0 for plan in plans] == [False, True]


def test_a_refused_plan_leaves_the_ir_as_it_was():
    document = fork_join()
    text = xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match="no op is named 'frok'"):
        xdsl_ttnn.optimize(document, Settings(override_output_layout="frok=dram"))
    assert xdsl_ttnn.to_text(document) == text


def test_explaining_escapes_what_would_steer_the_terminal():
    document = xdsl_ttnn.parse(function_text(TWO_OPS.replace('"a"', r'"a\1B[2J"')))
    text = xdsl_ttnn.explain(xdsl_ttnn.optimize(document), "@main%a")
    assert r'"a\x1b[2J"' in text
    assert "\x1b" not in text


def test_a_rewritten_module_is_verified(monkeypatch):
    document = xdsl_ttnn.parse(function_text(TWO_OPS))
    monkeypatch.setattr(api, "apply", lambda _, f, scope: f.body.block.last_op.detach())
    with pytest.raises(TTNNError, match="must end with a return"):
        xdsl_ttnn.optimize(document)


def test_arguments_too_large_for_l1_are_named_as_the_cause():
    text = function_text(TWO_OPS).replace("256x256", "8192x8192").replace("<dram>", "<l1>")
    text = text.replace("<1x1>, memref<8x8x", "<8x8>, memref<1x1024x")
    with pytest.raises(TTNNError, match="arguments of @main do not fit L1: they need 2,097,152 B"):
        xdsl_ttnn.optimize(xdsl_ttnn.parse(text))


def test_an_argument_on_cores_that_the_chip_lacks_is_named_as_the_cause():
    text = function_text(TWO_OPS).replace("<1x1>, memref<8x8x", "<8x1>, memref<1x8x")
    shards = "<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(0,9), (7,9)>]>"
    with pytest.raises(TTNNError, match=r"argument 0 of @main .* outside the chip's 8x8 grid"):
        xdsl_ttnn.optimize(xdsl_ttnn.parse(text.replace("<dram>>, <interleaved>", shards)))


def test_tensors_in_l1_small_stay_with_a_warning():
    document = xdsl_ttnn.parse(function_text(TWO_OPS).replace("<dram>", "<l1_small>"))
    (plan,) = xdsl_ttnn.optimize(document)
    assert "L1-small" in plan.warnings[0].message
    assert "to_memory_config" not in xdsl_ttnn.to_text(document)


def test_a_file_with_nothing_to_plan_gets_a_warning():
    text = function_text(TWO_OPS).replace(" {\n", ' attributes {tt.function_type = "novel"} {\n')
    (warning,) = xdsl_ttnn.run_pipeline(xdsl_ttnn.parse(text), "ttnn-optimizer").diagnostics
    assert "nothing to optimize" in warning.message
