"""What a kernel asks of the chip, and how long that takes: the cost model's one formula.

Only +, *, / and the square root appear, which every machine rounds alike.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.placement import HEIGHT, Placement, count_cores
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Kernel

PHASES = {"lofi": 1, "hifi2": 2, "hifi3": 3, "hifi4": 4}
ELEMENTWISE = ("unary", "binary", "ternary")
MATRIX_PRODUCTS = ("matmul", "minimal_matmul", "conv2d")
COLLECTIVES = ("all_gather", "reduce_scatter", "all_reduce", "all_to_all", "point_to_point")
# By whether the source and the target are sharded in L1. Shards in DRAM are no nearer to any core.
_MOVES = {
    (False, False): "copy",
    (False, True): "interleaved_to_sharded",
    (True, False): "sharded_to_interleaved",
    (True, True): "reshard",
}
# Between two sharded tensors, these cross the network even if the cores are the same.
_REDISTRIBUTING = frozenset(_MOVES.values())
_SEVERAL_PROGRAMS = frozenset(
    (*_REDISTRIBUTING - {"copy"}, "halo", "tilize", "untilize", "reshape", "transpose", "permute")
)


class Demand(NamedTuple):
    dram: float = 0  # bytes, over the chip
    interleaved: float = 0
    remote: float = 0  # bytes of shards that lie on other cores than those that use them
    link: float = 0  # bytes to other chips
    core_bytes: float = 0  # from here on, for one working core
    dram_pages: float = 0
    l1_pages: float = 0
    tiles: float = 0
    products: float = 0
    phases: int = 0


def duration_us(demand: Demand, constants: Sequence[float]) -> float:
    """`constants` are the values of `constants.names_for`, in its order."""
    dram, interleaved, remote, link, core_bytes, dram_pages, l1_pages, tiles, products, phases = (
        demand
    )
    dram_rate, l1_rate, remote_rate, link_rate, core_rate, phase, pace = constants[:7]
    l1_page, start, page, tile, product, function = constants[7:]
    chip = (dram / dram_rate + interleaved / l1_rate + remote / remote_rate) / 1000
    core = core_bytes / core_rate / 1000 + (dram_pages + l1_pages * l1_page) * page * pace
    work = (tiles * (tile + function) + products * product) * pace + products * phases * phase
    # The three overlap, but not perfectly: the slowest decides, and a close second shows.
    overlapped = math.sqrt(chip * chip + core * core + work * work)
    return start * pace + overlapped + link / link_rate / 1000


def has_l1_shards(tensor: Tensor) -> bool:
    return tensor.placement.shard is not None and tensor.placement.memory != "dram"


def move_kind(source: Tensor, target: Tensor) -> str:
    return _MOVES[has_l1_shards(source), has_l1_shards(target)]


def priced_as(kernel: Kernel) -> str:
    """The kind whose constants apply. Some kinds stand for several programs, told by tensors."""
    kind = kernel.kind
    if kind == "binary" and len(kernel.reads) == 1:
        return "scalar_binary"  # filling a tile with the scalar outweighs the function
    if kind not in _SEVERAL_PROGRAMS or not kernel.reads or not kernel.writes:
        return kind
    source, result = kernel.reads[0], kernel.writes[0]
    if kind in _REDISTRIBUTING:
        dram_shards = any(t.placement.shard and not has_l1_shards(t) for t in (source, result))
        return move_kind(source, result) if dram_shards else kind
    if kind == "halo":
        return "untilize" if source.tiled else kind
    before, after = (1, 1, *source.shape)[-2:], (1, 1, *result.shape)[-2:]
    if kind in ("tilize", "untilize"):
        height, width = before if kind == "tilize" else after
        return f"padded_{kind}" if height % TILE or width % TILE else kind
    if kind == "reshape":
        row_bytes = math.gcd(before[1], after[1]) * source.tile_bytes // (TILE * TILE)
        return kind if source.tiled or row_bytes % L1_PAGE_ALIGNMENT else "copy"
    if source.tiled:  # whole tiles move, or else the rows within them
        return "transpose" if sorted(before) == sorted(after) else "permute"
    return "copy" if before[1] == after[1] else "permute"


@remembered
def _footprint(shape: Shape, dtype: str, tiled: bool) -> tuple[int, int, int]:
    """Bytes, pages (tiles or rows), and tiles' worth of elements."""
    tensor = Tensor(shape, dtype, Placement("dram", tiled))
    height, width = tensor.extent
    tiles = ceil_div(height * width, TILE * TILE)
    return tensor.bytes, tiles if tiled else height, tiles


def demand_of(kernel: Kernel) -> Demand:
    kind, cores, reads, writes, products, fidelity, _, window = kernel
    if kind in COLLECTIVES:
        return Demand(link=link_bytes(kind, reads[0].bytes if reads else 0, window))
    dram = interleaved = remote = dram_pages = l1_pages = tiles = 0
    home = None  # the scheme and cores of the shards that lie on the working cores
    if writes and has_l1_shards(writes[0]):  # each core makes its own shard
        held = count_cores(writes[0].placement.cores)
        cores = held if held < cores else cores
    cores = cores or 1
    for shape, dtype, (memory, tiled, scheme, shard, holders) in writes + reads:
        size, pages, count = _footprint(shape, dtype, tiled)
        if count > tiles:
            tiles = count
        if memory == "dram":
            dram += size
            dram_pages += pages
        elif shard is None:
            interleaved += size
            l1_pages += pages
        elif home is None and cores <= count_cores(holders):
            home = scheme, holders
        elif home != (scheme, holders) or kind in _REDISTRIBUTING:
            remote += size
    if kind == "halo" and reads and writes and has_l1_shards(writes[0]):
        # What it adds to the shards comes from other cores: in whole-chip traffic like an
        # interleaved tensor's if they are height shards, otherwise within a column.
        borrowed = max(writes[0].bytes - writes[0]._replace(shape=reads[0].shape).bytes, 0)
        if writes[0].placement.scheme == HEIGHT:
            interleaved += borrowed
        else:
            remote += borrowed
    core_bytes = (dram + interleaved + remote) / cores
    if writes and (products or window > 1):
        tiles = _tiles_handled(kernel)
        if kind in MATRIX_PRODUCTS and len(reads) > 1:
            core_bytes += _multicast_bytes(kernel, cores)
    return Demand(
        dram,
        interleaved,
        remote,
        0,
        core_bytes,
        dram_pages / cores,
        l1_pages / cores,
        ceil_div(tiles, cores),
        products / cores,
        PHASES.get(fidelity, 2),
    )


def _tiles_handled(kernel: Kernel) -> int:
    """Tiles gathered or packed by a kernel whose work is not one pass over its largest tensor."""
    result = kernel.writes[0]
    if kernel.kind == "conv2d":  # it gathers and tilizes every window of the activation
        return kernel.products // max(result.tiles[1], 1)
    return _footprint(result.shape, result.dtype, result.tiled)[2] * kernel.window


def _multicast_bytes(kernel: Kernel, cores: int) -> float:
    """Bytes of a product's operands that one core receives although others need them too."""
    left, right = kernel.reads[0].bytes, kernel.reads[1].bytes
    height, width = kernel.writes[0].tiles
    # The cores form the grid that receives least, with no more rows or columns than tiles.
    rows = math.sqrt(cores * left / max(right, 1))
    rows = max(1, min(max(rows, cores / max(width, 1)), height, cores))
    return left / rows + right * rows / cores - (left + right) / cores


def link_bytes(kind: str, operand_bytes: int, group_size: int) -> float:
    """What each device of a ring or line passes on."""
    others = max(group_size - 1, 0)
    if kind == "all_gather":
        return operand_bytes * others
    if kind == "point_to_point":
        return operand_bytes
    return operand_bytes * others / max(group_size, 1) * (2 if kind == "all_reduce" else 1)
