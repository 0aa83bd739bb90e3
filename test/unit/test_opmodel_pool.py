"""Pools and upsampling. Byte counts are those of ttnn 0.75.0's mock Wormhole."""

import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    DRAM_ROW_MAJOR,
    HEIGHT,
    L1,
    L1_ROW_MAJOR,
    Placement,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.pool import RULES
from xdsl_ttnn.opmodel.rule import Space

ask = AnalyticalModel(WORMHOLE).ask


def placed(shape, where, dtype="bf16"):
    if not isinstance(where, Placement):
        where = shard(shape, *where[:2], WORMHOLE, *where[2:])
    return Tensor(shape, dtype, where)


def pool(side, channels, kernel, stride, padding, x=DRAM, kind="max_pool2d", dtype="bf16", **attrs):
    pixels = ((side + 2 * padding - kernel) // stride + 1) ** 2
    sizes = {"batch_size": 1, "input_height": side, "input_width": side, "channels": channels}
    window = {"kernel_size": (kernel,) * 2, "stride": (stride,) * 2, "padding": (padding,) * 2}
    operand = placed((1, 1, side * side, channels), x, dtype)
    result = Tensor((1, 1, pixels, channels), "bf16", DRAM_ROW_MAJOR)
    attrs.setdefault("dilation", (1, 1))
    return Call(kind, Record(**sizes, **window, **attrs), (operand,), (result,))


def upsample(x, result, mode="nearest"):
    operand, made = placed((1, 16, 16, 64), x), placed((1, 32, 32, 64), result)
    return Call("upsample", Record(scale_factor=2, mode=mode), (operand,), (made,))


def kinds(call):
    return [kernel.kind for kernel in ask(call).kernels]


def sizes(call, verb):
    return [event.size for event in ask(call).events if event.verb == verb]


def proposals(call):
    space = Space(WORMHOLE, lambda t: shardings(t.shape, WORMHOLE, t.tiled), (False,))
    return list(RULES[call.kind].propose(call, space))


def test_an_interleaved_input_is_sharded_gathered_moved_and_pooled():
    call = pool(112, 64, 3, 2, 1)
    assert kinds(call) == ["interleaved_to_sharded", "halo", "pool", "sharded_to_interleaved"]
    assert sizes(call, "allocate") == [28672, 56704, 56704, 6272]
    assert sizes(call, "run") == [8320, 16640, 14336, 0]


def test_the_result_is_row_major_whatever_is_asked():
    call = pool(112, 64, 3, 2, 1)
    tiled = call._replace(results=(call.results[0].at(L1),))
    assert ask(tiled).results[0].placement == L1_ROW_MAJOR


def test_ceil_mode_adds_a_partial_window():
    assert ask(pool(56, 64, 3, 2, 0)).results[0].shape[2] == 27 * 27
    assert ask(pool(56, 64, 3, 2, 0, ceil_mode=True)).results[0].shape[2] == 28 * 28


def test_a_global_average_is_a_reduction():
    assert kinds(pool(7, 512, 7, 1, 0, kind="avg_pool2d")) == [
        *("untilize", "tilize", "reduce", "untilize")
    ]


def test_a_pool_that_the_library_may_slice_is_not_vouched_for():
    assert ask(pool(1024, 64, 3, 2, 1)).verdict == "unknown"
    assert ask(pool(112, 64, 3, 2, 1), room=50_000).verdict == "unknown"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (pool(28, 64, 3, 2, 1, dtype="f32"), "f32"),
        (pool(28, 64, 3, 2, 2), "padding"),
        (pool(28, 64, 3, 2, 1, (HEIGHT, (25, 1)), applied_shard_scheme=HEIGHT), "interleaved"),
        (upsample(DRAM, DRAM_ROW_MAJOR), "tile padding"),
        (upsample(DRAM_ROW_MAJOR, (HEIGHT, (16, 1), False)), "into shards"),
    ],
)
def test_refusals(call, reason):
    assert ask(call).verdict == "illegal"
    assert reason in ask(call).reason


def test_shards_that_the_result_cuts_differently_are_a_hazard():
    assert "channels" in hazard(pool(56, 224, 2, 2, 0, (BLOCK, (2, 6), False)))
    assert not hazard(pool(56, 224, 2, 2, 0, (BLOCK, (2, 7), False)))


def test_nearest_upsampling_stays_on_its_cores_and_bilinear_needs_a_halo():
    shards = HEIGHT, (16, 1), False
    assert sizes(upsample(shards, shards), "allocate") == [8192]
    bilinear = upsample(DRAM_ROW_MAJOR, DRAM_ROW_MAJOR, "bilinear")
    assert sizes(bilinear, "allocate") == [512, 3584, 2048]
    assert sizes(bilinear, "run") == [640, 256, 10240, 0]


@pytest.mark.parametrize(
    "call",
    [
        pool(112, 64, 3, 2, 1, applied_shard_scheme=BLOCK),
        pool(14, 512, 3, 1, 1, kind="avg_pool2d", count_include_pad=False),
        pool(7, 512, 7, 1, 0, kind="avg_pool2d"),
        upsample(DRAM_ROW_MAJOR, DRAM_ROW_MAJOR),
        upsample(DRAM_ROW_MAJOR, DRAM_ROW_MAJOR, "bilinear"),
    ],
)
def test_proposals_are_legal_and_include_dram(call):
    offers = proposals(call)
    assert len(offers) <= 300
    assert all(ask(offer).results == offer.results and not hazard(offer) for offer in offers)
    assert any(not (o.operands[0].placement.in_l1 or o.results[0].placement.in_l1) for o in offers)


def test_a_pool_is_offered_tiled_shards_with_no_move_inside():
    x = shard((12544, 64), HEIGHT, (56, 1), WORMHOLE)
    offers = [o for o in proposals(pool(112, 64, 3, 2, 1)) if o.operands[0].placement == x]
    (offer,) = [o for o in offers if o.results[0].placement.sharded]
    assert offer.results[0].placement == shard((3136, 64), HEIGHT, (56, 1), WORMHOLE, False)
    assert kinds(offer) == ["halo", "pool"]


def test_bilinear_shards_are_vouched_for_only_on_their_own_cores():
    rows = HEIGHT, (16, 1), False
    assert ask(upsample(rows, rows, "bilinear")).legal
    for elsewhere in (HEIGHT, (32, 1), False), (BLOCK, (8, 2), False):
        assert ask(upsample(rows, elsewhere, "bilinear")).verdict == "unknown"


def test_a_global_average_of_unevenly_cut_rows_is_unknown():
    def average(columns):
        return ask(pool(8, 320, 8, 1, 0, (BLOCK, (8, columns), False), "avg_pool2d"))

    assert average(5).legal
    assert average(6).verdict == "unknown"


def test_channels_that_a_slice_cannot_share_out_may_make_the_library_slice():
    assert ask(pool(41, 1536, 2, 2, 0, DRAM_ROW_MAJOR)).legal
    assert "may slice" in ask(pool(41, 1528, 2, 2, 0, DRAM_ROW_MAJOR)).reason
