"""Turns a tt-metal profiler report into kernels and their measured times."""

from __future__ import annotations

import math
import re
import statistics
from pathlib import Path
from typing import NamedTuple

from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.hardware.chip import BLACKHOLE, CHIPS, WORMHOLE, Chip
from xdsl_ttnn.hardware.placement import (
    INTERLEAVED,
    SHARDED_SCHEMES,
    Memory,
    Placement,
    count_cores,
    first_cores,
)
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Kernel
from xdsl_ttnn.opmodel.cost.collectives import COLLECTIVES, farthest_hops
from xdsl_ttnn.opmodel.cost.demand import ELEMENTWISE
from xdsl_ttnn.opmodel.cost.kernel_names import DTYPES, function_of, kind_of
from xdsl_ttnn.opmodel.cost.profile_blocks import integers, reported_blocking
from xdsl_ttnn.opmodel.cost.table import CORE_COUNT, DURATION, OP_CODE, Row, read_rows

_MOST_WORMHOLE_CORES = 80
_CLOCKS_GHZ = {WORMHOLE: 1.0, BLACKHOLE: 1.35}
# Reports list a result that was allocated beforehand among the inputs, after these many.
_OPERAND_COUNTS = {"move": 1, "interleaved_to_sharded": 1, "sharded_to_interleaved": 1}
_OPERAND_COUNTS |= {"copy": 1, "reshard": 1, "unary": 1, "typecast": 1, "binary": 2}
# Columns that a report can be read without, but not priced as well.
_TELLING_COLUMNS = {
    "ATTRIBUTES": "functions, windows, blocks and shard grids are guessed",
    "MATH FIDELITY": "the fidelity of its products is guessed",
    **{f"{side}_0_LAYOUT": "its tensors are taken to be tiled" for side in ("INPUT", "OUTPUT")},
    **{
        f"{side}_0_{axis}": "that size is taken to be 1"
        for side in ("INPUT", "OUTPUT")
        for axis in "WZY"
    },
}


class Timing(NamedTuple):
    kernel: Kernel
    us: float


class Profile(NamedTuple):
    name: str
    chip: Chip
    chip_source: str  # given, named, core count, clock or assumed
    timings: tuple[Timing, ...]
    devices: tuple[str, ...] = ()  # of each timing, in a report of a mesh
    warnings: tuple[Diagnostic, ...] = ()


def read_profile(path: str | Path, arch: str | None = None) -> Profile:
    """Rows without a device time, such as host ops and signposts, are left out."""
    rows = [row for row in read_rows(path) if row.number(DURATION)]
    if not rows:
        message = "the report has no row with a device kernel duration"
        raise TTNNError(message, Position(str(path)), ("record it with device profiling on",))
    chip, source = (CHIPS[arch], "given") if arch else _infer_chip(rows)
    timings = [Timing(_kernel(row, chip), (row.number(DURATION) or 0) / 1000) for row in rows]
    devices = tuple(row.text("DEVICE ID") for row in rows)
    warnings = tuple(
        Diagnostic("warning", f"the report has no {column} column, so {loss}", Position(str(path)))
        for column, loss in _TELLING_COLUMNS.items()
        if column not in rows[0].cells and _matters(column, timings)
    )
    return Profile(str(path), chip, source, tuple(timings), devices, warnings)


def _matters(column: str, timings: list[Timing]) -> bool:
    return column != "MATH FIDELITY" or any(timing.kernel.products for timing in timings)


def _infer_chip(rows: list[Row]) -> tuple[Chip, str]:
    named = {row.text("DEVICE ARCH").lower(): row for row in rows if row.text("DEVICE ARCH")}
    for name, row in named.items():
        chip = next((c for c in CHIPS.values() if name and c.arch.startswith(name)), None)
        if chip is None or len(named) > 1:
            known = " or ".join(CHIPS)
            raise row.error(f"the report is for {', '.join(named)}; choose {known} with --arch")
        return chip, "named"
    columns = CORE_COUNT, "AVAILABLE WORKER CORE COUNT"
    if max(row.number(column) or 0 for row in rows for column in columns) > _MOST_WORMHOLE_CORES:
        return BLACKHOLE, "core count"
    clocks = [clock for row in rows if (clock := _clock_ghz(row))]
    for chip, ghz in _CLOCKS_GHZ.items():
        if clocks and abs(statistics.median(clocks) / ghz - 1) < 0.05:
            return chip, "clock"
    return WORMHOLE, "assumed"


def _clock_ghz(row: Row) -> float:
    start, end = row.number("DEVICE FW START CYCLE"), row.number("DEVICE FW END CYCLE")
    nanoseconds = row.number("DEVICE FW DURATION [NS]")
    return (end - start) / nanoseconds if start and end and nanoseconds else 0


def _kernel(row: Row, chip: Chip) -> Kernel:
    kind, attributes = kind_of(row.text(OP_CODE)), row.text("ATTRIBUTES")
    cores = _working_cores(row, attributes)
    reads = _tensors(row, "INPUT", cores, chip)[: _OPERAND_COUNTS.get(kind)]
    writes = _tensors(row, "OUTPUT", cores, chip)
    kernel = Kernel(kind, cores, reads, writes)
    if kind in ELEMENTWISE:
        return kernel._replace(function=function_of(attributes))
    if kind in COLLECTIVES:
        group = math.prod(integers("(?:ring_size|num_devices)", attributes) or [2])
        hops = farthest_hops(group, "Topology::Ring" in attributes)
        return kernel._replace(window=group, hops=hops)
    if kind == "pool":
        return kernel._replace(window=math.prod(integers("window_hw", attributes)))
    if not reads or not writes:
        return kernel
    if products := _products(kernel, attributes):
        cores = _multiplying_cores(kernel, attributes)
        fidelity = row.text("MATH FIDELITY").lower()
        kernel = kernel._replace(cores=cores, products=products, fidelity=fidelity)
        return kernel._replace(blocking=reported_blocking(kernel, attributes, chip))
    return _touched_parts(kernel)


def _working_cores(row: Row, attributes: str) -> int:
    """A program may span idle cores, so a sharded result's own grid is the tighter count."""
    count = row.number(CORE_COUNT)
    if count is None:
        raise row.error(f"the row has a kernel duration but no {CORE_COUNT}")
    cores = max(int(count), 1)
    grid = re.search(r"ShardSpec\(grid=\{([^}]*)\}", attributes)
    if grid and re.search("L1_.*SHARDED", row.text("OUTPUT_0_MEMORY").upper()):
        corners = [int(number) for number in re.findall(r"\d+", grid[1])]
        x0, y0, x1, y1 = (corners[i::4] for i in range(4))
        held = count_cores(tuple(zip(x0, y0, x1, y1, strict=False)))
        return min(cores, held) if held > 0 else cores
    return cores


def _tensors(row: Row, side: str, cores: int, chip: Chip) -> tuple[Tensor, ...]:
    tensors: list[Tensor] = []
    while row.text((prefix := f"{side}_{len(tensors)}_") + "X"):
        sizes = [row.number(prefix + axis) for axis in "WZYX"]
        shape = tuple(1 if size is None else int(size) for size in sizes)
        dtype = row.text(prefix + "DATATYPE").upper().rpartition(":")[2]
        if dtype not in DTYPES:
            raise row.error(f"unknown data type `{dtype}` in column {prefix}DATATYPE")
        tensors.append(Tensor(shape, DTYPES[dtype], _placement(row, prefix, cores, chip)))
    return tuple(tensors)


def _placement(row: Row, prefix: str, cores: int, chip: Chip) -> Placement:
    """A report gives no operand's shard grid: take it to be the chip's first working cores."""
    where = row.text(prefix + "MEMORY").lower()
    tiled = "ROW" not in row.text(prefix + "LAYOUT").upper()
    memory: Memory = "l1" if "l1" in where else "dram"
    if "sharded" not in where:
        return Placement(memory, tiled, INTERLEAVED)
    scheme = next((scheme for scheme in SHARDED_SCHEMES if scheme in where), SHARDED_SCHEMES[-1])
    return Placement(memory, tiled, scheme, (TILE, TILE), first_cores(cores, chip.columns))


def _products(kernel: Kernel, attributes: str) -> int:
    if len(kernel.reads) < 2:
        return 0
    left, right, result = kernel.reads[0], kernel.reads[1], kernel.writes[0]
    if kernel.kind in ("matmul", "minimal_matmul"):
        depth = left.shape[-2 if "'transpose_a': 'true'" in attributes.lower() else -1]
        return math.prod(result.tiles) * ceil_div(depth, TILE)
    if kernel.kind == "conv2d":  # prepared weights are a matrix with a row for each window element
        return math.prod(result.tiles) * right.tiles[0]
    if kernel.kind == "sdpa":
        keys = max(integers("logical_n", attributes) or [right.shape[-2]])
        scores = left.tiles[0] * ceil_div(keys, TILE)
        causal = "'is_causal': 'true'" in attributes.lower()
        return scores * (left.tiles[1] + result.tiles[1]) // (2 if causal else 1)
    return 0


def _multiplying_cores(kernel: Kernel, attributes: str) -> int:
    """A matmul gives each core whole tiles of the result."""
    height, width = kernel.writes[0].tiles
    grid = re.search(r"grid_size=\(x=(\d+)[;,] *y=(\d+)", attributes)
    if kernel.kind == "minimal_matmul" and grid:  # it always lays the result over the whole grid
        height, width = min(height, int(grid[2])), min(width, int(grid[1]))
    return max(min(kernel.cores, height * width), 1) if "matmul" in kernel.kind else kernel.cores


def _touched_parts(kernel: Kernel) -> Kernel:
    """Cuts a tensor that is read or written in part down to that part."""
    first, last, result = kernel.reads[0], kernel.reads[-1], kernel.writes[0]
    if kernel.kind == "slice":
        return kernel._replace(reads=(first._replace(shape=result.shape),))
    if kernel.kind == "embedding":
        return kernel._replace(reads=(first, last._replace(shape=result.shape)))
    if kernel.kind in ("slice_write", "update_cache"):
        part = first if kernel.kind == "slice_write" else kernel.reads[:2][-1]
        return kernel._replace(reads=(part,), writes=(result._replace(shape=part.shape),))
    return kernel
