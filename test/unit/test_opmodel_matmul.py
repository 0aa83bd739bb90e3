"""Matmul and linear: notable rules, hazards and proposals."""

import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, HEIGHT, L1, WIDTH, first_cores
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.matmul import RULES
from xdsl_ttnn.opmodel.matmul.config import (
    GRID,
    REUSE,
    TALL,
    WIDE,
    Config,
    config_from,
    record_from,
)
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space

SILU = Record("unary_with_param", op_type="silu")


def tensor(*shape, at=DRAM, dtype="bf16"):
    if type(at) is tuple:
        at = shard(shape, *at, WORMHOLE)
    return Tensor(shape, dtype, at)


def matmul(*tensors, config=None, **attrs):
    *operands, result = tensors
    kind = "linear" if len(operands) == 3 else "matmul"
    return Call(kind, Record(matmul_program_config=config, **attrs), tuple(operands), (result,))


def config(style, per_core, depth=1, activation=None, **changes):
    plain = Config(style, (8, 8), depth, per_core, per_core, (1, 1))
    return record_from(plain._replace(**changes), activation)


def ask(call, room=None):
    return AnalyticalModel(WORMHOLE).ask(call, room)


def kinds(call):
    return [kernel.kind for kernel in ask(call).kernels]


def proposals(call, chip=WORMHOLE, fixed=(False, True, True)):
    space = Space(chip, lambda t: shardings(t.shape, chip), fixed[: len(call.operands)])
    return list(RULES[call.kind].propose(call, space))


def fused(call):
    return call.attrs.get("matmul_program_config", {}).get("fused_activation")


SQUARE = tensor(2048, 2048)
MLP = tensor(256, 1024), tensor(1024, 2048), tensor(256, 2048)


@pytest.mark.parametrize(("placement", "cores"), [(DRAM, 64), (L1, 16)])
def test_the_automatic_config_follows_the_results_placement(placement, cores):
    assert ask(matmul(SQUARE, SQUARE, SQUARE.at(placement))).kernels[0].cores == cores


def test_the_automatic_config_shrinks_to_the_l1_that_is_free():
    call = matmul(SQUARE, SQUARE, SQUARE)
    assert ask(call, 200_000).l1_need < 200_000 < ask(call).l1_need


def test_a_program_config_does_not_adapt_and_lowers_the_default_fidelity():
    answer = ask(matmul(*MLP, config=config(GRID, (1, 8))))
    assert not answer.adaptive
    assert answer.kernels[0].fidelity == "lofi"
    assert ask(matmul(*MLP)).kernels[0].fidelity == "hifi2"


def test_the_program_config_decides_the_results_shards():
    asked = tensor(256, 2048, at=(WIDTH, (1, 64)))
    answer = ask(matmul(*MLP[:2], asked, config=config(WIDE, (8, 4))))
    assert answer.results == (tensor(256, 2048, at=(WIDTH, (1, 16))),)


def test_fp32_accumulation_takes_a_buffer_of_partial_sums():
    call = matmul(*MLP, config=config(GRID, (1, 8)))
    wide = call.with_attrs(compute_config=Record(math_fidelity="hifi4", fp32_dest_acc_en=True))
    assert ask(wide).l1_need - ask(call).l1_need == 8 * 4096


def test_a_bias_and_an_activation_are_programs_of_their_own_unless_fused():
    a, b, result = MLP
    tensors = a, b, tensor(2048), result.at(L1)
    assert kinds(matmul(*tensors, activation="silu")) == ["matmul", "binary", "unary"]
    assert kinds(matmul(*tensors, config=config(GRID, (1, 8), activation=SILU))) == ["matmul"]


def test_the_fallback_program_transposes_a_copy_first():
    call = matmul(tensor(64, 64), tensor(128, 64), tensor(64, 128, at=L1), transpose_b=True)
    assert kinds(call)[1:] == ["matmul"]
    assert ask(call).dram_temporaries == 128 * 64 * 2


BLOCKS = tensor(256, 1024, at=(BLOCK, (8, 8)))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (matmul(MLP[0].at(DRAM._replace(tiled=False)), *MLP[1:]), "tiled"),
        (matmul(MLP[0], tensor(512, 2048), MLP[2]), "inner dimensions"),
        (matmul(BLOCKS, *MLP[1:], activation="silu"), "activation must be in the program config"),
        (matmul(*MLP, config=config(GRID, (1, 8), depth=5)), "in0_block_w"),
        (matmul(*MLP, config=config(GRID, (1, 4))), "more pieces"),
        (matmul(*MLP, config=config(GRID, (0, 8))), "zero"),
        (matmul(BLOCKS, *MLP[1:], config=config(WIDE, (8, 1))), "does not suit"),
        (matmul(BLOCKS, *MLP[1:], config=config(GRID, (1, 8), depth=8)), "shard width"),
    ],
)
def test_refusals_give_their_reason(call, reason):
    answer = ask(call)
    assert answer.verdict == "illegal"
    assert reason in answer.reason


def test_a_config_without_rules_is_unknown():
    assert ask(matmul(*MLP, config=Record("some_future_config"))).verdict == "unknown"


HEADS = tensor(48, 64, 64)
HEADS_SHARDED = tensor(48, 64, 64, at=(HEIGHT, (48, 1)))
STRIPS = tensor(256, 1024, at=(WIDTH, (1, 16)))
NARROW_STRIPS = STRIPS.at(STRIPS.placement._replace(cores=first_cores(16, 4)))
SPARE_CORE = STRIPS.at(STRIPS.placement._replace(cores=first_cores(17, 8)))
BLOCK_RESULT = tensor(256, 2048, at=(BLOCK, (8, 8)))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (matmul(*MLP[:2], BLOCK_RESULT), "L1 that is free"),
        (matmul(SPARE_CORE, *MLP[1:]), "empty cores"),
        (matmul(NARROW_STRIPS, *MLP[1:], config=config(WIDE, (8, 1))), "first cores"),
        (matmul(*MLP, config=config(TALL, (1, 8))), "same columns"),
        (
            matmul(*MLP[:2], tensor(256, 2048, at=(BLOCK, (1, 8))), config=config(WIDE, (8, 4))),
            "shares of its own size",
        ),
        (matmul(*MLP[:2], BLOCK_RESULT, config=config(GRID, (1, 8), transposed=True)), "column-"),
        (matmul(*MLP, MLP[2], config=config(GRID, (1, 8), activation=SILU)), "before the bias"),
        (matmul(HEADS, HEADS, HEADS, config=config(REUSE, (1, 2))), "second piece"),
        (matmul(HEADS, HEADS, HEADS_SHARDED, config=config(REUSE, (2, 2))), "column-major"),
        (
            matmul(HEADS, HEADS, HEADS_SHARDED, config=config(TALL, (2, 2), fuse_batch=False)),
            "hangs",
        ),
    ],
)
def test_hazards(call, reason):
    assert reason in hazard(call)


@pytest.mark.parametrize("style", [WIDE, TALL, GRID, REUSE])
def test_a_config_survives_its_record(style):
    original = Config(style, (3, 5), 2, (4, 6), (4, 6), (1, 3))
    assert config_from(record_from(original)) == original


CALLS = [
    matmul(*MLP),
    matmul(*MLP, activation="gelu"),
    matmul(*MLP, config=config(GRID, (1, 8), activation=SILU)),
    matmul(*MLP[:2], tensor(2048), MLP[2], activation="relu"),
    matmul(*MLP, MLP[2], activation="relu"),
    matmul(tensor(7, 1000), tensor(3000, 1000, dtype="bfp_bf8"), tensor(7, 3000), transpose_b=True),
    matmul(tensor(4, 100, 256), tensor(256, 96), tensor(4, 100, 96, dtype="f32")),
    matmul(HEADS, HEADS, HEADS, activation="silu"),
    matmul(HEADS, HEADS, HEADS),
]


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE._replace(columns=13)], ids=["wh", "bh"])
@pytest.mark.parametrize("call", CALLS)
def test_proposals_are_safe_and_compute_the_same(call, chip):
    def meaning(call):
        answer = model.ask(call)
        activations = [k.function for k in answer.kernels if k.kind == "unary"]
        activations += [fused(call)["op_type"]] if fused(call) else []
        return activations, [k.fidelity for k in answer.kernels if k.kind == "matmul"]

    model = AnalyticalModel(chip)
    offered = proposals(call, chip, (False, len(call.operands[1].shape) == 2, True))
    assert all(t.placement == DRAM for t in (*offered[0].operands, *offered[0].results))
    assert 4 < len(offered) <= 300
    for proposal in offered:
        assert model.ask(proposal).results == proposal.results
        assert not hazard(proposal)
        assert meaning(proposal) == meaning(call)
        assert proposal is offered[0] or "matmul_program_config" in proposal.attrs


@pytest.mark.parametrize(("dtype", "fp32"), [("bf16", False), ("f32", True)])
def test_adding_a_config_states_all_that_the_defaults_meant(dtype, fp32):
    proposal = proposals(matmul(*MLP[:2], MLP[2]._replace(dtype=dtype)))[-1]
    assert dict(proposal.attrs["compute_config"]) == {
        "math_fidelity": "hifi2",
        "math_approx_mode": False,
        "fp32_dest_acc_en": fp32,
        "packer_l1_acc": True,  # by default for bf16; for f32, as its steps are shallower
    }


def test_a_stated_precision_is_never_lowered():
    stated = Record("device_compute_kernel_config", math_fidelity="hifi4", fp32_dest_acc_en=True)
    offered = proposals(matmul(*MLP, compute_config=stated))
    assert {proposal.attrs["compute_config"] for proposal in offered} <= {
        stated,
        stated.with_fields(packer_l1_acc=True),
    }


def test_an_activation_with_parameters_stays_in_a_program_config():
    softplus = Record("unary_with_param", op_type="softplus", params=(1.0, 20.0))
    offered = proposals(matmul(*MLP, config=config(GRID, (1, 8), activation=softplus)))
    assert {fused(proposal) for proposal in offered} == {softplus}


def test_shards_go_in_and_out_on_every_core():
    placements = {(p.operands[0], p.results[0]) for p in proposals(matmul(*MLP))}
    assert (BLOCKS, BLOCK_RESULT) in placements


def test_batched_operands_are_offered_on_the_same_cores():
    offered = proposals(matmul(HEADS, HEADS, HEADS), fixed=(False, False))
    assert (HEADS_SHARDED,) * 3 in {(*p.operands, *p.results) for p in offered}


def test_large_buffers_come_with_a_leaner_variant():
    offered = proposals(matmul(SQUARE, SQUARE, SQUARE))[1:]
    plain = [p for p in offered if p.operands[0] == SQUARE == p.results[0]]
    roomy, lean = (ask(proposal).l1_need for proposal in plain)
    assert 2 * lean <= roomy <= 512 << 10


@pytest.mark.parametrize(("a", "b"), [((0, 64), (64, 32)), ((), ()), ((32, 64), (64,))])
def test_odd_shapes_get_only_the_plain_call(a, b):
    call = matmul(tensor(*a), tensor(*b), tensor(32))
    assert proposals(call) == [call]
