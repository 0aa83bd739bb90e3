"""The quick set of generated fork-join graphs, under every policy."""

import subprocess
import sys
from pathlib import Path

import pytest

import xdsl_ttnn
from benchmarks.compile_time import deep, wide
from benchmarks.generated_graphs import failures
from benchmarks.generator import generate
from xdsl_ttnn import Settings
from xdsl_ttnn.analysis.planner import POLICIES

ROOT = Path(__file__).resolve().parents[2]
# The default policy plans every graph, and each of the others half of them.
TURNS = [
    (seed, policy)
    for seed in range(8)
    for turn, policy in enumerate(POLICIES)
    if policy == "Global" or (seed + turn) % 2
]
PLAN_WITH_EVERY_POLICY = """
import gc
gc.disable()
import xdsl_ttnn
from benchmarks.generator import generate
from xdsl_ttnn.analysis.planner import POLICIES
for policy in POLICIES:
    for seed in range(3):
        document = generate(seed)
        xdsl_ttnn.optimize(document, xdsl_ttnn.Settings(memory_layout_analysis_policy=policy))
        print(xdsl_ttnn.to_text(document))
"""


@pytest.mark.parametrize(("seed", "policy"), TURNS)
def test_a_plan_verifies_passes_the_checker_and_survives_replanning(policy, seed):
    settings = Settings(memory_layout_analysis_policy=policy)
    found, _ = failures(xdsl_ttnn.to_text(generate(seed, steps=16)), settings)
    assert found == []


def test_best_fit_keeps_its_order_when_a_plan_has_untiled_a_padded_tensor():
    settings = Settings(memory_layout_analysis_policy="BFInterleaved")
    assert failures(xdsl_ttnn.to_text(generate(1656)), settings)[0] == []


def test_a_tie_between_page_layouts_falls_alike_when_planned_again():
    settings = Settings(memory_layout_analysis_policy="GreedyL1Interleaved")
    assert failures(xdsl_ttnn.to_text(generate(2583)), settings)[0] == []


def test_a_call_that_adapts_to_a_crowded_l1_does_not_undercut_the_bound():
    (plan,) = xdsl_ttnn.optimize(generate(2654))
    assert plan.lower_bound_us <= plan.after.estimated_us


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", range(8))
def test_a_plan_computes_the_same_values(policy, seed):
    original, planned = (generate(seed, large=False) for _ in range(2))
    # The cap puts these small tensors under the pressure that large ones meet.
    settings = Settings(memory_layout_analysis_policy=policy, tensor_l1_usage_cap=0.01)
    xdsl_ttnn.optimize(planned, settings)
    assert xdsl_ttnn.to_text(planned) != xdsl_ttnn.to_text(original)
    assert xdsl_ttnn.compare(original, planned)


def test_the_output_does_not_depend_on_the_hash_seed():
    command = [sys.executable, "-c", PLAN_WITH_EVERY_POLICY]
    first, second = (
        subprocess.check_output(command, cwd=ROOT, env={"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    )
    assert b"sharded" in first
    assert first == second


def test_a_long_chain_needs_no_recursion():
    document = deep(4 * sys.getrecursionlimit())
    (plan,) = xdsl_ttnn.optimize(document, Settings(effort=0))
    assert plan.after.ops_sharded == plan.after.ops - 1


def test_a_fork_with_a_thousand_consumers_is_ordered_so_that_nothing_spills():
    (plan,) = xdsl_ttnn.optimize(wide(2000))
    assert plan.after.dram_bytes == 2048 * 512 * 2  # the result alone
