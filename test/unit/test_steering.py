"""Overrides take effect under every policy, and a bad one says what is wrong."""

import pytest
from planning_inputs import Planned, block, convolutions, every_policy

import xdsl_ttnn
from xdsl_ttnn import Builder, Settings, TTNNError
from xdsl_ttnn.analysis.steering.overrides import Overrides, spell
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    DRAM_ROW_MAJOR,
    HEIGHT,
    HOST,
    L1,
    Placement,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor


def failure(document, **settings):
    with pytest.raises(TTNNError) as caught:
        Planned(document, **settings)
    return str(caught.value)


def reread(document):
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(document), "model.mlir")


def layouts(text):
    return Overrides.parse(Settings(override_output_layout=text)).layouts


@every_policy
def test_whole_and_partial_layouts(policy):
    overrides = "in=1x1:dram:interleaved:tile:bf16,gate=2x2,act=row_major:l1,up=l1:interleaved,"
    planned = Planned(block(), policy, override_output_layout=overrides + "join=4x4:height_sharded")
    assert planned.result("in") == DRAM
    assert spell(planned.result("gate")) == "2x2:l1:block_sharded:tile"
    assert planned.result("act")[:2] == ("l1", False)
    assert planned.result("up") == L1
    assert spell(planned.result("join")) == "16x1:l1:height_sharded:tile"
    assert planned.decision("gate").reason == "forced by override-output-layout=gate=2x2"


@every_policy
def test_a_data_type_changes_the_op_and_not_the_signature(policy):
    planned = Planned(block(), policy, override_output_layout="gate=bfp_bf8,join=f32:l1")
    assert planned.step("gate").call.results[0].dtype == "bfp_bf8"
    assert planned.step("join").call.results[0].dtype == "f32"
    assert planned.step("act").call.operands[0].dtype == "bf16"
    assert planned.program.tensors()[planned.program.returned[0]] == Tensor((512, 256), "bf16")


def test_a_data_type_that_the_library_would_ignore_is_refused():
    message = failure(block(), override_output_layout="act=bfp_bf8")
    assert "leaves this gelu no legal layout" in message
    assert "the library returns its result as bf16" in message


@every_policy
def test_convolution_configs(policy):
    overrides = (
        "first=weights_dtype#bfp_bf8:shard_layout#block_sharded:deallocate_activation#false,"
        "second=act_block_h_override#32:deallocate_activation#TRUE:activation#relu"
    )
    planned = Planned(convolutions(), policy, override_conv2d_config=overrides)
    first, second = (planned.step(name).call for name in ("first", "second"))
    ours, theirs = first.attrs["conv2d_config"], second.attrs["conv2d_config"]
    assert (ours["shard_layout"], ours.get("deallocate_activation")) == (BLOCK, False)
    assert first.operands[0].placement.scheme in (BLOCK, "interleaved")
    assert [t.dtype for t in (*first.operands, *second.operands[1:])].count("bfp_bf8") == 2
    assert (theirs["act_block_h_override"], theirs["deallocate_activation"]) == (32, True)
    assert theirs["activation"]["op_type"] == "relu"


@every_policy
def test_a_convolution_that_must_free_its_input_leaves_the_next_one_a_copy(policy):
    overrides = "first=deallocate_activation#true,second=deallocate_activation#true"
    planned = Planned(
        convolutions(), policy, override_conv2d_config=overrides, override_output_layout="relu=l1"
    )
    first, second = planned.step("first"), planned.step("second")
    assert first.call.attrs["conv2d_config"]["deallocate_activation"]
    assert first.operands[0] != second.operands[0] or not first.call.operands[0].placement.in_l1


def test_a_layout_and_a_config_on_one_convolution():
    planned = Planned(
        convolutions(),
        override_conv2d_config="first=core_grid#4x2:override_sharding_config#true",
        override_output_layout="first=dram:row_major",
    )
    assert planned.result("first") == DRAM_ROW_MAJOR
    assert planned.step("first").call.attrs["conv2d_config"]["core_grid"] == rectangle(4, 2)
    assert " and override-output-layout=first=" in planned.decision("first").reason


@every_policy
def test_insert_memreconfig_moves_each_operand_that_it_names(policy):
    planned = Planned(block(), policy, insert_memreconfig="join=0:1,act=0")
    moved = {move.results[0] for move in planned.moves}
    assert moved >= {*planned.step("join").operands, *planned.step("act").operands}
    assert "insert-memreconfig moves operand 0" in planned.decision("act").reason


def test_without_analysis_only_the_overridden_op_changes():
    before = Planned(convolutions())
    after = Planned(
        before.document,
        memory_layout_analysis_enabled=False,
        override_conv2d_config="second=enable_act_double_buffer#true",
        override_output_layout="join=l1:interleaved",
    )
    assert after.result("join") == L1 != before.result("join")
    assert all(after.step(name).call == before.step(name).call for name in ("relu", "first"))
    old, new = (p.step("second").call.attrs["conv2d_config"] for p in (before, after))
    assert new == old.with_fields(enable_act_double_buffer=True)


def test_without_analysis_a_partial_override_changes_only_its_part():
    settings = {"memory_layout_analysis_enabled": False, "override_output_layout": "act=row_major"}
    assert Planned(block(), **settings).result("act") == DRAM_ROW_MAJOR


def test_an_override_is_not_limited_by_max_legal_layouts():
    planned = Planned(block(), max_legal_layouts=0, override_output_layout="act=2x4")
    assert planned.result("act").grid == (2, 4)


def test_ssa_names_steer_and_beat_location_names():
    overrides = "%3=l1:interleaved,up=dram,@main%4=2x2"
    planned = Planned(reread(block()), override_output_layout=overrides)
    assert planned.result("up") == L1
    assert planned.decision("%4").call.results[0].placement.grid == (2, 2)


def test_a_host_transfer_with_the_same_location_is_passed_over():
    b = Builder()
    y = b.elementwise("relu", b.input((256, 256)), name="last")
    document = b.finish(
        b.op("from_device", [y], y.tensor.at(HOST._replace(tiled=True)), name="last")
    )
    assert Planned(document, override_output_layout="last=l1:interleaved").result("last") == L1


def test_an_op_with_several_results_goes_by_their_common_name():
    b = Builder()
    heads = b.multi_op(
        "split_query_key_value_and_split_heads",
        [b.input((2, 64, 384))],
        [(2, 2, 64, 64)] * 3,
        num_heads=2,
        transpose_key=False,
    )
    text = xdsl_ttnn.to_text(b.finish(*heads))
    name = next(line for line in text.splitlines() if "split_query" in line).split()[0]
    planned = Planned(xdsl_ttnn.parse(text), override_output_layout=f"{name[:2]}=l1")
    assert planned.steps[0].call.results[0].placement.in_l1


@pytest.mark.parametrize(
    "name", ["a,b", "aten::add(x=1,y=2)", "Net[0]/conv(3, 3)", "k=v", "a,,b", "größe"]
)
def test_location_names_may_hold_separators(name):
    assert list(layouts(f"first=l1,{name}=dram, last = tile ,")) == ["first", name, "last"]


def test_a_grid_stands_for_one_placement():
    shape = (1568, 64)
    even = Tensor(shape, "bf16", shard(shape, HEIGHT, (49, 1), WORMHOLE))
    square = even.at(Placement("l1", True, HEIGHT, (32, 64), rectangle(7, 7)))
    exact, roomy = layouts("a=49x1,b=8x8:height_sharded").values()
    assert (
        exact.select([square, even], WORMHOLE) == roomy.select([square, even], WORMHOLE) == {even}
    )
    assert exact.select([square], WORMHOLE) == {square}


@pytest.mark.parametrize(
    ("option", "value", "expected"),
    [
        ("override_output_layout", "gat=dram", "no op is named 'gat'; did you mean 'gate'"),
        ("override_output_layout", "gate", "expected NAME=VALUE, got 'gate'"),
        ("override_output_layout", "gate=", "expected NAME=VALUE, got 'gate='"),
        ("override_output_layout", "gate=drm", "unknown part 'drm'; did you mean 'dram'"),
        ("override_output_layout", "gate=dram:l1", "'l1' conflicts with an earlier part"),
        ("override_output_layout", "gate=0x8", "empty grid"),
        ("override_output_layout", "join=9x9", "only 8 rows and 8 columns"),
        ("override_output_layout", "join=65x1", "only 64 cores"),
        ("override_output_layout", "join=dram:width_sharded", "in L1 or interleaved in DRAM"),
        ("override_output_layout", "gate=bfp_bf8:row_major", "exists only as tiles"),
        ("override_conv2d_config", "gate=act_block_w_div#1", "no convolution is named 'gate'"),
        ("override_conv2d_config", "a=act_block_h#32", "'act_block_h_override'?"),
        ("override_conv2d_config", "a=core_grid#8", "such as 8x8"),
        ("override_conv2d_config", "a=transpose_shards#1", "true, false"),
        ("insert_memreconfig", "join=left", "needs operand numbers"),
        (
            "insert_memreconfig",
            "join=2",
            "model.mlir:LINE:5: error: insert-memreconfig: no operand 2",
        ),
        ("insert_memreconfig", "down=1", "operand 1 is a weight"),
    ],
)
def test_bad_overrides(option, value, expected):
    lines = xdsl_ttnn.to_text(block()).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if '"ttnn.add"' in text)
    assert expected.replace("LINE", str(line)) in failure(reread(block()), **{option: value})


def two_ops(rows):
    b = Builder()
    x = b.elementwise("relu", b.input((rows, 8192)), name="first")
    return reread(b.finish(b.elementwise("exp", x, name="second")))


@pytest.mark.parametrize("layout", ["l1", "l1:interleaved", "height_sharded", "8x8"])
def test_a_result_that_cannot_fit_l1_is_an_error(layout):
    message = failure(two_ops(8192), override_output_layout=f"first={layout}")
    assert "the nearest legal choice is dram:interleaved:tile" in message
    assert "needs 2,097,152 B a core, and L1 has 1,328,064 B" in message


@every_policy
def test_overrides_that_fit_only_in_turn_get_a_spill(policy):
    planned = Planned(two_ops(4096), policy, override_output_layout="first=l1,second=l1")
    assert planned.result("first").in_l1 and planned.result("second").in_l1
    assert planned.step("second").call.operands[0].placement == DRAM


@every_policy
def test_overrides_that_cannot_fit_together_are_named(policy):
    b = Builder()
    x = b.elementwise("relu", b.input((4096, 8192)), name="first")
    document = reread(b.finish(b.elementwise("add", x, x, name="second")))
    overrides = {"override_output_layout": "first=dram,second=l1", "insert_memreconfig": "second=0"}
    message = failure(document, policy=policy, **overrides)
    assert message.startswith("model.mlir:") and "override-output-layout=second=l1" in message
