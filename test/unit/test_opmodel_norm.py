"""Norms and softmax: notable rules, hazards and proposals."""

import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, HEIGHT, L1, WIDTH
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.norm import RULES
from xdsl_ttnn.opmodel.rule import Space


def tensor(*shape, at=DRAM):
    return Tensor(shape, "bf16", shard(shape, *at, WORMHOLE) if type(at) is tuple else at)


def norm(x, result=None, kind="rms_norm"):
    attrs = Record(epsilon=1e-5, operandSegmentSizes=(1, 1, 0))
    return Call(kind, attrs, (x, tensor(x.shape[-1])), (result or x,))


def softmax(x, result=None, dimension=-1):
    return Call("softmax", Record(dimension=dimension, numericStable=True), (x,), (result or x,))


def batch_norm(x):
    statistics = (tensor(1, x.shape[1], 1, 1),) * 4
    attrs = Record(operandSegmentSizes=(1,) * 5)
    return Call("batch_norm_inference", attrs, (x, *statistics), (x,))


def ask(call):
    return AnalyticalModel(WORMHOLE).ask(call)


def proposals(call, chip=WORMHOLE):
    fixed = (False, *[True] * (len(call.operands) - 1))
    space = Space(chip, lambda t: shardings(t.shape, chip), fixed)
    return list(RULES[call.kind].propose(call, space))


ROW = tensor(32, 2048)
STRIPS = tensor(32, 2048, at=(WIDTH, (1, 64)))


def test_an_interleaved_norm_has_a_core_for_each_row_of_tiles():
    assert ask(norm(ROW)).kernels[0].cores == 1
    assert ask(norm(ROW, STRIPS)).kernels[0].cores == 1
    assert ask(norm(STRIPS)).kernels[0].cores == 64


@pytest.mark.parametrize(("op", "whole"), [(norm, 120), (softmax, 256)])
def test_buffers_grow_with_the_row_until_it_is_read_in_parts(op, whole):
    short, long, longer, longest = (
        ask(op(tensor(32, 32 * n))).l1_need for n in (8, whole, 800, 1600)
    )
    assert short < longer == longest < long


def test_layer_norm_accumulates_in_fp32_by_default():
    call = norm(ROW, kind="layer_norm")
    wide, narrow = (
        ask(call.with_attrs(compute_config=Record(fp32_dest_acc_en=flag))).l1_need
        for flag in (True, False)
    )
    assert ask(call).l1_need == wide > narrow


def test_a_softmax_from_shards_to_dram_allocates_nothing_but_needs_circular_buffers():
    answer = ask(softmax(STRIPS, ROW))
    assert [event.verb for event in answer.events] == ["run"]
    assert answer.l1_need == ask(softmax(ROW)).l1_need > 2 * ROW.bytes


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (norm(tensor(256, 64, at=(HEIGHT, (8, 1)))), "width or block shards"),
        (norm(STRIPS, ROW.at(L1)), "for its result too"),
        (norm(tensor(32, 896, at=(WIDTH, (1, 28)))), "rectangle"),
        (norm(ROW.at(DRAM._replace(tiled=False))), "rows"),
        (softmax(tensor(64, 100, at=(BLOCK, (2, 2)))), "padded rows"),
        (softmax(ROW, dimension=2), "no dimension 2"),
        (batch_norm(tensor(1, 8, 32, 32, at=(HEIGHT, (8, 1)))), "interleaved"),
    ],
)
def test_refusals_give_their_reason(call, reason):
    answer = ask(call)
    assert answer.verdict == "illegal"
    assert reason in answer.reason


def test_a_sharded_norm_into_other_shards_is_a_hazard():
    call = norm(STRIPS, tensor(32, 2048, at=(WIDTH, (1, 32))))
    assert ask(call).legal
    assert "operand's shards" in hazard(call)


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=["wh", "bh"])
@pytest.mark.parametrize(
    "call",
    [
        norm(ROW),
        norm(tensor(1, 200, 1000), kind="layer_norm"),
        softmax(tensor(2, 12, 50, 50)),
        softmax(tensor(4, 64, 256), dimension=1),
        batch_norm(tensor(1, 16, 28, 28)),
    ],
)
def test_proposals_are_safe_and_change_only_placements(call, chip):
    model, offered = AnalyticalModel(chip), proposals(call, chip)
    assert offered[0] == call
    assert 4 <= len(offered) <= 300
    for proposal in offered:
        assert model.ask(proposal).results == proposal.results
        assert not hazard(proposal)
        assert (proposal.attrs, proposal.operands[1:]) == (call.attrs, call.operands[1:])


def test_a_norm_is_offered_from_shards_and_into_them():
    assert {norm(STRIPS), norm(ROW.at(L1), STRIPS)} <= set(proposals(norm(ROW)))
