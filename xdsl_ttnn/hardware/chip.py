"""The chips: their core grids and how much L1 and DRAM a program may use."""

from __future__ import annotations

from typing import NamedTuple

L1_SMALL_BYTES = 1 << 16  # tt-mlir's runtime keeps this much at the top of L1
L1_PAGE_ALIGNMENT = 16


class Chip(NamedTuple):
    arch: str
    rows: int
    columns: int
    l1_size: int
    l1_base: int  # firmware lies below this address
    dram_banks: int
    dram_bank_bytes: int
    alignment: int  # of DRAM pages, and of every allocation in either memory

    @property
    def cores(self) -> int:
        return self.rows * self.columns

    @property
    def l1_top(self) -> int:
        return self.l1_size - L1_SMALL_BYTES

    @property
    def l1_capacity(self) -> int:
        """Bytes on each core for tensors and circular buffers together."""
        return self.l1_top - self.l1_base

    @property
    def dram_capacity(self) -> int:
        return self.dram_banks * self.dram_bank_bytes


WORMHOLE = Chip("wormhole_b0", 8, 8, 1_499_136, 105_536, 12, 1_072_693_184, 32)
BLACKHOLE = Chip("blackhole", 10, 11, 1_572_864, 111_360, 8, 4_277_141_376, 64)
CHIPS = {chip.arch: chip for chip in (WORMHOLE, BLACKHOLE)}


def described_chip(
    arch: str,
    grid: tuple[int, int],
    l1_size: int,
    l1_base: int,
    dram_banks: int,
    dram_bank_bytes: int,
) -> Chip:
    """The chip of a system description. `arch` must be a key of `CHIPS`.

    Firmware has grown since older files were printed, so the higher L1 base holds.
    """
    known = CHIPS[arch]
    base = max(l1_base, known.l1_base)
    return Chip(arch, *grid, l1_size, base, dram_banks, dram_bank_bytes, known.alignment)
