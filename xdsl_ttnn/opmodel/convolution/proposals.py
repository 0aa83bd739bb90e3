"""The placements and configs that are worth trying for a convolution."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    SHARDED_SCHEMES,
    WIDTH,
    Placement,
    dram,
    l1_interleaved,
)
from xdsl_ttnn.hardware.sharding import has_empty_cores, sharding_problem
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Answer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.choice import NARROWEST, best_grid
from xdsl_ttnn.opmodel.convolution.config import CONFIG, configured
from xdsl_ttnn.opmodel.convolution.folding import folds
from xdsl_ttnn.opmodel.convolution.grid import grid_of
from xdsl_ttnn.opmodel.convolution.hazards import hazard, with_readable_tables
from xdsl_ttnn.opmodel.convolution.problem import TRANSPOSED, Conv, conv_of
from xdsl_ttnn.opmodel.convolution.rules import convolve
from xdsl_ttnn.opmodel.convolution.sliced import L1_FULL, SLICE_TYPES, SLICING, fewest_slices
from xdsl_ttnn.opmodel.rule import Space

DOUBLE_BUFFERS = "enable_act_double_buffer", "enable_weights_double_buffer"
# Fields that steer the choice of cores or blocks, and their values that steer nothing.
NEUTRAL = {
    "deallocate_activation": False,
    "reshard_if_not_optimal": False,
    "override_sharding_config": False,
    "transpose_shards": False,
    "act_block_h_override": 0,
    "act_block_w_div": 1,
    "shard_layout": None,
    "core_grid": None,
    **dict.fromkeys(DOUBLE_BUFFERS, False),
}
ROOMY_SHARE = 3  # a call that needs over a third of L1 is offered with smaller blocks too
LEAN_BYTES = 160 << 10  # circular buffers this small are not worth shrinking
TALLEST_BLOCK = 32  # tiles
BUSY_SHARE = 1 / 3  # a grid with under a third of its scheme's most cores is not offered


def propose(call: Call, space: Space) -> Iterator[Call]:
    plain = _neutral(with_readable_tables(call))
    try:
        conv = conv_of(plain)
    except (Illegal, Unknown):
        return
    x = call.operands[0]
    layouts = [x.tiled] if space.fixed[0] or x.dtype in BLOCK_FLOAT_TILE_BYTES else [True, False]
    offers = []
    for tiled in layouts:
        sources = space.interleaved_operand(_reading(plain, dram(tiled), space), 0)
        for source in sources:
            offers += _from_interleaved(_reading(plain, source.placement, space), conv, space.chip)
    if not space.fixed[0]:
        for sharding in _shardings(conv, x, layouts, space):
            offers += _from_shards(_reading(plain, sharding, space), space.chip)
    yield from (offer for offer in dict.fromkeys(offers) if not hazard(offer))


def _neutral(call: Call) -> Call:
    config = call.attrs.get(CONFIG, EMPTY)
    call = configured(call, {field: value for field, value in NEUTRAL.items() if field in config})
    return _sliced(call, L1_FULL, 0) if SLICING in call.attrs else call


def _sliced(call: Call, slice_type: str, count: int) -> Call:
    slicing = Record(SLICING, slice_type=slice_type, num_slices=count)
    return call.with_attrs(conv2d_slice_config=slicing)


def _reading(call: Call, placement: Placement, space: Space) -> Call:
    x, *parameters = call.operands
    return call if space.fixed[0] else call._replace(operands=(x.at(placement), *parameters))


def _writing(call: Call, placement: Placement) -> Call:
    return call._replace(results=(call.results[0].at(placement),))


def _from_interleaved(call: Call, conv: Conv, chip: Chip) -> list[Call]:
    x, offers, least = call.operands[0], [], 2 * chip.l1_capacity
    multiplies = conv.is_product or folds(conv, x.placement)
    # An interleaved matmul needs little L1; otherwise the library just picks one of the three.
    for scheme in (None, HEIGHT, BLOCK) if multiplies else SHARDED_SCHEMES:
        for offer, answer in _blockings(configured(call, {"shard_layout": scheme}), chip):
            result, least = answer.results[0], min(least, answer.l1_need)
            if result.placement.sharded and _is_tidy(result, chip):
                offers.append(_writing(offer, result.placement))
            offers.append(_writing(offer, dram(result.tiled)))
            if result.placement.sharded or multiplies:
                offers.append(_writing(offer, l1_interleaved(result.tiled)))
    if x.placement.in_l1 or multiplies:
        return offers
    if not offers and SLICING not in call.attrs:
        return _from_interleaved(_sliced(call, L1_FULL, 0), conv, chip)
    if least > chip.l1_capacity // 2:
        offers += _in_slices(_writing(call, dram(conv.tiled_result)), chip)
    return offers


def _in_slices(call: Call, chip: Chip) -> Iterator[Call]:
    """The fewest strips that fit an empty L1, and the fewest that fit half of it."""
    for block_rows in 0, TILE:
        offer = configured(call, {"act_block_h_override": block_rows} if block_rows else {})
        if call.kind == TRANSPOSED:
            offer = configured(offer, {"shard_layout": HEIGHT})
        for room in chip.l1_capacity * 7 // 8, chip.l1_capacity // 2:
            try:
                found = fewest_slices(conv_of(offer), call.operands[0].tiled, None, room, chip)
            except Unknown:
                continue
            if found and found[1] > 1:
                sliced = _sliced(offer, SLICE_TYPES[found[0]], found[1])
                if not conv_of(offer).is_depthwise_line:
                    yield from (call for call, _ in _fitting(_double_buffered(sliced), [0], chip))
                yield sliced


def _from_shards(call: Call, chip: Chip) -> Iterator[Call]:
    scheme = call.operands[0].placement.scheme
    for offer, answer in _blockings(configured(call, {"shard_layout": scheme}), chip):
        result = answer.results[0]
        if _is_tidy(result, chip) and answer.kernels[0].kind != "reshard":
            yield _writing(offer, result.placement)
            yield _writing(offer, dram(result.tiled))


def _is_tidy(result: Tensor, chip: Chip) -> bool:
    return not has_empty_cores(result) and not sharding_problem(result, chip)


def _blockings(call: Call, chip: Chip) -> list[tuple[Call, Answer]]:
    """Double-buffered blocks from the tallest that fit down to some that leave L1 roomy.

    Single buffers are offered only where they allow taller blocks, or nothing else is roomy.
    """
    plain = _in_place(call, chip)
    if plain is None or _tensors_overflow(plain, chip):
        return []
    conv, roomy = conv_of(call), chip.l1_capacity // ROOMY_SHARE
    if conv.is_product:
        return [(call, plain)] if plain.l1_need <= chip.l1_capacity else []
    heights = _block_heights(plain.results[0].placement)
    doubled: list[tuple[Call, Answer]] = []
    if not conv.is_depthwise_line:
        for offer, answer in _fitting(_double_buffered(call), heights, chip):
            if not doubled or 2 * _circular(answer) <= _circular(doubled[-1][1]):
                doubled.append((offer, answer))
                if answer.l1_need <= roomy or _circular(answer) <= LEAN_BYTES:
                    break
    least = doubled[-1][1].l1_need if doubled else chip.l1_capacity + 1
    taller = heights[: heights.index(_block_height(doubled[0][0]))] if doubled else heights
    single = list(islice(_fitting(call, taller, chip), 1))
    least = min([least, *(answer.l1_need for _, answer in single)])
    leanest = []
    for offer, answer in _fitting(call, heights if least > roomy else [], chip):
        if answer.l1_need < least:
            least, leanest = answer.l1_need, [(offer, answer)]
            if least <= roomy:
                break
    return doubled + single + leanest


def _double_buffered(call: Call) -> Call:
    return configured(call, dict.fromkeys(DOUBLE_BUFFERS, True))


def _block_heights(result: Placement) -> list[int]:
    """Values for act_block_h_override, tallest first. Zero stands for a core's whole share."""
    rows = result.shard[0] // TILE if result.shard else 2
    return [0, *(h * TILE for h in range(min(rows // 2, TALLEST_BLOCK), 0, -1) if rows % h == 0)]


def _block_height(call: Call) -> int:
    return conv_of(call).settings.act_block_h_override


def _fitting(call: Call, heights: list[int], chip: Chip) -> Iterator[tuple[Call, Answer]]:
    for height in heights:
        offer = configured(call, {"act_block_h_override": height}) if height else call
        answer = _in_place(offer, chip)
        if answer and answer.l1_need <= chip.l1_capacity:
            yield offer, answer


def _circular(answer: Answer) -> int:
    return max(event.size for event in answer.events if event.verb == "run")


def _tensors_overflow(answer: Answer, chip: Chip) -> bool:
    """Whether it needs too much even without circular buffers."""
    events = tuple(event for event in answer.events if event.verb != "run")
    return answer._replace(events=events).l1_need > chip.l1_capacity


def _in_place(call: Call, chip: Chip) -> Answer | None:
    """The answer if the result stays where it is computed, less the tables' few bytes."""
    if call.attrs.get(CONFIG, EMPTY).get("config_tensors_in_dram"):
        call = configured(call, {"config_tensors_in_dram": None})
    trace = Trace(call, chip)
    try:
        return trace.answer([convolve(call, trace, None)])
    except (Illegal, Unknown):
        return None


def _shardings(conv: Conv, x: Tensor, layouts: list[bool], space: Space) -> list[Placement]:
    """The input's shardings that the library takes as they are, and that keep cores busy."""
    found = list(space.sharded(x.at(dram(True)))) if True in layouts else []
    if False in layouts and not conv.is_product:
        found += _row_major(conv, x, found, space)
    return busy_shardings([p for p in found if _fills_its_grid(conv, p)], BUSY_SHARE, space)


def busy_shardings(found: list[Placement], share: float, space: Space) -> list[Placement]:
    """Those on at least this share of the most cores that their scheme reaches."""
    if space.thorough:
        return found
    busiest = dict.fromkeys(SHARDED_SCHEMES, 0)
    for placement in found:
        busiest[placement.scheme] = max(busiest[placement.scheme], placement.core_count)
    return [p for p in found if p.core_count >= share * busiest[p.scheme]]


def _row_major(conv: Conv, x: Tensor, tiled: list[Placement], space: Space) -> list[Placement]:
    """What a pool leaves, or a move can make, on the grids that the library itself would pick."""
    grids = {best_grid(conv, scheme, TILE, space.chip, 0) for scheme in SHARDED_SCHEMES}
    return [
        placement
        for placement in space.sharded(x.at(dram(False)))
        if placement.shard and placement.shard[1] % NARROWEST == 0 and grid_of(placement) in grids
    ]


def _fills_its_grid(conv: Conv, placement: Placement) -> bool:
    """Whether every row of cores gets some of the result, and no scheme is another in disguise."""
    grid, pixels = grid_of(placement), conv.window.output_rows
    if grid.scheme == WIDTH and grid.columns == 1 and conv.in_channels > TILE:
        return False
    return ceil_div(pixels, grid.shard_rows(pixels)) == grid.rows
