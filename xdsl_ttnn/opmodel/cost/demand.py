"""What a kernel asks of the chip, and how long that takes.

Only +, *, / and the square root appear in the formulas, which every machine rounds alike.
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
from xdsl_ttnn.opmodel.cost.collectives import COLLECTIVES, LinkDemand, farthest_hops, link_demand
from xdsl_ttnn.opmodel.cost.products import (
    MATRIX_PRODUCTS,
    PHASES,
    ProductDemand,
    is_product,
    product_demand,
)

ELEMENTWISE = ("unary", "binary", "ternary")
# By whether the source and the target are sharded in L1. Shards in DRAM are no nearer to any core.
_MOVES = {
    (False, False): "copy",
    (False, True): "interleaved_to_sharded",
    (True, False): "sharded_to_interleaved",
    (True, True): "reshard",
}
# Between two sharded tensors, these cross the network even if the cores are the same.
_REDISTRIBUTING = frozenset(_MOVES.values())
# A core copies even within its own L1 through its port to the network.
_COPYING_SHARDS = frozenset({"move", "halo"})
_SEVERAL_PROGRAMS = frozenset(
    (*_REDISTRIBUTING - {"copy"}, "halo", "tilize", "untilize", "reshape", "transpose", "permute")
)


class StreamDemand(NamedTuple):
    """Of a kernel that passes over its tensors once."""

    dram: float  # bytes, over the chip
    interleaved: float
    remote: float  # bytes of shards that lie on other cores than those that use them
    core_bytes: float  # from here on, for one working core
    dram_pages: float
    l1_pages: float
    tiles: float
    products: float
    phases: int

    def duration_us(self, constants: Sequence[float]) -> float:
        """`constants` are the values of `constants.names_for`, in its order."""
        dram, interleaved, remote, core_bytes, dram_pages, l1_pages, tiles, products, phases = self
        dram_rate, l1_rate, remote_rate, core_rate, phase, pace = constants[:6]
        l1_page, start, page, tile, product, function = constants[6:]
        chip = (dram / dram_rate + interleaved / l1_rate + remote / remote_rate) / 1000
        core = core_bytes / core_rate / 1000 + (dram_pages + l1_pages * l1_page) * page * pace
        work = (tiles * (tile + function) + products * product) * pace + products * phases * phase
        # The three overlap, but not perfectly: the slowest decides, and a close second shows.
        return start * pace + math.sqrt(chip * chip + core * core + work * work)


Demand = StreamDemand | ProductDemand | LinkDemand


def has_l1_shards(tensor: Tensor) -> bool:
    return tensor.placement.shard is not None and tensor.placement.memory != "dram"


def move_kind(source: Tensor, target: Tensor) -> str:
    return _MOVES[has_l1_shards(source), has_l1_shards(target)]


def priced_as(kernel: Kernel) -> str:
    """The kind whose constants apply. Some kinds stand for several programs, told by tensors."""
    kind = kernel.kind
    if kind in MATRIX_PRODUCTS:
        return kind if is_product(kernel) else "other"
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
    if kernel.kind in COLLECTIVES:
        size, hops = kernel.reads[0].bytes if kernel.reads else 0, kernel.hops
        return link_demand(kernel.kind, size, kernel.window, hops or farthest_hops(kernel.window))
    return product_demand(kernel) if is_product(kernel) else _stream_demand(kernel)


def _stream_demand(kernel: Kernel) -> StreamDemand:
    kind, cores, reads, writes, products = kernel[:5]
    window = kernel.window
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
    if writes and (products or window > 1):  # its work is not one pass over its largest tensor
        tiles = _footprint(writes[0].shape, writes[0].dtype, writes[0].tiled)[2] * window
    core_bytes = (dram + interleaved + remote) / cores
    if kind in _COPYING_SHARDS and writes and has_l1_shards(writes[0]):
        core_bytes += writes[0].bytes / cores
    elif reads and priced_as(kernel) == "sharded_to_interleaved":
        rows = reads[0].placement.grid[0] if has_l1_shards(reads[0]) else 1
        core_bytes *= max(cores / rows, 1)  # the cores of a row write over one link
    return StreamDemand(
        dram,
        interleaved,
        remote,
        core_bytes,
        dram_pages / cores,
        l1_pages / cores,
        ceil_div(tiles, cores),
        products / cores,
        PHASES.get(kernel.fidelity, 2),
    )
