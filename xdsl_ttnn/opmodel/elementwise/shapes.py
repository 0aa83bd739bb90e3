"""Broadcasting, and when a program may use an operand's shards as its circular buffer."""

from __future__ import annotations

from itertools import zip_longest

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor
from xdsl_ttnn.opmodel.answer import Illegal

MOST_BROADCAST_DIMENSIONS = 6


@remembered
def broadcast(*shapes: Shape) -> Shape:
    sizes = []
    for axis, column in enumerate(zip_longest(*(s[::-1] for s in shapes), fillvalue=1)):
        size = max(column)
        if any(other not in (1, size) for other in column):
            raise Illegal("its operands' shapes do not broadcast")
        if axis >= MOST_BROADCAST_DIMENSIONS and min(column) != size:
            raise Illegal("only the last six dimensions can broadcast")
        sizes.append(size)
    return tuple(sizes[::-1])


def plane(shape: Shape) -> tuple[int, int]:
    """The last two dimensions."""
    *_, height, width = (1, 1, *shape)
    return height, width


@remembered
def spread_operand(a: Shape, b: Shape) -> int | None:
    """The operand whose one row, column or element a binary op spreads over whole tiles.

    Of a row and a column, it is the row. None if the last two dimensions agree.
    """
    first, second = plane(a), plane(b)
    if first == second:
        return None
    if first == (1, 1) or second == (1, 1):
        return int(second == (1, 1))
    if first[0] == 1 and second[1] == 1:
        return 0
    if first[1] == 1 and second[0] == 1:
        return 1
    return 0 if 1 in first else 1


def _are_local(operands: tuple[Tensor, ...], result: Tensor) -> bool:
    """Whether the library takes each core's operand shards to belong to its result shard.

    It compares only their cores, so it also takes this path where that is false.
    """
    first, made = operands[0], result.placement
    held = first.placement
    if made.shard is None or not held.in_l1 or (held.sharded and held.cores != made.cores):
        return False
    return all(other.shape == first.shape and other.placement == held for other in operands[1:])


def is_local_unary(source: Tensor, result: Tensor) -> bool:
    old, new = source.placement.shard, result.placement.shard
    if old is None or new is None or source.placement.cores != result.placement.cores:
        return False
    if _is_uneven_as_stored(source) or _is_uneven_as_stored(result):
        return False
    return not (old[0] * old[1] % (TILE * TILE) or new[0] * new[1] % (TILE * TILE))


def _is_uneven_as_stored(tensor: Tensor) -> bool:
    """Row-major rows are padded to whole shards, so only their number can be uneven."""
    shard = tensor.placement.shard
    return is_uneven(tensor) if tensor.tiled or not shard else bool(tensor.extent[0] % shard[0])


def is_local_where(operands: tuple[Tensor, ...], result: Tensor) -> bool:
    return _are_local(operands, result) and not (is_uneven(operands[0]) or is_uneven(result))


def is_local_binary(a: Tensor, b: Tensor, result: Tensor) -> bool:
    if result.placement.shard is None:
        return False
    if _are_local((a, b), result):
        return a.placement == result.placement or not (is_uneven(a) or is_uneven(result))
    if a.placement.scheme != HEIGHT or b.placement.sharded or a.shape != result.shape:
        return False
    return _spreads_a_column(a.shape, b.shape) and not (is_uneven(a) or is_uneven(result))


@remembered
def _spreads_a_column(a: Shape, b: Shape) -> bool:
    """A single element counts as a column."""
    spread = spread_operand(a, b)
    if spread is None:
        return False
    small, large = (plane(a), plane(b))[spread], (plane(b), plane(a))[spread]
    return small == (1, 1) or (small[0] != 1 and large[0] != 1)
