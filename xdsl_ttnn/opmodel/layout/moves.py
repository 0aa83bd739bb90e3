"""to_memory_config: a dedicated program where one applies, and the general copy otherwise."""

from __future__ import annotations

import math

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, DRAM_ROW_MAJOR, HEIGHT, Placement
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import (
    cores_with_data,
    has_aligned_pages,
    idles_cores,
    launch,
    overhangs,
    page_alignment,
    page_bytes,
    require_on_device,
    shard_pages,
    stored_width,
    tile_count,
)

READS_IN_FLIGHT = 4  # interleaved_to_sharded stages this many pages
LARGEST_COPIED_PIECE = 256 * 1024  # the copy takes a longer row in pieces
# A kernel takes some 4,000 arguments. A run of tiles needs 3, and two kernels share them; a run
# within a row needs up to 7.
MOST_TILE_RUNS, MOST_ROW_RUNS = 2700, 580
# Runs that repeat row after row are stored once, but finding that out takes quadratic time.
MOST_REPEATING_RUNS = 4096

Program = tuple[str, int, int]  # kernel kind, cores, bytes of circular buffers


def to_memory_config(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    """Moves `x`, which keeps its own page layout whatever `placement` says."""
    source, chip = x.tensor, trace.chip
    if placement.tiled != source.placement.tiled:
        placement = placement._replace(tiled=source.placement.tiled)
    require_on_device(source, chip, dram_shards=True)
    if placement == source.placement:
        return x
    target = source.at(placement)
    require_on_device(target, chip, dram_shards=True)
    program = _dedicated(source, target, chip)
    if program is None and placement.sharded and _to_interleaved(source):
        return _through_dram(trace, x, target)
    kind, cores, circular = program or general_copy(source, target, chip)
    trace.warn(_program_hazard(kind, source))
    if kind == "sharded_to_interleaved":
        made = trace.allocate(target, bank_bytes(_with_stored_width(source).at(placement), chip))
        trace.run(Kernel(kind, cores, (source,), (target,)), circular)
        return made
    return launch(trace, kind, x, target, cores, circular)


def _program_hazard(kind: str, source: Tensor) -> str:
    """Why the program that the library picks for a move corrupts data, if it does."""
    if kind == "reshard" and not has_aligned_pages(source):
        return (
            "two processors race for one buffer when they reshard rows that are no multiple of "
            "16 bytes (tt-metal 49122, 51217)"
        )
    if kind != "sharded_to_interleaved":
        return ""
    if source.placement.scheme == BLOCK and idles_cores(source):
        return "the empty cores of a block grid write over the result (tt-metal 57231)"
    if overhangs(source):
        return "rows keep the padding of the shards that they leave (tt-metal 54226)"
    return ""


def _with_stored_width(source: Tensor) -> Tensor:
    """Rows that leave uneven shards keep their padding."""
    if source.placement.tiled:
        return source
    return source._replace(shape=(*source.shape[:-1], stored_width(source)))


def _through_dram(trace: Trace, x: Buffer, target: Tensor) -> Buffer:
    """If the rows cannot be sharded from DRAM either, the copy starts over from `x`."""
    rows = to_memory_config(trace, x, DRAM_ROW_MAJOR)
    program = _dedicated(rows.tensor, target, trace.chip)
    kind, cores, circular = program or general_copy(x.tensor, target, trace.chip)
    made = launch(trace, kind, rows if program else x, target, cores, circular)
    trace.free(rows)
    return made


def _dedicated(source: Tensor, target: Tensor, chip: Chip) -> Program | None:
    if source.placement.shard is None:
        program = _to_sharded(target, chip)
    elif target.placement.shard is None:
        program = _to_interleaved(source)
    else:
        program = _reshard(source, target, chip)
    # The library compares with all of L1 here, not with what is free.
    return program if program and program[2] < chip.l1_size - chip.l1_base else None


def _to_sharded(target: Tensor, chip: Chip) -> Program | None:
    placement = target.placement
    if placement.shard is None or not has_aligned_pages(target):
        return None
    page = page_bytes(target)
    circular = READS_IN_FLIGHT * round_up(page + chip.alignment, chip.alignment)
    if not placement.in_l1:  # the whole shard passes through L1
        circular += math.prod(shard_pages(placement)) * round_up(page, chip.alignment)
    return "interleaved_to_sharded", cores_with_data(target), circular


def _to_interleaved(source: Tensor) -> Program | None:
    if not (source.placement.sharded and source.placement.in_l1 and has_aligned_pages(source)):
        return None
    return "sharded_to_interleaved", cores_with_data(source), 0


def _reshard(source: Tensor, target: Tensor, chip: Chip) -> Program | None:
    old, new = source.placement, target.placement
    assert old.shard and new.shard
    if old.in_l1 + new.in_l1 < (1 if old.tiled else 2):
        raise Unknown("this reshard to or from DRAM shards is not modelled")
    staging = 0
    if not old.tiled:
        if old.scheme != new.scheme and old.shard[1] != new.shard[1]:
            return None
        if not (has_aligned_pages(source) and has_aligned_pages(target)):
            if not old.scheme == new.scheme == HEIGHT:
                return None
            staging = old.shard[0] * round_up(page_bytes(source), page_alignment(old, chip))
        if old.shard[1] != new.shard[1] and (idles_cores(source) or idles_cores(target)):
            raise Unknown(
                "recutting row-major rows on a grid with empty cores can crash the library"
            )
    if _may_overflow_arguments(source, target):
        raise Unknown("this reshard may need more runtime arguments than a kernel takes")
    return "reshard", cores_with_data(target), staging


def _may_overflow_arguments(source: Tensor, target: Tensor) -> bool:
    """Between shards of different widths, each run of pages that a core reads is an argument."""
    old, new = source.placement, target.placement
    assert old.shard and new.shard
    if old.shard[1] == new.shard[1]:
        return False
    rows, columns = shard_pages(new)
    runs = ceil_div(new.shard[1], old.shard[1]) + 1
    if old.tiled:
        return rows * min(runs, columns) > MOST_TILE_RUNS
    return rows * runs > (MOST_REPEATING_RUNS if old.shard[0] == new.shard[0] else MOST_ROW_RUNS)


def general_copy(source: Tensor, target: Tensor, chip: Chip) -> Program:
    written = round_up(page_bytes(target), page_alignment(target.placement, chip))
    if source.placement.tiled:
        return "copy", min(chip.cores, tile_count(source)), 2 * written
    read = min(page_bytes(source), LARGEST_COPIED_PIECE)
    return "copy", min(chip.cores, source.extent[0]), read + 2 * min(written, LARGEST_COPIED_PIECE)
