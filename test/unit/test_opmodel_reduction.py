import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, DRAM_ROW_MAJOR, HEIGHT, L1, WIDTH
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES

MODEL = AnalyticalModel(WORMHOLE)
SPACE = Space(WORMHOLE, lambda tensor: shardings(tensor.shape, WORMHOLE, tensor.tiled), (False,))


def reduction(kind, shape, dims, source=DRAM, target=DRAM, dtype="bf16", keep=True):
    kept = tuple(1 if d in dims else n for d, n in enumerate(shape) if keep or d not in dims)
    attrs = Record(dim_arg=dims, keep_dim=keep)
    return Call(kind, attrs, (Tensor(shape, dtype, source),), (Tensor(kept, dtype, target),))


def argmax(source):
    result = Tensor((32, 1), "u32", DRAM_ROW_MAJOR)
    operand = Tensor((32, 50000), "bf16", source)
    return Call("argmax", Record(dim=1, keep_dim=True), (operand,), (result,))


def kinds(call):
    return [kernel.kind for kernel in MODEL.ask(call).kernels]


def test_temporaries_are_tile_padded_and_follow_the_result():
    shape, tiles = (8, 2048, 7, 7), 8 * 2048
    in_dram, in_l1 = (
        MODEL.ask(reduction("sum", shape, (2, 3), target=target, keep=False))
        for target in (DRAM, L1)
    )
    assert in_dram.dram_temporaries == tiles * (4096 + 2048)
    assert in_dram.l1_need < 32 * 1024
    assert in_l1.legal
    assert in_l1.l1_need > WORMHOLE.l1_capacity


def test_tile_padding_is_filled_first():
    assert kinds(reduction("max", (64, 64), (1,))) == ["reduce"]
    assert kinds(reduction("max", (64, 50), (1,))) == ["fill_pad", "reduce"]


def test_an_outer_dimension_is_transposed_in_unless_it_is_a_bf16_sum():
    shape = (4, 64, 64)
    assert kinds(reduction("sum", shape, (0,))) == ["reduce"]
    assert kinds(reduction("mean", shape, (0,))) == ["transpose", "reduce", "transpose"]


def test_a_minimum_negates_in_separate_programs_when_l1_is_crowded():
    call = reduction("min", (2048, 64), (0,))
    assert kinds(call) == ["reduce"]
    assert [k.kind for k in MODEL.ask(call, room=100_000).kernels] == ["unary", "reduce", "unary"]


@pytest.mark.parametrize(
    "call",
    [
        reduction("mean", (64, 64), (1,), dtype="si32"),
        reduction("sum", (64, 64), (1,), dtype="u16"),
        reduction("sum", (64, 64), (2,)),
        reduction("sum", (8, 7, 7), (2,), shard((8, 7, 7), HEIGHT, (8, 1), WORMHOLE)),
    ],
)
def test_illegal_reductions(call):
    assert MODEL.ask(call).verdict == "illegal"


def test_width_shards_must_be_reduced_onto_their_own_cores():
    shape = (256, 768)
    source = shard(shape, WIDTH, (1, 24), WORMHOLE)
    same, fewer = (shard((1, 768), WIDTH, (1, count), WORMHOLE) for count in (24, 12))
    assert not hazard(reduction("mean", shape, (0,), source, same))
    assert MODEL.ask(reduction("mean", shape, (0,), source, fewer)).legal
    assert hazard(reduction("mean", shape, (0,), source, fewer))


@pytest.mark.parametrize("shape", [(1, 196, 768), (4, 64, 96), (4, 50, 96)])
@pytest.mark.parametrize("dims", [(2,), (1,), (1, 2), (0,)])
def test_proposals_are_safe_and_land_as_asked(shape, dims):
    original = reduction("mean", shape, dims)
    offered = list(RULES["mean"].propose(original, SPACE))
    assert original in offered
    for proposal in offered:
        assert (MODEL.ask(proposal).results, hazard(proposal)) == (proposal.results, "")


def test_argmax_uses_every_core_only_on_row_major_operands():
    cores = [MODEL.ask(argmax(source)).kernels[0].cores for source in (DRAM, DRAM_ROW_MAJOR)]
    assert cores == [1, 64]
    assert argmax(DRAM_ROW_MAJOR) in RULES["argmax"].propose(argmax(DRAM), SPACE)


def test_argmax_refuses_shards():
    rows = shard((32, 50000), HEIGHT, (32, 1), WORMHOLE, tiled=False)
    assert MODEL.ask(argmax(rows)).verdict == "illegal"
