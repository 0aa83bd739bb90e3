"""argmax: on many cores only along the rows of a row-major operand."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import (
    launch,
    page_alignment,
    page_bytes,
    require_on_device,
    working_cores,
)
from xdsl_ttnn.opmodel.layout.steps import tilize_with_padding, to_layout
from xdsl_ttnn.opmodel.reduction.generic import kept_shape
from xdsl_ttnn.ops.reduction import ArgMax

INDEX = "u32"
TILED_DTYPES = frozenset({"bf16", "f32"})
ROW_MAJOR_DTYPES = TILED_DTYPES | {"si32", "u32", "u16"}
SLOT_ALIGNMENT = 32


def trace_argmax(call: Call, trace: Trace) -> Sequence[Buffer]:
    x, source = trace.operands[0], call.operands[0]
    require_on_device(source, trace.chip)
    rank, dim, keep = len(source.shape), ArgMax(call).dim, ArgMax(call).keeps_dims
    if not rank:
        raise Unknown("the argmax of a scalar is not modelled")
    if dim is not None and not -rank <= dim < rank:
        raise Illegal("it reduces a dimension that its operand does not have")
    dims = range(rank) if dim is None else (dim % rank,)
    shape = kept_shape(source.shape, dims, keep)
    result = Tensor(shape, INDEX, call.results[0].placement._replace(tiled=False))
    if dims[-1] < rank - 2:
        return [_across_planes(trace, x, dims[-1], result)]
    if source.placement.sharded or result.placement.sharded:
        raise Illegal("argmax needs interleaved tensors")
    require_on_device(result, trace.chip)
    if not source.tiled and dims[-1] == rank - 1:
        return [_along_rows(trace, x, result)]
    if dim is None:
        raise Illegal("the argmax of a tiled tensor needs a dimension")
    if source.dtype not in TILED_DTYPES:
        if source.tiled:
            raise Illegal(f"argmax does not take tiles of {source.dtype}")
        raise Unknown(f"the argmax of {source.dtype} columns is not modelled")
    tiles = _tiled(trace, x)
    made = launch(trace, "argmax", tiles, result, 1, source.tile_bytes + page_bytes(result))
    if tiles is not x:
        trace.free(tiles)
    return [made]


def _tiled(trace: Trace, x: Buffer) -> Buffer:
    held = x.tensor.placement
    return x if held.tiled else tilize_with_padding(trace, x, held._replace(tiled=True))


def _along_rows(trace: Trace, x: Buffer, result: Tensor) -> Buffer:
    """Each core takes a stretch of every row, and one core collects their candidates."""
    source, chip = x.tensor, trace.chip
    if source.dtype not in ROW_MAJOR_DTYPES:
        raise Illegal(f"argmax does not take {source.dtype}")
    element = ELEMENT_BYTES[source.dtype]
    unit = page_alignment(source.placement, chip) // ELEMENT_BYTES["bf16"]
    units = ceil_div(source.shape[-1], unit)
    cores, candidates = min(chip.cores, units), result.extent[1]
    stretch, indices, values = (
        round_up(size, SLOT_ALIGNMENT)
        for size in (
            ceil_div(units, cores) * unit * element,
            page_bytes(result),
            candidates * element,
        )
    )
    return launch(trace, "argmax", x, result, cores, stretch + indices + cores * (indices + values))


def _across_planes(trace: Trace, x: Buffer, dim: int, result: Tensor) -> Buffer:
    source = x.tensor
    if source.dtype not in TILED_DTYPES or source.placement.sharded or result.placement.sharded:
        raise Unknown("argmax over an outer dimension is modelled for interleaved floats only")
    tiles = _tiled(trace, x)
    shape = kept_shape(source.shape, (dim,), keep=True)
    indices = Tensor(shape, INDEX, result.placement._replace(tiled=True))
    circular = 2 * (source.tile_bytes + indices.tile_bytes)
    found = launch(trace, "argmax", tiles, indices, working_cores(indices, trace.chip), circular)
    made = to_layout(trace, found, False)
    trace.free(found)
    if tiles is not x:
        trace.free(tiles)
    return made.viewed_as(result)
