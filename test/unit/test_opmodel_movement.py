"""Reshape, permute, concat, slice, pad, repeat and embedding: rules, hazards and proposals."""

import itertools
import math
from collections import Counter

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
    WIDTH,
    first_cores,
)
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard
from xdsl_ttnn.opmodel.movement import RULES
from xdsl_ttnn.opmodel.movement.page_map import page_map_bytes
from xdsl_ttnn.opmodel.rule import Space

ask = AnalyticalModel(WORMHOLE).ask


def tensor(shape, where=DRAM, dtype="bf16"):
    """`where` is a placement, or a scheme with the rows and columns of its grid."""
    if where[0] in (HEIGHT, WIDTH, BLOCK):
        where = shard(shape, where[0], where[1:], WORMHOLE)
    return Tensor(shape, dtype, where)


def call(kind, operands, result, **attrs):
    operands = (operands,) if isinstance(operands, Tensor) else tuple(operands)
    return Call(kind, Record(**attrs), operands, (result,))


def reshape(x, result):
    return call("reshape", x, result, shape=result.shape)


def slice_of(x, result, begins):
    ends = tuple(map(sum, zip(begins, result.shape, strict=True)))
    return call("slice_static", x, result, begins=begins, ends=ends, step=(1,) * len(ends))


def kinds(answer):
    return [kernel.kind for kernel in answer.kernels]


def is_view(answer):
    return answer.legal and answer.buffers == (0,) and not answer.events


def proposals(original, fixed=None):
    fixed = fixed or (False,) * len(original.operands)
    space = Space(WORMHOLE, lambda t: shardings(t.shape, WORMHOLE, t.tiled), fixed)
    return list(RULES[original.kind].propose(original, space))


@pytest.mark.parametrize(
    ("before", "after", "where", "view"),
    [
        ((4, 64, 96), (256, 96), DRAM, True),
        ((6, 40, 96), (2, 3, 40, 96), L1, True),
        ((4, 40, 96), (160, 96), DRAM, False),
        ((4, 40, 96), (160, 96), DRAM_ROW_MAJOR, True),
        ((64, 96), (64, 3, 32), DRAM_ROW_MAJOR, False),
    ],
)
def test_a_reshape_is_a_view_when_its_pages_stay(before, after, where, view):
    answer = ask(reshape(tensor(before, where), tensor(after, where)))
    assert is_view(answer) == view
    assert kinds(answer) == ([] if view else ["reshape"])


def test_a_view_of_a_megabyte_a_core_needs_no_memory():
    x = tensor((32, 1024, 1024), (HEIGHT, 64, 1))
    assert bank_bytes(x, WORMHOLE) == 1 << 20
    assert is_view(ask(reshape(x, tensor((32768, 1024), x.placement))))


def test_a_sharded_view_stays_on_its_operands_shards():
    x = tensor((4, 64, 256), (BLOCK, 4, 4))
    answer = ask(reshape(x, tensor((256, 256), (HEIGHT, 8, 1))))
    assert is_view(answer)
    assert answer.results[0].placement == x.placement


def test_a_reshape_into_another_memory_copies():
    assert kinds(ask(reshape(tensor((4, 64, 96)), tensor((256, 96), L1)))) == ["reshape"]


def test_a_reshape_gives_up_shards_that_are_not_a_rectangle():
    for cores, lands_as_asked in ((8, True), (12, False)):
        result = tensor((768, 64), (HEIGHT, cores, 1))
        (landed,) = ask(reshape(tensor((384, 128)), result)).results
        assert landed.placement == (result.placement if lands_as_asked else L1)


def test_block_floats_are_reshaped_as_bf16():
    answer = ask(reshape(tensor((64, 96), L1, "bfp_bf8"), tensor((128, 48), L1, "bfp_bf8")))
    assert kinds(answer) == ["typecast", "reshape", "fill_pad", "typecast"]


def page_map_by_elements(source, result):
    def locate(shape, index):
        image, (y, x) = index // (shape[1] * shape[2]), divmod(index, shape[2])
        y %= shape[1]
        face = y % 32 // 16 * 2 + x % 32 // 16
        return (image, y // 32, x // 32), face * 256 + y % 16 * 16 + x % 16

    runs, previous = {}, {}
    for index in range(math.prod(source)):
        (origin, read), (tile, written) = locate(source, index), locate(result, index)
        continues = previous.get(tile) == (origin, read - 1, written - 1)
        runs.setdefault(tile, Counter())[origin] += not continues
        previous[tile] = origin, read, written
    slots = max(len(counts) * max(counts.values()) for counts in runs.values())
    return 16 * (slots + slots % 16)


def test_the_page_map_matches_a_count_by_elements():
    shapes = [(1, 60, 192), (3, 20, 192), (2, 90, 64), (5, 64, 36), (1, 3840, 3), (1, 1, 11520)]
    for source, result in itertools.permutations(shapes, 2):
        assert page_map_bytes(source, result) == (page_map_by_elements(source, result), True)


def test_a_permute_of_unit_axes_is_a_view():
    x = tensor((1, 1, 64, 64), (HEIGHT, 2, 1))
    assert is_view(ask(call("permute", x, x, permutation=(1, 0, 2, 3))))


def test_a_sharded_operand_is_permuted_by_two_transposes():
    result = tensor((2, 32, 64, 96), L1)
    for where, expected in ((L1, ["permute"]), ((HEIGHT, 6, 1), ["transpose", "transpose"])):
        x = tensor((2, 96, 32, 64), where)
        assert kinds(ask(call("permute", x, result, permutation=(0, 2, 3, 1)))) == expected


def test_whole_images_are_transposed_in_their_shards():
    x, result = tensor((1, 8, 64, 96), (HEIGHT, 8, 1)), tensor((1, 8, 96, 64), (HEIGHT, 8, 1))
    answer = ask(call("transpose", x, result, dim0=-1, dim1=-2))
    assert answer.l1_need == bank_bytes(result, WORMHOLE)


def test_a_slice_that_starts_inside_a_tile_goes_through_rows():
    x, result = tensor((128, 64)), tensor((32, 64))
    assert kinds(ask(slice_of(x, result, (32, 0)))) == ["slice"]
    assert kinds(ask(slice_of(x, result, (5, 0)))) == ["untilize", "slice", "tilize"]


def test_a_slice_reads_only_what_it_keeps():
    result = tensor((32, 64))
    assert ask(slice_of(tensor((4096, 64)), result, (64, 0))).kernels[0].reads == (result,)


def test_a_slice_takes_long_rows_in_pieces_when_l1_is_crowded():
    x, result = tensor((4, 100_000), DRAM_ROW_MAJOR), tensor((2, 100_000), DRAM_ROW_MAJOR)
    assert ask(slice_of(x, result, (1, 0))).l1_need == 400_000
    assert ask(slice_of(x, result, (1, 0)), 300_000).l1_need == 32_768


def test_a_pad_within_the_edge_tiles_fills_its_operand_in_place():
    answer = ask(call("pad", tensor((40, 70)), tensor((40, 96), L1), padding=(0, 0, 0, 26)))
    assert (answer.buffers, kinds(answer)) == ((0,), ["fill_pad"])
    assert answer.results[0].placement == DRAM


def test_only_rows_can_be_padded_at_the_front():
    tiles = call("pad", tensor((32, 32)), tensor((64, 32)), padding=(32, 0, 0, 0))
    assert ask(tiles).verdict == "illegal"
    assert {(p.operands[0].tiled, ask(p).legal) for p in proposals(tiles)} == {(False, True)}


def test_a_concat_of_ragged_widths_transposes_rows():
    answer = ask(call("concat", [tensor((64, 5))] * 2, tensor((64, 10)), dim=1))
    steps = ["untilize", "untilize", "permute", "permute", "concat", "permute", "tilize"]
    assert kinds(answer) == steps


def test_a_sharded_concat_needs_its_operands_to_agree():
    part, result = tensor((1, 1, 256, 64), (HEIGHT, 8, 1)), tensor((1, 1, 256, 128), (HEIGHT, 8, 1))
    assert kinds(ask(call("concat", [part, part], result, dim=3))) == ["concat"]
    for other in (part.at(DRAM), tensor(part.shape, (HEIGHT, 4, 1))):
        assert ask(call("concat", [part, other], result, dim=3)).verdict == "illegal"


def test_a_repeat_runs_once_for_each_axis():
    x = tensor((1, 32, 32), L1)
    assert is_view(ask(call("repeat", x, x.at(DRAM), repeat_dims=(1, 1, 1))))
    answer = ask(call("repeat", x, tensor((3, 32, 64)), repeat_dims=(3, 1, 2)))
    assert kinds(answer) == ["repeat", "repeat"]


def test_a_repeat_interleave_of_bf16_lands_in_dram():
    x, result = tensor((4, 32, 32), L1), tensor((8, 32, 32), L1)
    assert ask(call("repeat_interleave", x, result, repeats=2, dim=0)).results == (result.at(DRAM),)


def embedding(tokens, indices=DRAM_ROW_MAJOR, where=DRAM):
    operands = tensor((1, tokens), indices, "u32"), tensor((1000, 64), DRAM_ROW_MAJOR)
    return call("embedding", operands, tensor((1, tokens, 64), where))


def test_an_embedding_tilizes_whole_tiles_on_the_way():
    assert kinds(ask(embedding(64))) == ["embedding"]
    assert kinds(ask(embedding(7))) == ["embedding", "tilize"]


def concat_of_two(shape, axis, where, result_where=None):
    joined = tuple(size * (1 + (index == axis)) for index, size in enumerate(shape))
    result = tensor(joined, result_where or where)
    return call("concat", [tensor(shape, where)] * 2, result, dim=axis)


SHARDS = tensor((1, 1, 128, 64), (HEIGHT, 4, 1))
IDLING = SHARDS.at(SHARDS.placement._replace(cores=first_cores(6, 8)))
HAZARDS = [
    ("slice of a sharded", slice_of(SHARDS, tensor((1, 1, 32, 64)), (0, 0, 0, 0))),
    ("slice into shards", slice_of(tensor((1, 1, 256, 64)), SHARDS, (0, 0, 0, 0))),
    ("interleaved operands", concat_of_two((1, 1, 128, 64), 3, L1, (HEIGHT, 4, 1))),
    ("interleaved result", concat_of_two((1, 1, 128, 64), 3, (HEIGHT, 4, 1), L1)),
    ("untilizes", concat_of_two((1, 1, 128, 48), 3, (HEIGHT, 4, 1))),
    ("at any rank", concat_of_two((1, 128, 64), 2, (HEIGHT, 2, 1))),
    ("whole batches", concat_of_two((1, 2, 32, 128), 2, (WIDTH, 1, 4))),
    ("uneven", concat_of_two((1, 1, 64, 224), 3, (BLOCK, 2, 2), (BLOCK, 2, 2))),
    ("a pad from", call("pad", tensor((1, 1, 96, 64)), SHARDS, padding=(0, 0, 0, 0, 0, 32, 0, 0))),
    ("grid", call("repeat", SHARDS, tensor((1, 2, 128, 64), L1), repeat_dims=(1, 2, 1, 1))),
    ("empty cores", reshape(IDLING, tensor((64, 128), L1))),
    ("tiled indices", embedding(64, indices=DRAM)),
    ("embedding into shards", embedding(64, where=(HEIGHT, 2, 1))),
    (
        "exponents",
        call(
            "permute",
            SHARDS._replace(dtype="bfp_bf8"),
            tensor((64, 1, 1, 128), L1, "bfp_bf8"),
            permutation=(3, 0, 1, 2),
        ),
    ),
]


@pytest.mark.parametrize(("words", "unsafe"), HAZARDS, ids=[words for words, _ in HAZARDS])
def test_each_hazard_is_named_and_has_a_way_out(words, unsafe):
    assert words in hazard(unsafe)
    offered = proposals(unsafe)
    assert not any(map(hazard, offered))
    in_dram = [p for p in offered if not any(t.placement.in_l1 for t in p.operands + p.results)]
    assert any(ask(proposal).legal for proposal in in_dram)


def test_a_view_is_offered_for_every_sharding():
    offered = proposals(reshape(tensor((4, 64, 256)), tensor((256, 256))))
    viewed = {p.operands[0].placement for p in offered if is_view(ask(p))}
    assert viewed >= {DRAM, L1, *shardings((256, 256), WORMHOLE)}


def test_rows_are_offered_where_they_turn_a_copy_into_a_view():
    offered = proposals(reshape(tensor((2, 50, 50, 3)), tensor((1, 1, 5000, 3))))
    viewed = {p.operands[0].placement for p in offered if is_view(ask(p))}
    assert viewed == {DRAM_ROW_MAJOR, L1_ROW_MAJOR}


@pytest.mark.parametrize(
    "original",
    [
        reshape(tensor((256, 1024)), tensor((1, 256, 8, 128))),
        call("permute", tensor((1, 256, 8, 64)), tensor((1, 8, 256, 64)), permutation=(0, 2, 1, 3)),
        call("repeat", tensor((1, 1, 256, 64)), tensor((1, 1, 256, 128)), repeat_dims=(1, 1, 1, 2)),
        concat_of_two((1, 1, 256, 128), 3, DRAM),
    ],
    ids=lambda original: original.kind,
)
def test_sharded_proposals_are_one_program_that_lands_as_asked(original):
    offered = [p for p in proposals(original) if p.results[0].placement.sharded]
    assert any(proposal.operands[0].placement.sharded for proposal in offered)
    for proposal in offered:
        answer = ask(proposal)
        assert (answer.results, len(answer.kernels)) == (proposal.results, 1)
        assert not hazard(proposal)


def test_a_concat_of_many_operands_gets_few_proposals():
    offered = proposals(call("concat", [tensor((32, 64))] * 30, tensor((960, 64)), dim=0))
    memories = {frozenset(x.placement for x in proposal.operands) for proposal in offered}
    assert memories == {frozenset({DRAM}), frozenset({L1}), frozenset({DRAM, L1})}
    assert len(offered) <= 20


def test_a_resting_operand_stays_where_it_is():
    original = concat_of_two((64, 5), 1, DRAM)
    assert {p.operands[1] for p in proposals(original, (False, True))} == {original.operands[1]}
