"""Reasons are true, and a runner-up's override forces it."""

import re

import pytest
from planning_inputs import Planned, block, convolutions, every_policy

import xdsl_ttnn
from xdsl_ttnn import Builder
from xdsl_ttnn.hardware.placement import DRAM, L1


def loss(why):
    if found := re.search(r"slower by an estimated ([\d.]+)", why):
        return float(found[1])
    if found := re.match(r"an estimated ([\d.]+) µs faster", why):
        return -float(found[1])
    return 0.0 if "same time" in why else float("inf")


def pasted(runner_up):
    option, _, value = runner_up.override.partition("=")
    return {option.replace("-", "_"): value}


@every_policy
def test_runners_up_are_sorted_by_their_loss(policy):
    for decision in Planned(block(), policy).plan.decisions:
        losses = [loss(other.why) for other in decision.runners_up]
        assert len(losses) >= 3 and losses == sorted(losses)
        assert decision.runners_up[0].why in decision.reason


@pytest.mark.parametrize(
    ("model", "name", "policy"),
    [
        (block, "gate", "Global"),
        (block, "join", "DFSharding"),
        (block, "act", "BFInterleaved"),
        (block, "in", "GreedyL1Interleaved"),
        (convolutions, "first", "Greedy"),
    ],
)
def test_a_pasted_override_forces_the_runner_up(model, name, policy):
    runners_up = [o for o in Planned(model(), policy).decision(name).runners_up if o.override]
    assert len(runners_up) >= 4
    for other in runners_up:
        forced = Planned(model(), policy, **pasted(other))
        assert forced.step(name).call.results == other.call.results


def pair(shape=(1024, 1024), names=("first", "second")):
    b = Builder()
    x = b.elementwise("relu", b.input(shape), name=names[0])
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(b.finish(b.elementwise("exp", x, name=names[1]))))


def test_the_loss_is_what_forcing_the_runner_up_costs():
    planned = Planned(pair())
    for other in planned.decision("first").runners_up:
        slower = Planned(pair(), **pasted(other)).plan.after.estimated_us
        assert slower - planned.plan.after.estimated_us == pytest.approx(loss(other.why), abs=0.01)


def test_a_returned_result_is_in_dram_because_l1_needs_a_move():
    decision = Planned(pair()).decision("second")
    assert decision.call.results[0].placement == DRAM
    assert decision.reason.endswith("with a move to where the function returns it")


def test_what_cannot_fit_says_by_how_much_and_offers_no_override():
    decision = Planned(pair((8192, 8192))).decision("first")
    (other,) = [o for o in decision.runners_up if o.call.results[0].placement == L1]
    pattern = r"does not fit an empty L1, by [\d,]+ B a core: its result takes [\d,]+ B"
    assert re.fullmatch(pattern, other.why)
    assert other.override == ""


def test_what_fits_only_after_a_spill_says_so():
    b = Builder()
    kept = b.elementwise("relu", b.input((4096, 8192)), name="kept")  # 1 MiB a core
    first = b.elementwise("exp", kept, name="first")
    second = b.elementwise("exp", first, name="second")
    document = b.finish(b.elementwise("add", second, kept))
    planned = Planned(document, "BFInterleaved", override_output_layout="kept=l1,first=dram")
    runners_up = planned.decision("second").runners_up
    (other,) = [o for o in runners_up if o.call.results[0].placement == L1]
    assert other.why.startswith("did not fit: a tensor does not fit, by 769,088 B a core; with")


def test_a_policy_without_costs_admits_a_faster_runner_up():
    best = Planned(pair(), "DFSharding").decision("second").runners_up[0]
    assert best.call.results[0].placement == DRAM and loss(best.why) < 0


@pytest.mark.parametrize("names", [("same", "same"), ("a b", "c"), ("$(x)", "y"), ("", "")])
def test_an_awkward_name_gives_way_to_the_ssa_name(names):
    decision = Planned(pair(names=names)).decision("%0")
    assert decision.runners_up[0].override.startswith("override-output-layout=%0=")
