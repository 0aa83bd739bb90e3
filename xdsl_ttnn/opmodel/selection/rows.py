"""The programs select along rows, so the library swaps the dimension there and back."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.opmodel.answer import Buffer, Trace, Unknown
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.opmodel.movement.programs import as_rank_4
from xdsl_ttnn.opmodel.movement.steps import transpose
from xdsl_ttnn.ops.shapes import axis


def selected_dim(call: Call, dim: int, chip: Chip) -> int:
    """Counts the dimension from the end, as a negative number, if the rules cover the call."""
    require_interleaved(call, chip)
    rank = len(call.operands[0].shape)
    irregular = any(each.shape == (1,) or len(each.shape) != rank for each in call.operands)
    if irregular or not 0 < rank <= 4:
        raise Unknown(f"{call.kind} is modelled for several elements, in one rank of at most 4")
    return axis(dim, call.operands[0].shape) - rank


def swapped(trace: Trace, x: Buffer, dim: int, placement: Placement | None = None) -> Buffer:
    """Swaps `dim` with the last dimension, at rank 4."""
    x = as_rank_4(x)
    return x if dim == -1 else transpose(trace, x, dim, -1, placement or x.tensor.placement)
