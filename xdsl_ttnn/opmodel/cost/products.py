"""What a matmul or convolution asks of its busiest core, and how long that takes.

Two streams, one for each operand, feed the matrix engine a step along K at a time. The engine waits
for a stream that has a single buffer, and works beside one that has two. Writing the result holds
everything up, as its block has a single buffer.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Blocking, Feed, Kernel

PHASES = {"lofi": 1, "hifi2": 2, "hifi3": 3, "hifi4": 4}
MATRIX_PRODUCTS = ("matmul", "minimal_matmul", "conv2d")
_ASSUMED_DEPTH = 2  # the library's own choice for interleaved operands


class Stream(NamedTuple):
    """The tiles of one operand, or of the result, that one core handles."""

    dram_pages: float = 0  # interleaved tiles, each a request of its own
    l1_pages: float = 0
    dram_fetches: float = 0  # round trips, one for each step
    l1_fetches: float = 0
    gathers: float = 0  # rows of tiles that a convolution collects pixel by pixel
    bytes: float = 0
    multicasts: float = 0
    handshakes: float = 0  # one with each receiver of each multicast
    multicast_bytes: float = 0

    def duration_us(self, constants: Sequence[float], page: float, gather: float) -> float:
        core_rate, fetch, multicast, handshake, multicast_rate, l1_share = constants
        time = (self.dram_pages + self.l1_pages * l1_share) * page + self.gathers * gather
        time += (self.dram_fetches + self.l1_fetches * l1_share) * fetch
        time += self.multicasts * multicast + self.handshakes * handshake
        return time + (self.bytes / core_rate + self.multicast_bytes / multicast_rate) / 1000


class Traffic(NamedTuple):
    """Bytes over the whole chip, by where they lie."""

    dram: float = 0
    interleaved: float = 0
    dram_sharded: float = 0
    short_tiles: float = 0  # of bfp4, interleaved in DRAM, which never reach its full rate

    def duration_us(self, constants: Sequence[float]) -> float:
        dram_rate, l1_rate, sharded_rate, short_tile = constants
        time = self.dram / dram_rate + self.interleaved / l1_rate
        return (time + self.dram_sharded / sharded_rate) / 1000 + self.short_tiles * short_tile


class ProductDemand(NamedTuple):
    first: Stream
    second: Stream
    result: Stream
    read: Traffic
    written: Traffic
    double_buffered: tuple[bool, bool]
    steps: int  # over all blocks
    products: int
    phases: int
    unpacked: float  # bytes that go into the engine for each product
    packed: float  # partial sums, in tiles of bf16
    reloaded: float
    tiles: float  # that a matmul finishes, or a convolution tilizes

    def duration_us(self, constants: Sequence[float]) -> float:
        """`constants` are the values of `constants.names_for`, in its order."""
        traffic, network = constants[:4], constants[4:10]
        phase, unpack_rate, pace, pack, reload, gather = constants[10:16]
        start, page, tile, product, function = constants[16:]
        page, gather = page * pace, gather * pace
        first = self.first.duration_us(network, page, gather)
        second = _overlap(
            self.second.duration_us(network, page, gather), self.read.duration_us(traffic)
        )
        each = _overlap(product * pace + self.phases * phase, self.unpacked / unpack_rate / 1000)
        work = self.products * each + (self.packed * pack + self.reloaded * reload) * pace
        early_first, early_second = self.double_buffered
        preparing = self.tiles * (tile + function) * pace + (0 if early_first else first)
        work += _overlap(preparing, 0 if early_second else second)
        ahead = _overlap(first * early_first, second * early_second)
        both = _overlap(work, ahead)
        both += (work + ahead - both) / self.steps  # nothing runs beside the first fetch
        writing = _overlap(
            self.result.duration_us(network, page, gather), self.written.duration_us(traffic)
        )
        return start * pace + both + writing


def _overlap(a: float, b: float) -> float:
    """The time of two things that run side by side: the slower one's, and a fifth more at a tie."""
    a, b = a * a, b * b
    return math.sqrt(math.sqrt(a * a + b * b))


def is_product(kernel: Kernel) -> bool:
    complete = len(kernel.reads) > 1 and bool(kernel.writes)
    return kernel.kind in MATRIX_PRODUCTS and complete and kernel.products > 0


def product_demand(kernel: Kernel) -> ProductDemand:
    (a, b, *bias), result, cores = kernel.reads, kernel.writes[0], max(kernel.cores, 1)
    blocking = kernel.blocking or assumed_blocking(kernel)
    blocks, (height, width), (tall, wide), steps, depth, left, right, fp32, packer = blocking
    a_tiles, b_tiles = left.loads * steps * depth * height, right.loads * steps * depth * width
    first = _stream(a, left, a_tiles, left.loads * steps)
    tiles: float = blocks * height * width
    sums = tiles * (2 if fp32 else 1)
    written = _stream(result, Feed(blocks), blocks * height * width, blocks)
    if kernel.kind == "conv2d":  # the cores of a row each gather and tilize their own channels
        tiles, rows = a_tiles / left.receivers, left.loads * steps * height / left.receivers
        first = first._replace(gathers=rows, bytes=first.bytes + tiles * a.tile_bytes)
        a = a._replace(dtype=result.dtype)
        first = first._replace(multicast_bytes=(left.receivers > 1) * a_tiles * a.tile_bytes)
    # The engine holds a tile of one operand while a subblock's tiles of the other pass by.
    held, passing = (a, b) if wide >= tall else (b, a)
    reads = [
        (a, a_tiles * cores / left.receivers),
        (b, b_tiles * cores / right.receivers),
        *((tensor, math.prod(tensor.tiles)) for tensor in bias),
    ]
    return ProductDemand(
        first,
        _stream(b, right, b_tiles, right.loads * steps),
        written,
        _traffic(reads),
        _traffic([(result, math.prod(result.tiles))]),
        (left.double_buffered, right.double_buffered),
        blocks * steps,
        blocks * steps * depth * height * width,
        PHASES.get(kernel.fidelity, 2),
        passing.tile_bytes + held.tile_bytes / max(tall, wide),
        sums * steps,
        0 if packer else sums * (steps - 1),
        tiles,
    )


def _off_core(tensor: Tensor) -> bool:
    return not (tensor.placement.in_l1 and tensor.placement.shard)


def _by_memory(tensor: Tensor, count: float) -> tuple[float, float]:
    """The count under DRAM or under L1 if the tensor is interleaved there."""
    if tensor.placement.shard:
        return 0, 0
    return (0, count) if tensor.placement.in_l1 else (count, 0)


def _stream(tensor: Tensor, feed: Feed, tiles: int, steps: int) -> Stream:
    size, shared = tiles * tensor.tile_bytes, feed.receivers > 1
    return Stream(
        *_by_memory(tensor, tiles),
        *_by_memory(tensor, steps),
        0,
        size * _off_core(tensor),
        steps * shared,
        steps * shared * feed.receivers,
        size * shared,
    )


def _traffic(tensors: Sequence[tuple[Tensor, float]]) -> Traffic:
    dram = interleaved = dram_sharded = short = 0.0
    for tensor, tiles in tensors:
        size, placement = tiles * tensor.tile_bytes, tensor.placement
        if placement.in_l1:
            interleaved += 0 if placement.shard else size
        elif placement.shard:
            dram_sharded += size
        else:
            dram += size
            short += tiles * (tensor.tile_bytes < TILE_BYTES["bfp_bf8"])
    return Traffic(dram, interleaved, dram_sharded, short)


def assumed_blocking(kernel: Kernel, grid: tuple[int, int] | None = None) -> Blocking:
    """For a product whose config is not known: one block on each core of a grid that suits it."""
    height, width = (max(size, 1) for size in kernel.writes[0].tiles)
    rows, columns = grid or _best_grid(height, width, max(kernel.cores, 1))
    block = ceil_div(height, rows), ceil_div(width, columns)
    k = ceil_div(kernel.products, height * width)
    depth = min(k, _ASSUMED_DEPTH)
    subblock = min(block[0], 2), min(block[1], 4)
    return Blocking(1, block, subblock, ceil_div(k, depth), depth, Feed(1, columns), Feed(1, rows))


@remembered
def _best_grid(height: int, width: int, cores: int) -> tuple[int, int]:
    """The rows and columns of cores that have the least to multiply and to receive."""

    def load(grid: tuple[int, int]) -> int:
        rows, columns = ceil_div(height, grid[0]), ceil_div(width, grid[1])
        return rows * columns + rows + columns

    grids = ((rows, min(cores // rows, width)) for rows in range(1, min(cores, height) + 1))
    return min(grids, key=load)
