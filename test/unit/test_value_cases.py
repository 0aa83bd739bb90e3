"""Programs that gave wrong values or hung with real kernels: the checker warns, plans avoid it."""

from pathlib import Path

import numpy as np
import pytest
from planning_inputs import Planned, every_policy

import xdsl_ttnn
from xdsl_ttnn import Builder
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG

CASES = Path(__file__).parent / "cases" / "values"
CURABLE = {
    "tall_matmul": "tt-metal 26150",
    "min_of_width_shards": "tt-metal 57477",
    "two_adds_one_program": "tt-metal 54138",
    "unaligned_reshard": "tt-metal 49122",
}


def load(name):
    return xdsl_ttnn.load(CASES / f"{name}.mlir")


def edited(name, *changes):
    text = (CASES / f"{name}.mlir").read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return xdsl_ttnn.parse(text)


def only_warning(document):
    (warning,) = xdsl_ttnn.check(document)
    assert warning.severity == "warning"
    return warning.message


def call_of(planned, kind):
    return next(step.call for step in planned.steps if step.call.kind == kind)


@pytest.mark.parametrize(
    ("name", "report"), [*CURABLE.items(), ("depthwise_1d_relu", "tt-metal 55272")]
)
def test_the_checker_names_the_report(name, report):
    assert report in only_warning(load(f"{name}_call"))


@every_policy
@pytest.mark.parametrize("name", CURABLE)
def test_a_plan_replaces_the_bad_call(name, policy):
    assert Planned(load(f"{name}_call"), policy).plan.warnings == ()


@every_policy
@pytest.mark.parametrize("name", ["tall_matmul", "min_of_width_shards", "two_adds_one_program"])
def test_a_plan_does_not_bring_the_bad_call_in(name, policy):
    assert xdsl_ttnn.check(Planned(load(name), policy).document) == []


def test_a_dropped_activation_stays_and_is_warned_of():
    (plan,) = xdsl_ttnn.optimize(load("depthwise_1d_relu_call"))
    assert ["55272" in warning.message for warning in plan.warnings] == [True]


def test_a_depthwise_line_gets_its_config_tensors_in_l1():
    document = edited(
        "depthwise_1d_relu_call",
        ("activation = <op_type = relu>, ", ""),
        ("halo_output = false, ", "halo_output = false, config_tensors_in_dram = true, "),
    )
    assert "tt-mlir 9276" in only_warning(document)
    config = call_of(Planned(document), "conv2d").attrs["conv2d_config"]
    assert config["config_tensors_in_dram"] is False


def test_an_argument_in_overhanging_shards_is_warned_of():
    message = only_warning(load("overhanging_argument"))
    assert "argument 0" in message
    assert "tt-metal 22396" in message


def test_a_norm_that_moves_loses_its_program_config():
    assert xdsl_ttnn.check(load("configured_norm")) == []
    norm = call_of(Planned(load("configured_norm")), "rms_norm")
    assert ("program_config" in norm.attrs) == (norm.operands[0].placement.shard == (32, 256))


def test_a_norm_config_for_other_shards_is_warned_of():
    document = edited("configured_norm", ("block_w = 8", "block_w = 4"))
    assert "other shards" in only_warning(document)
    assert "program_config" not in call_of(Planned(document), "rms_norm").attrs


@every_policy
def test_f32_partial_sums_are_rounded_no_more_often_than_in_the_input(policy):
    attrs = call_of(Planned(load("deep_f32_matmul"), policy), "matmul").attrs
    depth = attrs.get(PROGRAM_CONFIG, {"in0_block_w": 2})["in0_block_w"]  # the library's choice
    assert depth >= 2 or attrs["compute_config"]["packer_l1_acc"]


def test_paged_decode_scales_its_mask():
    """With zero queries the weights are softmax(scale * mask), so the values are averaged by it."""
    rng = np.random.default_rng(0)
    values = rng.integers(-4, 4, (15, 1, 64, 160)).astype(np.float32)
    mask = rng.integers(-16, 16, (5, 1, 4, 192)).astype(np.float32)
    pages = np.arange(15, dtype=np.int32).reshape(5, 3)
    inputs = np.zeros((1, 5, 4, 160), np.float32), values, values, pages, mask, pages[:, 0]
    (found,) = xdsl_ttnn.run(load("masked_paged_decode"), inputs).results
    weights = np.exp(mask[:, 0] * 0.125)
    expected = weights / weights.sum(-1, keepdims=True) @ values.reshape(5, 192, 160)
    np.testing.assert_allclose(found[0], expected, atol=0.02)
    assert xdsl_ttnn.check(load("masked_paged_decode")) == []


@every_policy
def test_two_broadcasts_of_one_volume_get_programs_of_their_own(policy):
    b = Builder()
    x, y = b.input((4, 4, 32, 32)), b.input((4, 4, 32, 32))
    masks = b.input((4, 1, 32, 32)), b.input((1, 4, 32, 32))
    document = b.finish(*(b.elementwise("where", mask, x, y) for mask in masks))
    assert "tt-metal 54235" in only_warning(document)
    assert Planned(document, policy).plan.warnings == ()


def test_a_hazard_of_every_placement_is_said_once_and_does_not_pin_the_op():
    b = Builder()
    x = b.elementwise("relu", b.input((64, 64, 1), "f32"))
    y = b.elementwise("neg", x)
    document = b.finish(*(b.elementwise("neg", b.concat(two, 2)) for two in ([x, y], [y, x])))
    assert "tt-metal 34011" in only_warning(document)
    (plan,) = xdsl_ttnn.optimize(document)
    assert len(plan.warnings) == 1
    joins = [step.call for step in plan.program.steps if step.call.kind == "concat"]
    assert all(call.results[0].placement.in_l1 for call in joins)


def test_an_op_that_is_a_hazard_in_rows_is_planned_in_tiles():
    b = Builder()
    x = b.input((256, 64), tiled=False)
    document = b.finish(b.op("typecast", [x], Tensor(x.shape, "f32", DRAM_ROW_MAJOR)))
    assert "tt-metal 49361" in only_warning(document)
    assert call_of(Planned(document), "typecast").operands[0].tiled
