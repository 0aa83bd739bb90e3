"""Whether two data movement cores share the reading of each block of windows.

The library decides by an estimate of cycles, with the transfer rates below.
"""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import BLOCK, WIDTH
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES
from xdsl_ttnn.opmodel.convolution.blocks import Blocks
from xdsl_ttnn.opmodel.convolution.halo import element_bytes, halo_dtype
from xdsl_ttnn.opmodel.convolution.problem import Conv


class Ramp(NamedTuple):
    """GB/s, growing evenly with a transfer's size until it is `full` bytes."""

    full: int
    least: float
    most: float

    def rate(self, size: int) -> float:
        share = (min(size, self.full) - L1_PAGE_ALIGNMENT) / (self.full - L1_PAGE_ALIGNMENT)
        return self.least + (self.most - self.least) * max(share, 0)


class Rates(NamedTuple):
    gigahertz: float
    local: Ramp
    dram: Ramp
    multicast: Ramp
    # Cycles to tilize a tile, by the halo's and the result's type, without and with f32 sums.
    tilize: dict[tuple[str, str], tuple[int, int]]


RATES = {
    "wormhole_b0": Rates(
        1.0,
        Ramp(1024, 0.868, 27.84),
        Ramp(2048, 0.436, 28.411),
        Ramp(65536, 0.318, 25.345),
        {
            ("f32", "f32"): (107, 128),
            ("f32", "bf16"): (74, 74),
            ("f32", "bfp_bf8"): (74, 70),
            ("bf16", "f32"): (92, 117),
            ("bf16", "bf16"): (61, 68),
            ("bf16", "bfp_bf8"): (40, 43),
        },
    ),
    "blackhole": Rates(
        1.35,
        Ramp(4096, 1.124, 80.48),
        Ramp(2048, 0.671, 80.885),
        Ramp(65536, 0.182, 57.677),
        {
            ("f32", "f32"): (132, 132),
            ("f32", "bf16"): (132, 80),
            ("f32", "bfp_bf8"): (132, 77),
            ("bf16", "f32"): (105, 128),
            ("bf16", "bf16"): (72, 72),
            ("bf16", "bfp_bf8"): (60, 60),
        },
    ),
}


def block_heights(conv: Conv, blocks: Blocks, chip: Chip) -> tuple[int, ...]:
    """The rows that each reader takes of a block."""
    scheme, split = blocks.inputs.scheme, conv.settings.force_split_reader
    if scheme == WIDTH or blocks.height == 1 or conv.is_depthwise_line:
        split = False
    elif split is None:
        split = scheme == BLOCK or _splitting_pays(conv, blocks, RATES[chip.arch])
    second = blocks.height // 2
    return ((blocks.height - second) * TILE, second * TILE) if split else (blocks.height * TILE,)


def _splitting_pays(conv: Conv, blocks: Blocks, rates: Rates) -> bool:
    wide, pixel = conv.window.kernel[1], blocks.channels * element_bytes(conv.dtype)
    transfer = pixel * wide if conv.window.dilation[1] == 1 else pixel
    reading = rates.gigahertz * blocks.height * TILE * pixel * wide / rates.local.rate(transfer)
    tile = TILE_BYTES[conv.weights_dtype]
    size = tile * blocks.columns * blocks.width
    weights = rates.gigahertz * size * (1 / rates.dram.rate(tile) + 1 / rates.multicast.rate(size))
    cycles = rates.tilize[halo_dtype(conv.dtype), conv.out_dtype]
    tilizing = cycles[bool(conv.compute.get("fp32_dest_acc_en"))] * blocks.height * blocks.width
    return reading / 2 + max(weights, tilizing) < max(reading + tilizing, weights)
