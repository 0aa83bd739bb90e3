"""Convolutions. Byte counts are those of ttnn 0.75.0's mock Wormhole."""

import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    DRAM_ROW_MAJOR,
    HEIGHT,
    HOST,
    L1,
    WIDTH,
    Placement,
    first_cores,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.convolution import OVERRIDABLE_FIELDS, RULES, configured
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space

ask = AnalyticalModel(WORMHOLE).ask
RELU = Record("unary_with_param", op_type="relu")


def conv(side, ins, outs, kernel, stride=1, *, batch=1, x=DRAM, slicing=("l1_full", 0), **config):
    """Padded to keep the image's size. `x` is a placement, or a scheme and a grid."""
    shape, padding = (1, 1, batch * side * side, ins), (kernel - 1) // 2
    pixels = batch * ((side + 2 * padding - kernel) // stride + 1) ** 2
    x = x if isinstance(x, Placement) else shard(shape, *x[:2], WORMHOLE, *x[2:])
    attrs = Record(
        batch_size=batch,
        input_height=side,
        input_width=side,
        in_channels=ins,
        out_channels=outs,
        groups=1,
        kernel_size=(kernel, kernel),
        stride=(stride, stride),
        padding=(padding, padding),
        dilation=(1, 1),
        conv2d_config=Record("conv2d_config", **config) if config else None,
        conv2d_slice_config=slicing
        and Record("conv2d_slice_config", slice_type=slicing[0], num_slices=slicing[1]),
    )
    weights = Tensor((outs, ins, kernel, kernel), "bf16", HOST)
    operands = Tensor(shape, "bf16", x), weights, Tensor((1, 1, 1, outs), "bf16", HOST)
    return Call("conv2d", attrs, operands, (Tensor((1, 1, pixels, outs), "bf16"),))


def into(call, placement):
    return call._replace(results=(call.results[0].at(placement),))


def kinds(call):
    return [kernel.kind for kernel in ask(call).kernels]


def sizes(call, verb):
    return [event.size for event in ask(call).events if event.verb == verb]


def proposals(call):
    space = Space(WORMHOLE, lambda t: shardings(t.shape, WORMHOLE, t.tiled), (False, True, True))
    return list(RULES[call.kind].propose(call, space))


def test_an_interleaved_input_is_sharded_gathered_moved_and_convolved():
    call = conv(56, 64, 128, 3)
    assert kinds(call) == ["interleaved_to_sharded", "halo", "conv2d", "sharded_to_interleaved"]
    assert sizes(call, "allocate") == [8192, 23552, 23552, 16384]
    assert sizes(call, "run") == [8320, 16640, 106560, 0]


def test_the_input_sets_the_grid_and_another_result_costs_a_reshard():
    call = conv(28, 256, 512, 3, x=(BLOCK, (7, 8)))
    own, other = (shard((784, 512), BLOCK, grid, WORMHOLE) for grid in ((7, 8), (5, 8)))
    assert kinds(into(call, own)) == ["halo", "conv2d"]
    assert kinds(into(call, other)) == ["halo", "conv2d", "reshard"]


def test_tables_in_dram_become_circular_buffers():
    plain = conv(28, 256, 512, 3, x=(BLOCK, (7, 8)))
    tabled = configured(plain, {"config_tensors_in_dram": True})
    extra = [a - b for a, b in zip(sizes(tabled, "run"), sizes(plain, "run"), strict=True)]
    assert extra == [164, 36, 0]


def test_prepared_weights_need_what_host_weights_do():
    call = conv(56, 64, 64, 3)
    prepared = Tensor((1, 1, 576, 64), "bf16"), Tensor((1, 1, 1, 64), "bf16")
    assert ask(call._replace(operands=(call.operands[0], *prepared))).events == ask(call).events


def test_a_1x1_convolution_is_a_matmul_unless_told_to_shard_by_width():
    assert kinds(conv(28, 256, 512, 1)) == ["matmul"]
    by_width = conv(28, 256, 512, 1, x=(WIDTH, (1, 8)))
    assert ask(by_width).verdict == "illegal"
    assert "conv2d" in kinds(configured(by_width, {"shard_layout": WIDTH}))


def test_tiled_colour_images_overflow_where_row_major_ones_fit():
    tiled, rows = (conv(224, 3, 64, 7, 2, batch=8, x=x) for x in (DRAM, DRAM_ROW_MAJOR))
    assert ask(tiled).exact
    assert max(sizes(tiled, "run")) == 1_437_760 > WORMHOLE.l1_capacity
    assert ask(rows).l1_need == 735_888


def test_without_a_slice_config_an_input_in_dram_gives_a_result_in_dram():
    call = into(conv(28, 32, 32, 3, slicing=None), L1)
    assert ask(call).results[0].placement == DRAM
    assert ask(into(conv(28, 32, 32, 3, x=L1, slicing=None), L1)).results[0].placement == L1
    assert ask(call, room=20_000).verdict == "unknown"


def test_slices_run_one_after_another():
    whole, halves = (conv(64, 32, 32, 3, slicing=("dram_height", count)) for count in (1, 2))
    assert kinds(halves) == ["slice", "halo", "conv2d", "sharded_to_interleaved"] * 2
    assert kinds(whole).count("conv2d") == 1


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (conv(64, 32, 32, 3, x=L1, slicing=("dram_height", 2)), "input in DRAM"),
        (conv(64, 32, 32, 3, slicing=("dram_width", 3)), "more slices"),
        (conv(28, 64, 32, 3, shard_layout=WIDTH, act_block_h_override=160), "must divide"),
        (conv(28, 64, 32, 3, x=(HEIGHT, (25, 1)), reshard_if_not_optimal=True), "shard_layout"),
    ],
)
def test_refusals(call, reason):
    assert ask(call).verdict == "illegal"
    assert reason in ask(call).reason


def test_patches_are_folded_into_a_matmul_unless_that_is_turned_off():
    call = conv(64, 32, 64, 2, 2, x=DRAM_ROW_MAJOR)
    assert kinds(call)[-1] == "matmul"
    assert "halo" in kinds(configured(call, {"enable_kernel_stride_folding": False}))


def test_a_transposed_convolution_gathers_its_input_among_zeros():
    call = conv(16, 64, 32, 2, 2, shard_layout=HEIGHT)
    x, _, bias = call.operands
    operands = x, Tensor((64, 32, 2, 2), "bf16", HOST), bias
    attrs = call.attrs.with_fields(output_padding=(0, 0))
    answer = ask(Call("conv_transpose2d", attrs, operands, (Tensor((1, 1, 1024, 32), "bf16"),)))
    assert answer.results[0].shape == (1, 1, 1024, 32)
    halo = next(kernel for kernel in answer.kernels if kernel.kind == "halo")
    assert halo.writes[0].placement.shard == (66, 64)  # two lines of the 33x33 spread image


def test_consuming_frees_an_input_in_l1_after_the_halo():
    consuming = RULES["conv2d"].consuming
    call = conv(56, 64, 128, 3, x=(HEIGHT, (49, 1)))
    assert ("free", 0, 0) not in ask(call).events
    assert ask(consuming(call)).events[2] == ("free", 0, 0)
    assert consuming(conv(56, 64, 128, 3)) is None


def test_hazards():
    idle = shard((784, 64), HEIGHT, (25, 1), WORMHOLE)._replace(cores=first_cores(49, 8))
    assert "empty cores" in hazard(conv(28, 64, 64, 3, x=idle))
    assert "adds rows" in hazard(conv(28, 64, 64, 1, x=(HEIGHT, (49, 1), False)))
    assert not hazard(conv(28, 64, 64, 1, x=DRAM_ROW_MAJOR))


@pytest.mark.parametrize(
    "call",
    [
        conv(56, 64, 64, 3, activation=RELU, deallocate_activation=True, act_block_w_div=2),
        conv(14, 1024, 256, 1, weights_dtype="bfp_bf8", reshard_if_not_optimal=True),
        conv(28, 1, 32, 3, slicing=None),
        conv(64, 3, 96, 2, 2, slicing=None),
        conv(224, 3, 64, 7, 2, batch=8),
    ],
)
def test_proposals_are_legal_and_keep_the_values(call):
    before, offers = call.attrs.get("conv2d_config", {}), proposals(call)
    assert 0 < len(offers) <= 300
    for offer in offers:
        config = offer.attrs.get("conv2d_config", {})
        assert ask(offer).results == offer.results
        assert not hazard(offer)
        assert offer.operands[1:] == call.operands[1:]
        assert not config.get("deallocate_activation")
        assert all(config.get(key) == before.get(key) for key in ("activation", "weights_dtype"))
        assert ("conv2d_slice_config" in offer.attrs) == ("conv2d_slice_config" in call.attrs)
    in_dram = [o for o in offers if o.operands[0].placement == o.results[0].placement == DRAM]
    assert min(ask(offer).l1_need for offer in in_dram) < WORMHOLE.l1_capacity


def test_sharded_proposals_cover_every_scheme_and_need_no_inner_move():
    offers = proposals(conv(14, 256, 256, 3, batch=2))
    sharded = [o for o in offers if o.operands[0].placement.shard and o.results[0].placement.shard]
    assert {offer.operands[0].placement.scheme for offer in sharded} == {HEIGHT, WIDTH, BLOCK}
    assert all(kinds(offer) == ["halo", "conv2d"] for offer in sharded)


def test_an_image_larger_than_l1_is_offered_in_slices():
    offers = proposals(conv(1024, 128, 128, 3))
    assert offers
    for offer in offers:
        assert offer.attrs["conv2d_slice_config"]["num_slices"] > 1
        assert ask(offer).l1_need <= WORMHOLE.l1_capacity


def test_configured_sets_and_removes_fields():
    call = configured(conv(56, 64, 64, 3), {"activation": "relu", "act_block_h_override": 32})
    assert call.attrs["conv2d_config"] == Record(
        "conv2d_config", activation=RELU, act_block_h_override=32
    )
    assert "activation" not in configured(call, {"activation": "none"}).attrs["conv2d_config"]
    assert not configured(call, {"output_layout": "row_major"}).results[0].tiled


def test_the_model_knows_every_field_that_can_be_overridden():
    samples = {bool: True, int: 32, tuple: first_cores(8, 8)}
    for field, kind in OVERRIDABLE_FIELDS.items():
        value = kind[0] if isinstance(kind, tuple) else samples[kind]
        assert "no rules" not in ask(configured(conv(56, 64, 64, 3), {field: value})).reason


def test_transposed_block_shards_are_unknown_in_slices_too():
    sliced = conv(64, 32, 64, 3, slicing=("dram_height", 2), shard_layout=BLOCK)
    assert ask(sliced).legal
    assert "transposed shards" in ask(configured(sliced, {"transpose_shards": True})).reason


def test_a_depthwise_line_of_one_tap_keeps_partial_sums_between_blocks():
    shape, weights = (1, 1, 128, 256), Tensor((256, 1, 1, 1), "bf16", HOST)
    x = Tensor(shape, "bf16", shard(shape, HEIGHT, (1, 1), WORMHOLE))
    call = conv(1, 256, 256, 1, 2, act_block_h_override=32).with_attrs(groups=256, input_width=128)
    call = call._replace(operands=(x, weights), results=(Tensor((1, 1, 64, 256), "bf16"),))
    assert ask(call).l1_need == 163_392


def test_a_transposed_product_is_unknown_if_the_library_counts_its_slices():
    def transposed(count):
        call = conv(16, 64, 64, 1, slicing=("dram_height", count))
        return ask(call.with_attrs(output_padding=(0, 0))._replace(kind="conv_transpose2d"))

    assert transposed(2).legal
    assert transposed(0).verdict == "unknown"
