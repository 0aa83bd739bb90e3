import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, DRAM_ROW_MAJOR, HEIGHT, L1, WIDTH, first_cores
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES

MODEL = AnalyticalModel(WORMHOLE)
SQUARE, TILE_BYTES = (256, 256), 2048
ROWS, COLUMNS = shard(SQUARE, HEIGHT, (8, 1), WORMHOLE), shard(SQUARE, WIDTH, (1, 8), WORMHOLE)
FEWER_COLUMNS = shard(SQUARE, WIDTH, (1, 4), WORMHOLE)


def tensor(placement=DRAM, shape=SQUARE, dtype="bf16"):
    return Tensor(shape, dtype, placement)


def call(kind, *tensors):
    return Call(kind, EMPTY, tensors[:-1], tensors[-1:])


def buffered_tiles(call):
    return MODEL.ask(call).events[-1].size // TILE_BYTES


def proposals(call, fixed=None):
    def sharded(tensor):
        return shardings(tensor.shape, WORMHOLE, tensor.tiled)

    space = Space(WORMHOLE, sharded, fixed or (False,) * len(call.operands))
    return list(RULES[call.kind].propose(call, space))


@pytest.mark.parametrize(("kind", "count"), [("relu", 2), ("add", 3), ("where", 4)])
def test_matching_shards_need_no_circular_buffers(kind, count):
    assert buffered_tiles(call(kind, *[tensor(ROWS)] * count)) == 0
    assert buffered_tiles(call(kind, *[tensor()] * count)) == 2 * count


def test_a_broadcast_operand_has_a_second_buffer():
    assert buffered_tiles(call("add", tensor(), tensor(shape=(1, 256)), tensor())) == 8


def test_height_shards_stay_in_place_beside_a_column_but_not_beside_a_row():
    assert buffered_tiles(call("add", tensor(ROWS), tensor(shape=(256, 1)), tensor(ROWS))) == 4
    assert buffered_tiles(call("add", tensor(ROWS), tensor(shape=(1, 256)), tensor(ROWS))) == 8


def test_shapes_that_do_not_broadcast_are_illegal():
    assert MODEL.ask(call("add", tensor(), tensor(shape=(2, 256)), tensor())).verdict == "illegal"


def test_scalars_can_be_added_anywhere():
    offered = proposals(call("add", *[tensor(shape=())] * 3))
    assert len(offered) > 8
    assert all(MODEL.ask(proposal).results == proposal.results for proposal in offered)


def test_an_integer_factor_is_cast_where_it_lies_and_the_copy_freed():
    answer = MODEL.ask(call("multiply", tensor(L1, dtype="si32"), tensor(), tensor()))
    assert [kernel.kind for kernel in answer.kernels] == ["typecast", "binary"]
    assert [event.verb for event in answer.events] == ["allocate", "run", "run", "free"]


@pytest.mark.parametrize(
    ("kind", "dtypes", "made"),
    [
        ("add", ("bf16", "f32", "f32"), "f32"),
        ("add", ("bf16", "si32", "bf16"), None),
        ("maximum", ("bf16", "f32", "f32"), None),
        ("divide", ("bf16", "bf16", "f32"), "bf16"),
        ("divide", ("si32", "si32", "si32"), None),
        ("gt", ("si32", "si32", "bf16"), "bf16"),
    ],
)
def test_data_types(kind, dtypes, made):
    answer = MODEL.ask(call(kind, *(tensor(dtype=dtype) for dtype in dtypes)))
    assert (answer.results[0].dtype if answer.legal else None) == made


def test_a_row_major_operand_is_tilized_only_beside_a_tiled_one():
    rows = tensor(DRAM_ROW_MAJOR)
    assert MODEL.ask(call("add", rows, tensor(), tensor())).dram_temporaries == rows.bytes
    assert MODEL.ask(call("add", rows, rows, tensor())).results == (rows,)


def test_a_unary_op_between_different_shards_is_a_hazard():
    reshards = call("relu", tensor(ROWS), tensor(COLUMNS))
    assert MODEL.ask(reshards).legal
    assert "unproven" in hazard(reshards)


@pytest.mark.parametrize(("kind", "count"), [("add", 2), ("where", 3)])
def test_other_shards_on_the_same_cores_are_a_hazard(kind, count):
    operands = [tensor(ROWS)] * count
    assert "core by core" in hazard(call(kind, *operands, tensor(COLUMNS)))
    assert not hazard(call(kind, *operands, tensor(FEWER_COLUMNS)))


def test_height_shards_beside_a_column_must_match_the_result():
    assert hazard(call("add", tensor(ROWS), tensor(shape=(256, 1)), tensor(FEWER_COLUMNS)))


def test_empty_cores_are_a_hazard():
    spare = tensor(ROWS._replace(cores=first_cores(16, WORMHOLE.columns)))
    assert "empty cores" in hazard(call("relu", spare, spare))


@pytest.mark.parametrize(("kind", "count"), [("gelu", 2), ("multiply", 3), ("where", 4)])
def test_proposals_are_distinct_safe_and_land_as_asked(kind, count):
    original = call(kind, *[tensor(shape=(3, 70, 200))] * count)
    offered = proposals(original)
    assert original in offered
    assert len(set(offered)) == len(offered)
    for proposal in offered:
        assert (MODEL.ask(proposal).results, hazard(proposal)) == (proposal.results, "")


def test_either_operand_can_stay_on_its_shards():
    offered = proposals(call("multiply", *[tensor()] * 3))
    assert call("multiply", tensor(ROWS), tensor(), tensor(ROWS)) in offered
    assert call("multiply", tensor(), tensor(ROWS), tensor(ROWS)) in offered
    assert call("multiply", tensor(ROWS), tensor(COLUMNS), tensor(COLUMNS)) in offered


def test_fixed_operands_stay_and_broadcast_ones_are_interleaved():
    original = call("where", tensor(shape=(256, 1)), tensor(), tensor(), tensor())
    offered = proposals(original, fixed=(False, True, False))
    assert {proposal.operands[0].placement for proposal in offered} == {DRAM, L1}
    assert {proposal.operands[1].placement for proposal in offered} == {DRAM}
