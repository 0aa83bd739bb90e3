"""Permute and transpose, which the library builds from each other."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import HEIGHT, L1_ROW_MAJOR, Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import FACE
from xdsl_ttnn.opmodel.layout.steps import to_memory_config, typecast
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.layout.work_split import visible_room
from xdsl_ttnn.opmodel.movement.permute_hazards import permute_program_hazard, transpose_hazard
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    as_rank_4,
    destination,
    element_bytes,
    launch,
    page_alignment,
    page_count,
    release,
    row_bytes,
    view,
)
from xdsl_ttnn.opmodel.movement.transpose_shards import (
    SWAP_CH,
    SWAP_HW,
    SWAP_NC,
    Order,
    default_permute_placement,
    default_transpose_placement,
    keeps_tiles_whole,
    reordered,
    works_on_shards,
)

_TRANSPOSES = (SWAP_NC, SWAP_CH, SWAP_HW)
_TAKE_BFP8 = (SWAP_HW, SWAP_NC, (1, 0, 3, 2))
# A sharded operand goes through these transposes in place of one permute.
SHARDED_CHAINS: dict[Order, tuple[Order, ...]] = {
    (0, 2, 3, 1): (SWAP_CH, SWAP_HW),
    (0, 3, 1, 2): (SWAP_HW, SWAP_CH),
    (0, 3, 2, 1): (SWAP_HW, SWAP_CH, SWAP_HW),
}


@remembered
def checked_order(order: Order, rank: int) -> Order:
    """The permutation with its negative axes counted from the front."""
    found = tuple([axis + rank if axis < 0 else axis for axis in order])
    if len(order) != rank or not all(0 <= axis < rank for axis in found):
        raise Illegal(f"{list(order)} does not name the axes of a rank-{rank} tensor")
    if len(set(found)) != rank:
        raise Unknown(f"{list(order)} names an axis twice")
    return found


@remembered
def swapping(a: int, b: int, rank: int) -> Order:
    if not (-rank <= a < rank and -rank <= b < rank):
        raise Illegal(f"a rank-{rank} tensor has no axes {a} and {b}")
    order = list(range(rank))
    order[a], order[b] = order[b], order[a]
    return tuple(order)


@remembered
def at_rank_4(order: Order) -> Order:
    added = max(0, 4 - len(order))
    return (*range(added), *(axis + added for axis in order))


@remembered
def moves_nothing(shape: Shape, order: Order, tiled: bool) -> bool:
    """Whether only axes of size 1 move, and none that belongs to a page."""
    outer = len(shape) - (2 if tiled else 1)
    return all(to == at or (shape[at] == 1 and at < outer) for at, to in enumerate(order))


def permute(
    trace: Trace, x: Buffer, order: Sequence[int], placement: Placement | None = None
) -> Buffer:
    tensor = x.tensor
    order = checked_order(tuple(order), len(tensor.shape))
    target = destination(tensor, placement)
    # Below rank 4 the library spots only the identity here, and leaves the rest to a transpose.
    spotted = len(order) >= 4 or order == tuple(range(len(order)))
    if spotted and moves_nothing(tensor.shape, order, target.tiled):
        return to_memory_config(trace, x, target)
    shard = target.shard if placement and not target.tiled else None
    if shard and shard[1] * element_bytes(tensor) % L1_PAGE_ALIGNMENT:
        raise Illegal(f"a row-major shard's rows must be multiples of {L1_PAGE_ALIGNMENT} bytes")
    source = as_rank_4(_readable(trace, x))
    result = _permute(trace, source, at_rank_4(order), placement and target)
    return view(advance(trace, source, result, x), reordered(tensor.shape, order))


def transpose(
    trace: Trace, x: Buffer, a: int, b: int, placement: Placement | None = None
) -> Buffer:
    order = swapping(a, b, len(x.tensor.shape))
    if len(order) == 1 and x.tensor.tiled:
        raise Illegal("a tiled vector cannot be transposed")
    target = placement and destination(x.tensor, placement)
    source = as_rank_4(_readable(trace, x))
    if len(order) > 4:
        result = permute(trace, source, order, target)
    else:
        result = _transpose(trace, source, at_rank_4(order), target)
    return view(advance(trace, source, result, x), reordered(x.tensor.shape, order))


def _readable(trace: Trace, x: Buffer) -> Buffer:
    """Ragged rows that are split over cores are first gathered in interleaved L1."""
    source = x.tensor.placement
    split_rows = source.sharded and not source.tiled and source.scheme != HEIGHT
    if split_rows and len(x.tensor.shape) > 1 and not is_tile_aligned(x.tensor.shape):
        return to_memory_config(trace, x, L1_ROW_MAJOR)
    return x


def _permute(trace: Trace, x: Buffer, order: Order, target: Placement | None) -> Buffer:
    sharded = x.tensor.placement.sharded
    if x.tensor.dtype == "bfp_bf8" and len(order) == 4 and order not in _TAKE_BFP8 and not sharded:
        widened = typecast(trace, x, "bf16")
        return _narrowed(trace, widened, _permute(trace, widened, order, target))
    if order in _TRANSPOSES:
        return _transpose(trace, x, order, target)
    if not sharded or order not in SHARDED_CHAINS:
        return _permute_program(trace, x.tensor, order, target)
    *first, last = SHARDED_CHAINS[order]
    chain = [x]
    for step in first:
        chain.append(transpose(trace, chain[-1], *_swapped_axes(step)))
    result = transpose(trace, chain[-1], *_swapped_axes(last), target)
    release(trace, reversed(chain), x, result)
    return result


def _swapped_axes(order: Order) -> tuple[int, int]:
    a, b = (axis for axis, source in enumerate(order) if axis != source)
    return a, b


def _narrowed(trace: Trace, widened: Buffer, moved: Buffer) -> Buffer:
    result = typecast(trace, moved, "bfp_bf8")
    release(trace, (moved, widened))
    return result


def _transpose(trace: Trace, x: Buffer, order: Order, target: Placement | None) -> Buffer:
    tensor = x.tensor
    if tensor.dtype == "bfp_bf8" and order not in _TAKE_BFP8:
        widened = typecast(trace, x, "bf16")
        return _narrowed(trace, widened, _transpose(trace, widened, order, target))
    if transposes_nothing(tensor.shape, order, tensor.tiled):
        return x if target in (None, tensor.placement) else _clone(trace, tensor, target)
    if order not in _TRANSPOSES:
        return permute(trace, x, order, target)
    target = target or default_transpose_placement(tensor, order, trace.chip)
    if not tensor.tiled and not _transposes_rows(trace, tensor, order):
        return _permute_program(trace, tensor, order, target)
    result = Tensor(reordered(tensor.shape, order), tensor.dtype, target)
    trace.warn(transpose_hazard(tensor, result, order))
    if works_on_shards(tensor, result, order):
        units, circular = target.core_count, _shard_transpose_bytes(tensor, result, order)
    elif tensor.tiled:
        units, circular = page_count(tensor), _tile_transpose_bytes(tensor, order)
    else:
        units, circular = _row_transpose(tensor, result, order, trace.chip)
    return launch(trace, "transpose", (tensor,), result, units, circular)


@remembered
def transposes_nothing(shape: Shape, order: Order, tiled: bool) -> bool:
    """Unlike a permute, a row-major transpose may also swap a last axis of size 1 for free."""
    return moves_nothing(shape, order, True) if tiled else moves_nothing((*shape, 1), order, False)


def _clone(trace: Trace, x: Tensor, target: Placement | None) -> Buffer:
    result = x.at(destination(x, target))
    if x.placement.sharded or result.placement.sharded:
        raise Illegal("a transpose that moves nothing cannot change the sharding")
    page = x.tile_bytes if x.tiled else round_up(row_bytes(x), page_alignment(x, trace.chip))
    return launch(trace, "copy", (x,), result, page_count(x), 2 * page)


def _transposes_rows(trace: Trace, x: Tensor, order: Order) -> bool:
    """Row-major tensors go to the permute program, unless sharded and small enough."""
    if not x.placement.sharded or order != SWAP_HW:
        return x.placement.sharded
    height, width = (round_up(size, TILE) for size in x.shape[2:])
    return (2 * (height + width) + height * width) * element_bytes(x) <= visible_room(trace)


def _shard_transpose_bytes(x: Tensor, result: Tensor, order: Order) -> int:
    if math.prod(x.placement.shard or ()) != math.prod(result.placement.shard or ()):
        raise Unknown("a transpose between shards of different sizes on the same cores")
    if x.tiled or order == SWAP_CH:
        return 0
    rows, columns = (ceil_div(size, TILE) for size in x.shape[2:])
    return ((2 + rows) * columns + (3 * rows if rows > 8 else 0)) * x.tile_bytes


def _tile_transpose_bytes(x: Tensor, order: Order) -> int:
    if order == SWAP_CH and x.shape[1] % TILE:
        return 2 * x.tile_bytes + FACE * FACE * element_bytes(x)
    return (4 if order == SWAP_HW else 2) * x.tile_bytes


def _row_transpose(x: Tensor, result: Tensor, order: Order, chip: Chip) -> tuple[int, int]:
    """Units of work and circular bytes, for a sharded row-major operand."""
    if order == SWAP_HW:
        rows, columns = (ceil_div(size, TILE) for size in x.shape[2:])
        return x.shape[0] * x.shape[1], ((2 + rows) * columns + 3 * rows) * x.tile_bytes
    lines = page_count(x)
    if order == SWAP_NC:
        return lines, 2 * row_bytes(x)
    line = max(row_bytes(x), _page_bytes(x, chip), _page_bytes(result, chip))
    return lines, ceil_div(lines, chip.cores) * line


def _page_bytes(x: Tensor, chip: Chip) -> int:
    width = (x.placement.shard or x.extent)[1]
    return round_up(width * element_bytes(x), page_alignment(x, chip))


def _permute_program(trace: Trace, x: Tensor, order: Order, target: Placement | None) -> Buffer:
    chip, last = trace.chip, len(order) - 1
    target = target or default_permute_placement(x, order, chip)
    result = Tensor(reordered(x.shape, order), x.dtype, target)
    trace.warn(permute_program_hazard(x, result, order))
    units, tile = page_count(x), x.tile_bytes
    face_row = FACE * element_bytes(x)
    padding = face_row if result.shape[-2] % TILE else 0
    if not x.tiled and order[-1] == last:
        circular = 2 * round_up(row_bytes(x), page_alignment(x, chip))
    elif not x.tiled:
        units, circular = _blocks(x.shape, order), 6 * tile
    elif order[-1] >= last - 1:
        circular = (2 if order[-1] == last else 4) * tile
        circular += 0 if keeps_tiles_whole(order) else padding
    else:
        slack = max(0, page_alignment(x, chip) - face_row)
        units, circular = _blocks(x.shape, order), 6 * (tile + slack) + padding
    return launch(trace, "permute", (x,), result, units, circular)


@remembered
def _blocks(shape: Shape, order: Order) -> int:
    """Squares of 32x32 in the plane of the old last axis and the new one."""
    width, new_width = shape[-1], shape[order[-1]]
    planes = math.prod(shape) // (width * new_width)
    return planes * ceil_div(width, TILE) * ceil_div(new_width, TILE)
