"""The reductions' proposals and hazards."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR, HEIGHT, L1_ROW_MAJOR, WIDTH
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Illegal
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.reduction.argmax import trace_argmax
from xdsl_ttnn.opmodel.reduction.generic import plane_axis, reduced_dims, trace_reduction
from xdsl_ttnn.opmodel.reduction.programs import Axis, is_local, recut
from xdsl_ttnn.opmodel.rule import Rule, Space
from xdsl_ttnn.ops.reduction import ArgMax, Reducing

# Shards that hold all of what is reduced, so that the result can stay on their cores.
WHOLE_ALONG = {"width": HEIGHT, "height": WIDTH}


def _axis(call: Call) -> Axis | None:
    try:
        return plane_axis(reduced_dims(call), len(call.operands[0].shape))
    except Illegal:
        return None


def _propose_reduction(call: Call, space: Space) -> Iterator[Call]:
    kind, attrs, (source,), (result,) = call
    results, axis = space.interleaved(result), _axis(call)
    for operand in space.interleaved_operand(call, 0):
        yield from (Call(kind, attrs, (operand,), (made,)) for made in results)
    if space.fixed[0] or axis is None or not _can_be_sharded(source):
        return
    for placement in space.sharded(source):
        operand = source.at(placement)
        yield from (Call(kind, attrs, (operand,), (made,)) for made in results)
        if Reducing(call).keeps_dims and placement.scheme == WHOLE_ALONG.get(axis):
            yield Call(kind, attrs, (operand,), (result.at(recut(result.shape, placement)),))


def _can_be_sharded(source: Tensor) -> bool:
    """The library fills the tile padding first, which it cannot do for a sharded batch."""
    return source.tiled and (is_tile_aligned(source.shape) or math.prod(source.shape[:-2]) == 1)


def _reduction_hazard(call: Call) -> str:
    source, result = call.operands[0], call.results[0]
    held, made = source.placement, result.placement
    if not (held.sharded or made.sharded):
        return ""
    if idles_cores(source) or idles_cores(result):
        return EMPTY_CORES
    axis = _axis(call)
    if made.sharded and axis not in WHOLE_ALONG:
        return "a reduction in several steps cuts each temporary for its sharded result's cores"
    if axis == "height" and is_local(held, made) and made != recut(result.shape, held):
        return "it reduces each width shard on its own core, but its result is cut differently"
    if call.kind == "min" and axis == "height" and is_local(held, made) and _starves(source):
        return "a min over width shards of three or more tiles hangs (tt-metal 57477)"
    return ""


def _starves(source: Tensor) -> bool:
    """Whether a min waits for a row of its shard, of which its buffer holds two tiles."""
    width = (source.placement.shard or source.extent)[1]
    return source.dtype != "si32" and width > 2 * TILE


def _propose_argmax(call: Call, space: Space) -> Iterator[Call]:
    """Along rows, a row-major operand gets every core, where a tiled one gets one."""
    kind, attrs, (source,), (result,) = call
    operands = list(space.interleaved_operand(call, 0))
    along_rows = ArgMax(call).dim in (None, -1, len(source.shape) - 1)
    if source.tiled and along_rows and not space.fixed[0]:
        operands += [source.at(DRAM_ROW_MAJOR), source.at(L1_ROW_MAJOR)]
    for operand in operands:
        yield from (Call(kind, attrs, (operand,), (made,)) for made in space.interleaved(result))


_REDUCTION = Rule("reduction", trace_reduction, _propose_reduction, _reduction_hazard)
RULES = {
    **dict.fromkeys(("sum", "mean", "max", "min"), _REDUCTION),
    "argmax": Rule("reduction", trace_argmax, _propose_argmax),
}
