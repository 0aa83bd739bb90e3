"""group_norm from DRAM: columns of cores share the groups, and rows of cores the pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.norm import GroupNorm

_BLOCK_ELEMENTS, _MOST_BLOCKS = 256 * 256, 256  # a core takes its part of an image in blocks
_PARTIAL_SUM_BYTES = 16


def trace_group_norm(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    op = GroupNorm(call)
    ((images, _, pixels, channels),), x = op.shapes(), op.input
    if not x.tiled or x.dtype != "bf16":
        raise Illegal("an interleaved group_norm needs tiles of bf16")
    if x.placement.in_l1 or pixels % TILE or channels % TILE:
        raise Unknown("group_norm is modelled only for whole tiles in DRAM")
    rows, columns = _grid(x, op.num_groups, trace.chip)
    if rows < images and images % rows:
        raise Unknown("a group_norm whose cores get different numbers of images is not modelled")
    width = channels // columns
    span = _widest_group(width, channels // op.num_groups)
    height = x.tiles[0] // max(rows, images)
    blocks = _block_count(pixels * channels, rows * columns)
    if blocks > height:
        raise Unknown("the library cuts this group_norm into more blocks than it has rows")
    block = height // blocks
    taken = height // block + bool(height % blocks)  # the rows left over make further blocks
    shared = taken * rows // images * _PARTIAL_SUM_BYTES
    sums = 2 if rows <= images else ceil_div(shared, x.tile_bytes)
    tiles = 7 * block * span + 8 + sums + _parameter_tiles(op, width)
    circular = tiles * x.tile_bytes + 2 * span * _mask(op, span).tile_bytes
    made = trace.allocate(x.at(op.result.placement._replace(tiled=True)))
    trace.run(Kernel("groupnorm", rows * columns, call.operands, (made.tensor,)), circular)
    return [made]


def _grid(x: Tensor, groups: int, chip: Chip) -> tuple[int, int]:
    """How many ways the pixels and the channels are cut. A row of cores may hold several cuts."""
    images, height, width = x.shape[0], *x.tiles
    found = []
    for across in range(chip.columns, 0, -1):
        columns = max(n for n in range(1, across + 1) if math.gcd(width, groups) % n == 0)
        for down in range(chip.rows, 0, -1):
            rows = across // columns * down
            if height % rows == 0 and (rows < images or rows % images == 0):
                found.append((across % columns > 0, rows, columns))
    _, rows, columns = min(found, key=lambda grid: grid[0])  # the first that wastes no cores
    return rows, columns


def _widest_group(channels: int, size: int) -> int:
    """The most tiles that one group touches."""
    return max(ceil_div(start % TILE + size, TILE) for start in range(0, channels, size))


def _block_count(elements: int, cores: int) -> int:
    wanted = max(elements // (_BLOCK_ELEMENTS * cores), 1)
    return min(1 << (wanted - 1).bit_length(), _MOST_BLOCKS)


def _parameter_tiles(op: GroupNorm, width: int) -> int:
    given = [each for each in (op.weight, op.bias) if each]
    usual = (1, 1, op.input.shape[3] // TILE, TILE), "bf16", False
    if any((each.shape, each.dtype, each.tiled) != usual for each in given):
        raise Unknown("a group_norm's weight and bias are modelled as rows of 32 bf16")
    return len(given) * width // TILE


def _mask(op: GroupNorm, span: int) -> Tensor:
    """What picks a group's channels out of its tiles. The library makes one if none is given."""
    made = Tensor((1, op.num_groups, TILE, span * TILE), "bf16")
    mask = op.input_mask or made
    if mask.shape != made.shape or not mask.tiled or mask.dtype not in ("bf16", "bfp_bf8"):
        raise Unknown("its input_mask was not made for the library's own grid")
    return mask


def propose_group_norm(call: Call, space: Space) -> Iterator[Call]:
    return (call._replace(results=(made,)) for made in space.interleaved(call.results[0]))
