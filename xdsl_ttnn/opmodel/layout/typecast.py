"""A change of data type, which keeps the page layout and the sharding scheme."""

from __future__ import annotations

from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import (
    has_aligned_pages,
    launch,
    page_alignment,
    page_bytes,
    require_on_device,
    working_cores,
)


def typecast(trace: Trace, x: Buffer, dtype: str, placement: Placement | None = None) -> Buffer:
    """Always runs, even to the data type that `x` has."""
    source, chip = x.tensor, trace.chip
    held = source.placement
    asked = placement or held
    if asked.tiled != held.tiled:
        asked = asked._replace(tiled=held.tiled)
    result = Tensor(source.shape, dtype, asked)
    require_on_device(source, chip)
    require_on_device(result, chip)
    if asked.scheme != held.scheme:
        raise Illegal(f"a typecast cannot go from {held.scheme} to {asked.scheme}")
    if held.sharded and not has_aligned_pages(source):
        raise Illegal("the rows of its operand's shards are not a multiple of 16 bytes")
    if _overruns_pages(source, result, chip):
        trace.warn(
            "a typecast packs a whole tile for each shorter row, over the next row "
            "(tt-metal 49361, 51227)"
        )
    if not held.tiled and not held.sharded:
        circular = _row_buffer(source, chip) + _row_buffer(result, chip)
        return launch(trace, "typecast", x, result, min(chip.cores, source.extent[0]), circular)
    if _works_in_place(source, result):
        if asked != held:
            raise Unknown("a typecast between different shards of one size is not modelled")
        circular = 0
    else:
        circular = 2 * (page_bytes(source) + page_bytes(result))
    return launch(trace, "typecast", x, result, working_cores(result, chip), circular)


def _overruns_pages(source: Tensor, result: Tensor, chip: Chip) -> bool:
    """Whether a core streams several rows through pages that are smaller than a tile."""
    if source.tiled or _works_in_place(source, result):
        return False
    height, width = source.extent
    rows, width = source.placement.shard or (ceil_div(height, chip.cores), round_up(width, TILE))
    return rows > 1 and width < TILE * TILE


def _works_in_place(source: Tensor, result: Tensor) -> bool:
    """Whether the shards themselves serve as circular buffers."""
    shard = source.placement.shard
    if shard is None or source.tile_bytes != result.tile_bytes:
        return False
    return shard[0] * shard[1] % (TILE * TILE) == 0


def _row_buffer(tensor: Tensor, chip: Chip) -> int:
    piece = round_up(min(tensor.extent[1], TILE * TILE), TILE) * ELEMENT_BYTES[tensor.dtype]
    return 2 * round_up(piece, page_alignment(tensor.placement, chip))
