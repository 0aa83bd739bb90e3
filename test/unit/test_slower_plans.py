"""The simpler policies say when they lose to the input, and the bound holds under every option."""

import pytest
from planning_inputs import Planned, block

from xdsl_ttnn import Builder


def lone_reshape():
    b = Builder("blackhole")
    return b.finish(b.reshape(b.input((1500,), tiled=False), (10, 150)))


def lone_concat():
    b = Builder()
    return b.finish(b.concat([b.input((1, 1, 224, 16)), b.input((1, 1, 224, 64))], 3))


def assert_slower_with_a_warning(plan):
    before, after = plan.before.estimated_us, plan.after.estimated_us
    expected = f"is estimated slower than its input: {after:,.1f} µs against {before:,.1f}"
    (warning,) = plan.warnings
    assert after > before
    assert expected in warning.message


def test_a_policy_returns_its_slower_plan_with_a_warning():
    assert_slower_with_a_warning(Planned(lone_reshape(), "DFSharding").plan)


def test_a_policy_warns_when_it_makes_a_planned_file_slower():
    first = Planned(lone_concat(), "Global")
    assert_slower_with_a_warning(Planned(first.document, "DFSharding").plan)


@pytest.mark.parametrize(("model", "policy"), [(block, "DFSharding"), (lone_reshape, "Global")])
def test_a_plan_that_is_no_slower_has_no_warning(model, policy):
    assert Planned(model(), policy).plan.warnings == ()


def test_the_bound_holds_for_plans_with_row_major_layouts():
    def model():
        b = Builder()
        x = b.permute(b.input((1, 64, 64, 96)), (0, 3, 1, 2))
        return b.finish(b.permute(b.reshape(x, (1, 96, 4096)), (0, 2, 1)))

    plain, row_major = (Planned(model(), row_major_enabled=on).plan for on in (False, True))
    assert row_major.after.estimated_us < plain.after.estimated_us
    assert plain.lower_bound_us == row_major.lower_bound_us <= row_major.after.estimated_us


def test_the_bound_holds_for_a_call_that_only_an_override_makes():
    def model():
        b = Builder()
        x = b.flatten_image(b.input((1, 4, 8, 1024)))
        return b.finish(b.conv2d(x, 2048, 3, padding=1, name="conv"))

    plain = Planned(model()).plan
    forced = Planned(model(), override_conv2d_config="conv=weights_dtype#bfp_bf4").plan
    assert forced.lower_bound_us <= forced.after.estimated_us < plain.lower_bound_us
