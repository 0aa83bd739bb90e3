"""How transposes and permutes treat shards: when they work in place, and where results go."""

from __future__ import annotations

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    WIDTH,
    Placement,
    l1_interleaved,
    rectangle,
)
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, extent, round_up

Order = tuple[int, ...]
SWAP_NC: Order = (1, 0, 2, 3)
SWAP_CH: Order = (0, 2, 1, 3)
SWAP_HW: Order = (0, 1, 3, 2)


def reordered(shape: Shape, order: Order) -> Shape:
    return tuple([shape[axis] for axis in order])


def keeps_tiles_whole(order: Order) -> bool:
    return min(order[-2:]) == len(order) - 2


def _is_plain(placement: Placement) -> bool:
    shard = placement.shard
    return (
        shard is not None
        and placement.in_l1
        and placement.scheme != BLOCK
        and shard[0] * shard[1] % (TILE * TILE) == 0
    )


def works_on_shards(x: Tensor, result: Tensor, order: Order) -> bool:
    """Whether a rank-4 transpose reads and writes its shards directly, each core its own."""
    source, target = x.placement, result.placement
    if not (source.shard and target.shard and source.cores == target.cores):
        return False
    if not (_is_plain(source) and _is_plain(target)) or is_uneven(x):
        return False
    height, width = extent(x.shape[2:], source.tiled)
    if source.shard[1] != width:
        return False
    if order == SWAP_CH:
        return not source.tiled and target.shard[1] == width
    if order != SWAP_HW:
        return False
    if x.shape[:2] == (1, 1) and target.shard[0] == width:
        return True
    return source.shard[0] % height == target.shard[0] % width == 0 and target.shard[1] == height


def default_transpose_placement(x: Tensor, order: Order, chip: Chip) -> Placement:
    """Where a rank-4 transpose puts its result when nobody says."""
    source = x.placement
    if source.shard is None or not _is_plain(source) or is_uneven(x):
        return default_permute_placement(x, order, chip)
    if order == SWAP_HW and x.shape[:2] == (1, 1) and source.shard[1] == x.extent[1]:
        return source._replace(scheme=WIDTH, shard=(source.shard[1], source.shard[0]))
    if order == SWAP_HW or (order == SWAP_CH and source.tiled):
        return _scaled(x, reordered(x.shape, order)) or l1_interleaved(source.tiled)
    return source


def default_permute_placement(x: Tensor, order: Order, chip: Chip) -> Placement:
    """The operand's shards scaled to the new shape, or else a cut over the whole chip."""
    source, shape = x.placement, reordered(x.shape, order)
    if source.shard is None:
        return source
    if scaled := _scaled(x, shape):
        return scaled
    height, width = extent(shape, source.tiled)
    if source.scheme != WIDTH:
        rows = chip.cores if source.scheme == HEIGHT else chip.rows
        height = round_up(ceil_div(height, rows), TILE)
    if source.scheme != HEIGHT:
        columns = chip.cores if source.scheme == WIDTH else chip.columns
        width = round_up(ceil_div(width, columns), TILE)
    return source._replace(shard=(height, width), cores=rectangle(chip.rows, chip.columns))


def _scaled(x: Tensor, shape: Shape) -> Placement | None:
    unit = TILE if x.tiled else 1
    sizes = []
    for size, old, new in zip(
        x.placement.shard or x.extent, x.extent, extent(shape, x.tiled), strict=True
    ):
        if size * new % (old * unit):
            return None
        sizes.append(size * new // old)
    return x.placement._replace(shard=(sizes[0], sizes[1]))
