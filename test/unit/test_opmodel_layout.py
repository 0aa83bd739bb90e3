import pytest

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.allocator import allocate, free_bytes, release, room_below
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM,
    DRAM_ROW_MAJOR,
    HEIGHT,
    HOST,
    L1,
    L1_ROW_MAJOR,
    WIDTH,
    first_cores,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.opmodel.rules import RULES

MODEL = AnalyticalModel(WORMHOLE)
SQUARE = (256, 256)


def cut(shape, scheme, grid, tiled=True):
    return shard(shape, scheme, grid, WORMHOLE, tiled)


def call(kind, shape, source, target, dtype="bf16", made=None):
    return Call(
        kind, EMPTY, (Tensor(shape, dtype, source),), (Tensor(shape, made or dtype, target),)
    )


def kinds(answer):
    return [kernel.kind for kernel in answer.kernels]


ROWS, COLUMNS = cut(SQUARE, HEIGHT, (8, 1)), cut(SQUARE, WIDTH, (1, 8))


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [
        (DRAM, L1, "copy"),
        (DRAM, ROWS, "interleaved_to_sharded"),
        (ROWS, L1, "sharded_to_interleaved"),
        (ROWS, COLUMNS, "reshard"),
    ],
)
def test_a_move_of_tiles_is_one_program(source, target, kind):
    move = call("to_memory_config", SQUARE, source, target)
    answer = MODEL.ask(move)
    assert (kinds(answer), answer.results, hazard(move)) == ([kind], move.results, "")


def test_a_move_to_the_same_place_is_a_view():
    answer = MODEL.ask(call("to_memory_config", SQUARE, ROWS, ROWS))
    assert (answer.buffers, answer.events) == ((0,), ())


def test_row_major_shards_change_scheme_through_dram():
    rows, columns = (p._replace(tiled=False) for p in (ROWS, COLUMNS))
    answer = MODEL.ask(call("to_memory_config", SQUARE, rows, columns))
    assert kinds(answer) == ["sharded_to_interleaved", "interleaved_to_sharded"]
    assert answer.dram_temporaries == 256 * 256 * 2


def test_rows_that_are_not_16_bytes_long_are_sharded_by_the_general_copy():
    shape = (4096, 3)
    target = cut(shape, HEIGHT, (64, 1), tiled=False)
    assert kinds(MODEL.ask(call("to_memory_config", shape, DRAM_ROW_MAJOR, target))) == ["copy"]


def test_a_finely_cut_row_major_reshard_is_not_vouched_for():
    shape = (4032, 1760)
    source, target = (cut(shape, BLOCK, grid, tiled=False) for grid in ((8, 2), (3, 5)))
    answer = MODEL.ask(call("to_memory_config", shape, source, target))
    assert answer.verdict == "unknown"
    assert "runtime arguments" in answer.reason


def test_too_few_cores_for_the_shards_is_illegal():
    short = ROWS._replace(cores=first_cores(7, WORMHOLE.columns))
    assert MODEL.ask(call("to_memory_config", SQUARE, DRAM, short)).verdict == "illegal"


def test_a_reshard_does_not_fit_holes_that_only_add_up_to_enough():
    shape = (448, 34816)
    source, target = cut(shape, WIDTH, (1, 32)), cut(shape, WIDTH, (1, 64))
    need = MODEL.ask(call("to_memory_config", shape, source, target)).l1_need
    heap, first = allocate((), 480_448, WORMHOLE)
    heap, _ = allocate(heap, WORMHOLE.l1_capacity - 938_048, WORMHOLE)
    heap = release(heap, first)
    assert (need, free_bytes(heap, WORMHOLE)) == (487_424, 938_048)
    assert allocate(heap, need, WORMHOLE) is None


def test_copying_untilized_logits_takes_three_pieces_of_a_row():
    shape = (32, 151936)
    held = MODEL.ask(call("to_layout", shape, DRAM, L1_ROW_MAJOR)).events[0].size
    copy = MODEL.ask(call("to_memory_config", shape, L1_ROW_MAJOR, DRAM_ROW_MAJOR))
    assert (held, copy.l1_need) == (151936 * 2, 786_432)
    heap, _ = allocate((), 300_000, WORMHOLE)
    assert copy.l1_need <= room_below(heap, WORMHOLE)
    heap, _ = allocate(heap, held, WORMHOLE)
    assert copy.l1_need > room_below(heap, WORMHOLE)


def test_tilizing_buffers_a_whole_row_unless_l1_is_crowded():
    tilize = call("to_layout", (4096, 1024), DRAM_ROW_MAJOR, DRAM)
    roomy, crowded = MODEL.ask(tilize), MODEL.ask(tilize, room=100_000)
    assert roomy.adaptive
    assert roomy.l1_need == 2 * 32 * 2048
    assert crowded.l1_need < 100_000


def test_a_wide_tensor_is_untilized_by_many_cores():
    (kernel,) = MODEL.ask(call("to_layout", (32, 128256), DRAM, DRAM_ROW_MAJOR)).kernels
    assert kernel.cores == 63


def test_tilizing_keeps_the_shards_of_its_operand():
    asked = cut(SQUARE, HEIGHT, (4, 1))
    answer = MODEL.ask(call("to_layout", SQUARE, ROWS._replace(tiled=False), asked))
    assert answer.results[0].placement == ROWS


def test_untilizing_bfp8_gives_bf16_and_no_other_change_of_type_is_legal():
    def ask(dtype, made):
        return MODEL.ask(call("to_layout", SQUARE, DRAM, DRAM_ROW_MAJOR, dtype, made))

    assert ask("bfp_bf8", "bf16").results[0].dtype == "bf16"
    assert ask("bf16", "f32").verdict == "illegal"


def test_a_change_of_page_layout_cannot_ask_for_part_tiles():
    shape = (1, 256)
    source, target = cut(shape, WIDTH, (1, 8)), cut(shape, WIDTH, (1, 8), tiled=False)
    assert MODEL.ask(call("to_layout", shape, source, target)).verdict == "illegal"


def test_host_conversions_touch_nothing_on_the_device():
    answer = MODEL.ask(call("to_layout", SQUARE, HOST, HOST._replace(tiled=True)))
    assert answer.legal
    assert not answer.events


def test_a_typecast_keeps_its_scheme():
    assert MODEL.ask(call("typecast", SQUARE, ROWS, ROWS, made="f32")).legal
    assert MODEL.ask(call("typecast", SQUARE, ROWS, L1, made="f32")).verdict == "illegal"


def test_untilizing_unaligned_height_shards_is_a_hazard():
    def untilize(shape):
        return call("to_layout", shape, cut(shape, HEIGHT, (8, 1)), DRAM_ROW_MAJOR)

    assert MODEL.ask(untilize((8, 17, 16))).legal
    assert "hangs" in hazard(untilize((8, 17, 16)))
    assert not hazard(untilize((8, 32, 32)))


def test_tilizing_uneven_height_shards_into_interleaved_l1_is_a_hazard():
    uneven = cut(SQUARE, HEIGHT, (3, 1))._replace(tiled=False)
    assert "past" in hazard(call("to_layout", SQUARE, uneven, L1))
    assert not hazard(call("to_layout", SQUARE, uneven, DRAM))


@pytest.mark.parametrize(("kind", "source"), [("typecast", DRAM), ("to_layout", DRAM_ROW_MAJOR)])
def test_every_proposed_conversion_is_safe_and_lands_as_asked(kind, source):
    space = Space(WORMHOLE, lambda t: shardings(t.shape, WORMHOLE, t.tiled), (False,))
    original = call(kind, SQUARE, source, DRAM, made="f32")
    offered = list(RULES[kind].propose(original, space))
    assert original in offered
    assert any(proposal.results[0].placement.sharded for proposal in offered)
    for proposal in offered:
        assert (MODEL.ask(proposal).results, hazard(proposal)) == (proposal.results, "")
