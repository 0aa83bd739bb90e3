import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, DRAM_ROW_MAJOR, HEIGHT, L1, WIDTH, rectangle
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES


def bf16(*shape):
    return Tensor(shape, "bf16")


def indices(*shape):
    return Tensor(shape, "si32", DRAM_ROW_MAJOR)


def sharded(tensor, scheme, grid, chip=WORMHOLE):
    return tensor.at(shard(tensor.shape, scheme, grid, chip))


def shifted(tensor):
    cores = tuple((x0, y0 + 1, x1, y1 + 1) for x0, y0, x1, y1 in tensor.placement.cores)
    return tensor.at(tensor.placement._replace(cores=cores))


def replacing(call, index, operand):
    return call._replace(operands=(*call.operands[:index], operand, *call.operands[index + 1 :]))


def ask(call, chip=WORMHOLE):
    return AnalyticalModel(chip).ask(call)


def usable(call, chip=WORMHOLE):
    """The proposals that a planner could keep."""
    fixed = (False,) * len(call.operands)
    space = Space(chip, lambda tensor: shardings(tensor.shape, chip, tensor.tiled), fixed)
    answers = ((p, ask(p, chip)) for p in RULES[call.kind].propose(call, space))
    return [p for p, a in answers if a.legal and not hazard(p) and a.l1_need <= chip.l1_capacity]


Q, SEQUENCE, CACHE = bf16(1, 16, 8, 64), bf16(2, 4, 96, 64), bf16(16, 2, 256, 64)
Q_BY_USER, TOKEN, BLOCKS = sharded(Q, HEIGHT, (16, 1)), bf16(1, 16, 2, 64), bf16(64, 2, 32, 64)
ANGLES = bf16(1, 1, 96, 64)
PREFILL = Call("scaled_dot_product_attention", EMPTY, (SEQUENCE,) * 3, (SEQUENCE,))
MASKED = PREFILL._replace(operands=(*PREFILL.operands, bf16(1, 1, 96, 96))).with_attrs(
    is_causal=False
)
DECODE = Call(
    "scaled_dot_product_attention_decode",
    Record(operandSegmentSizes=(1, 1, 1, 0, 1, 0)),
    (Q, CACHE, CACHE, indices(16)),
    (Q,),
)
PAGED = Call(
    "paged_scaled_dot_product_attention_decode",
    Record(operandSegmentSizes=(1, 1, 1, 1, 0, 1, 0)),
    (Q, BLOCKS, BLOCKS, indices(16, 4), indices(16)),
    (Q,),
)
SPLIT = Call(
    "split_query_key_value_and_split_heads",
    Record(num_heads=4),
    (bf16(2, 96, 768),),
    (SEQUENCE,) * 3,
)
SPLIT_DECODE = Call(
    "nlp_create_qkv_heads_decode",
    Record(num_heads=8, num_kv_heads=2),
    (bf16(1, 1, 16, 768),),
    (Q, TOKEN, TOKEN),
)
JOIN = Call("concatenate_heads", EMPTY, (SEQUENCE,), (bf16(2, 96, 256),))
JOIN_DECODE = Call("nlp_concat_heads_decode", Record(num_heads=8), (Q,), (bf16(1, 1, 32, 512),))
ROTARY = Call("rotary_embedding", EMPTY, (SEQUENCE, ANGLES, ANGLES), (SEQUENCE,))
UPDATES = (
    Call("fill_cache", Record(batch_offset=3), (CACHE, bf16(1, 2, 96, 64)), ()),
    Call("update_cache", Record(batch_offset=0), (CACHE, bf16(1, 2, 16, 64), indices(1)), ()),
    Call("paged_fill_cache", EMPTY, (BLOCKS, bf16(1, 2, 96, 64), indices(16, 4)), ()),
    Call("paged_update_cache", EMPTY, (CACHE, TOKEN, indices(16)), ()),
)
CALLS = PREFILL, MASKED, DECODE, PAGED, SPLIT, SPLIT_DECODE, JOIN, JOIN_DECODE, ROTARY, *UPDATES


def kind(call):
    return call.kind


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)
@pytest.mark.parametrize("call", CALLS, ids=kind)
def test_every_op_can_be_planned_without_changing_what_it_computes(call, chip):
    proposals = usable(call, chip)
    assert proposals
    for proposal in proposals:
        before, after = (c.operands + c.results for c in (call, proposal))
        assert [tensor[:2] for tensor in after] == [tensor[:2] for tensor in before]
        assert proposal.attrs == call.attrs


@pytest.mark.parametrize("call", CALLS, ids=kind)
def test_operands_of_another_rank_are_not_vouched_for(call):
    flat = call._replace(operands=tuple(bf16(64) for _ in call.operands))
    assert not ask(flat).legal
    assert usable(flat) == []


@pytest.mark.parametrize("call", UPDATES, ids=kind)
def test_a_cache_is_written_in_place_and_never_moved(call):
    assert RULES[call.kind].writes == 0
    assert {proposal.operands[0] for proposal in usable(call)} == {call.operands[0]}


def test_a_mask_is_scaled_into_a_dram_temporary_unless_the_scale_is_one():
    answer = ask(MASKED)
    assert [kernel.kind for kernel in answer.kernels] == ["binary", "sdpa"]
    assert answer.dram_temporaries == MASKED.operands[3].bytes
    assert [kernel.kind for kernel in ask(MASKED.with_attrs(scale=1.0)).kernels] == ["sdpa"]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (replacing(PREFILL, 0, sharded(SEQUENCE, HEIGHT, (8, 1))), "must be interleaved"),
        (replacing(MASKED, 3, MASKED.operands[3].at(L1)), "mask must be tiled and in DRAM"),
        (replacing(DECODE, 0, Q.at(L1)), "height sharded or in DRAM"),
        (replacing(DECODE, 1, CACHE.at(L1)), "must be in DRAM"),
        (DECODE._replace(results=(Q_BY_USER,)), "the result cannot be sharded"),
        (JOIN_DECODE, "height shard of its own"),
        (UPDATES[3], "a core for each user"),
    ],
)
def test_refusals(call, reason):
    answer = ask(call)
    assert answer.verdict == "illegal"
    assert reason in answer.reason


def test_decode_that_overflows_l1_is_offered_small_chunks():
    q, cache = bf16(1, 16, 8, 512), bf16(16, 2, 1024, 512)
    call = DECODE._replace(operands=(q, cache, cache, indices(16)), results=(q,))
    assert ask(call).l1_need > WORMHOLE.l1_capacity
    assert {p.attrs["program_config"]["k_chunk_size"] for p in usable(call)} == {32}


def test_queries_follow_the_grid_of_the_config_that_replaces_a_refused_one():
    config = Record(compute_with_storage_grid_size=(2, 2), q_chunk_size=32, k_chunk_size=32)
    assert {p.operands[0] for p in usable(DECODE.with_attrs(program_config=config))} == {
        Q,
        Q_BY_USER,
    }


def test_decode_is_offered_queries_where_the_split_leaves_them():
    assert {proposal.operands[0] for proposal in usable(DECODE)} == {Q, Q_BY_USER}
    assert {proposal.results[0] for proposal in usable(SPLIT_DECODE)} == {Q_BY_USER}


def test_joined_decode_heads_land_on_a_core_each_whatever_is_asked():
    (result,) = ask(replacing(JOIN_DECODE, 0, Q_BY_USER)).results
    assert result == sharded(JOIN_DECODE.results[0], WIDTH, (1, 8))


def test_more_heads_than_users_need_a_rectangle_of_cores():
    call = Call(
        JOIN_DECODE.kind, Record(num_heads=40), (bf16(1, 32, 40, 64),), (bf16(1, 1, 32, 2560),)
    )
    assert [p.operands[0].placement.cores for p in usable(call, BLACKHOLE)] == [rectangle(4, 8)]


def test_rotary_embedding_picks_its_own_shards():
    asked = ROTARY._replace(results=(sharded(SEQUENCE, HEIGHT, (2, 1)),))
    assert ask(asked).results == (sharded(SEQUENCE, HEIGHT, (24, 1)),)
    assert ask(ROTARY).results[0].placement == DRAM


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (replacing(SPLIT, 0, sharded(bf16(2, 197, 768), BLOCK, (2, 4))), "tt-metal 41526"),
        (replacing(SPLIT, 0, sharded(bf16(2, 96, 768), BLOCK, (2, 4))), "group by group"),
        (replacing(JOIN, 0, sharded(SEQUENCE, HEIGHT, (8, 1))), "a sharded operand"),
        (PREFILL._replace(results=(sharded(SEQUENCE, HEIGHT, (8, 1)),)), "unproven"),
        (replacing(DECODE, 0, shifted(Q_BY_USER)), "on core i"),
        (replacing(DECODE, 0, sharded(Q, HEIGHT, (8, 1))), "on core i"),
        (replacing(ROTARY, 0, sharded(SEQUENCE, BLOCK, (8, 1))), "only with height shards"),
        (replacing(ROTARY, 0, shifted(sharded(SEQUENCE, HEIGHT, (8, 1)))), "first cores"),
        (replacing(UPDATES[3], 1, shifted(sharded(TOKEN, HEIGHT, (16, 1)))), "shifted cores"),
    ],
)
def test_hazards(call, cause):
    assert cause in hazard(call)
