"""Moves and conversions, as steps that any op's rule can take. None frees its input."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace
from xdsl_ttnn.opmodel.layout.moves import to_memory_config
from xdsl_ttnn.opmodel.layout.tilize import tilize, tilize_with_padding
from xdsl_ttnn.opmodel.layout.typecast import typecast
from xdsl_ttnn.opmodel.layout.untilize import untilize, untilized_dtype

__all__ = ["tilize_with_padding", "to_layout", "to_memory_config", "typecast"]


def to_layout(
    trace: Trace,
    x: Buffer,
    tiled: bool,
    placement: Placement | None = None,
    dtype: str | None = None,
) -> Buffer:
    """Returns `x` if it has that page layout, whatever else is asked, as the library does."""
    source = x.tensor
    if source.placement.tiled == tiled:
        return x
    placement = (placement or source.placement)._replace(tiled=tiled)
    if placement.shard and (placement.shard[0] % TILE or placement.shard[1] % TILE):
        raise Illegal("a change of page layout can only ask for shards of whole tiles")
    if tiled:
        return tilize(trace, x, placement, dtype or source.dtype)
    if dtype not in (None, source.dtype, untilized_dtype(source.dtype)):
        raise Illegal("untilizing cannot change the data type")
    return untilize(trace, x, placement)
