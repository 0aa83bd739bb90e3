"""Where a tensor lives: its memory, its page layout and the cores that hold it."""

from __future__ import annotations

from typing import Final, Literal, NamedTuple

from xdsl_ttnn.bounded import remembered

Memory = Literal["dram", "l1", "l1_small", "system_memory"]
Scheme = Literal["interleaved", "height_sharded", "width_sharded", "block_sharded"]
CoreRange = tuple[int, int, int, int]  # x0, y0, x1, y1, inclusive
CoreRanges = tuple[CoreRange, ...]

INTERLEAVED: Final = "interleaved"
HEIGHT: Final = "height_sharded"
WIDTH: Final = "width_sharded"
BLOCK: Final = "block_sharded"
SHARDED_SCHEMES: tuple[Scheme, ...] = (HEIGHT, WIDTH, BLOCK)


class Placement(NamedTuple):
    """Equal placements compare equal, provided `cores` comes from this module's functions."""

    memory: Memory
    tiled: bool = True
    scheme: Scheme = INTERLEAVED
    shard: tuple[int, int] | None = None  # height and width on one core, in elements
    cores: CoreRanges = ()  # shards go to them in row-major order

    @property
    def sharded(self) -> bool:
        return self.shard is not None

    @property
    def in_l1(self) -> bool:
        return self.memory == "l1"

    @property
    def core_count(self) -> int:
        return count_cores(self.cores)

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of the cores' bounding box."""
        return bounding_grid(self.cores)

    def __str__(self) -> str:
        pages = "tile" if self.tiled else "row_major"
        if self.shard is None:
            host = self.memory == "system_memory"
            return f"host {pages}" if host else f"{self.memory} interleaved {pages}"
        cores = "{}x{}".format(*self.grid) if self.scheme == BLOCK else str(self.core_count)
        shard = "{}x{}".format(*self.shard)
        return f"{self.memory} {self.scheme} {pages} ({shard} on {cores} cores)"


DRAM = Placement("dram")
DRAM_ROW_MAJOR = Placement("dram", tiled=False)
L1 = Placement("l1")
L1_ROW_MAJOR = Placement("l1", tiled=False)
HOST = Placement("system_memory", tiled=False)


def dram(tiled: bool) -> Placement:
    return DRAM if tiled else DRAM_ROW_MAJOR


def l1_interleaved(tiled: bool) -> Placement:
    return L1 if tiled else L1_ROW_MAJOR


@remembered
def count_cores(cores: CoreRanges) -> int:
    return sum((x1 - x0 + 1) * (y1 - y0 + 1) for x0, y0, x1, y1 in cores)


@remembered
def bounding_grid(cores: CoreRanges) -> tuple[int, int]:
    if not cores:
        return 0, 0
    x0, y0, x1, y1 = zip(*cores, strict=True)
    return max(y1) - min(y0) + 1, max(x1) - min(x0) + 1


def rectangle(rows: int, columns: int) -> CoreRanges:
    return ((0, 0, columns - 1, rows - 1),)


@remembered
def first_cores(count: int, columns: int) -> CoreRanges:
    """The first `count` cores, row by row, of a chip that is `columns` wide."""
    rows, rest = divmod(count, columns)
    full = rectangle(rows, columns) if rows else ()
    return (*full, (0, rows, rest - 1, rows)) if rest else full


@remembered
def core_list(cores: CoreRanges) -> tuple[tuple[int, int], ...]:
    """Each core's (x, y), in row-major order."""
    found = {
        (y, x) for x0, y0, x1, y1 in cores for y in range(y0, y1 + 1) for x in range(x0, x1 + 1)
    }
    return tuple((x, y) for y, x in sorted(found))


@remembered
def canonical_cores(cores: CoreRanges) -> CoreRanges:
    """The one spelling of a set of cores: runs along each row, merged down the rows."""
    runs: list[list[int]] = []
    for x, y in core_list(cores):
        if runs and runs[-1][1] == y and runs[-1][2] == x - 1:
            runs[-1][2] = x
        else:
            runs.append([x, y, x, y])
    merged: list[list[int]] = []
    for x0, y, x1, _ in runs:
        above = next((r for r in merged if (r[0], r[2], r[3]) == (x0, x1, y - 1)), None)
        if above:
            above[3] = y
        else:
            merged.append([x0, y, x1, y])
    return tuple((x0, y0, x1, y1) for x0, y0, x1, y1 in merged)
