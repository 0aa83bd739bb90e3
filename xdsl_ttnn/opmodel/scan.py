"""cumsum and prod. Their programs run across whole tiles, so the dimension is first moved out."""

from __future__ import annotations

import math
from functools import partial

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.interleaved import propose_interleaved, require_interleaved
from xdsl_ttnn.opmodel.layout.programs import tile_count
from xdsl_ttnn.opmodel.layout.steps import typecast
from xdsl_ttnn.opmodel.movement.permute import swapping
from xdsl_ttnn.opmodel.movement.programs import advance, as_rank_4, launch, release, view
from xdsl_ttnn.opmodel.movement.steps import fill_tile_padding, permute, reshape
from xdsl_ttnn.opmodel.rule import Rule
from xdsl_ttnn.ops.reduction import CumSum, Prod
from xdsl_ttnn.ops.shapes import axis, resized


def _cumsum(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    (x,), (result,) = trace.operands, call.results
    shape, target = x.tensor.shape, result.placement._replace(tiled=True)
    from_end = len(shape) - axis(CumSum(call).dim, shape)
    if not x.tensor.tiled:
        raise Illegal("cumsum needs tiles")
    if "u8" in (x.tensor.dtype, result.dtype):
        raise Unknown("a cumsum of u8 is not modelled")
    source = x if x.tensor.dtype == result.dtype else typecast(trace, x, result.dtype)
    if from_end >= 4:
        return [advance(trace, source, _accumulate(trace, source, -from_end, target), x)]
    order = swapping(0, -from_end, max(len(shape), 4))
    moved = advance(trace, source, permute(trace, as_rank_4(source), order, x.tensor.placement), x)
    summed = advance(trace, moved, _accumulate(trace, moved, 0, target), x)
    return [view(advance(trace, summed, permute(trace, summed, order, target), x), shape)]


def _accumulate(trace: Trace, x: Buffer, dim: int, target: Placement) -> Buffer:
    source = x.tensor
    total = TILE_BYTES["u16" if source.dtype == "u16" else "f32"]
    lines = tile_count(source) // source.shape[dim]
    return launch(trace, "scan", (source,), source.at(target), lines, 8 * source.tile_bytes + total)


def _prod(call: Call, trace: Trace) -> list[Buffer]:
    require_interleaved(call, trace.chip)
    op, (operand,) = Prod(call), trace.operands
    shape, dtype = operand.tensor.shape, operand.tensor.dtype
    if not (shape and operand.tensor.tiled):
        raise Unknown("a product of a scalar or of row-major data is not modelled")
    whole = len(shape) == 1 or not op.stated_dims
    if dtype[0] in "us" or (dtype == "bfp_bf4" and not whole):
        raise Illegal(f"prod does not take {dtype}")
    if whole and dtype.startswith("bfp"):
        raise Unknown("a product of all of a block float's elements is not modelled")
    x, target = fill_tile_padding(trace, operand), op.result.placement._replace(tiled=True)
    if whole:
        made, held = _product_of_all(trace, x, target), x
    else:
        made, held = _product_along(trace, x, op.dims[0], target)
    (wanted,) = op.shapes()
    final = made if made.tensor.shape == wanted else reshape(trace, made, wanted)
    release(trace, (made, held, x), final, operand)
    return [final]


def _product_of_all(trace: Trace, x: Buffer, target: Placement) -> Buffer:
    """One core multiplies the tiles together, and the host the elements of the last."""
    source = x.tensor
    tile = Tensor((TILE, TILE), source.dtype, target)
    partial_product = launch(trace, "scan", (source,), tile, 1, 4 * source.tile_bytes)
    made = trace.upload(tile._replace(shape=()))
    trace.free(partial_product)
    return made


def _product_along(trace: Trace, x: Buffer, dim: int, target: Placement) -> tuple[Buffer, Buffer]:
    """Returns the product, with its dimension kept, and the rearranged operand that it read."""
    shape, reordered = x.tensor.shape, partial(permute, trace, placement=target)
    from_end = len(shape) - dim
    if from_end == 3 or (from_end == 4 == len(shape)):
        return _multiply(trace, x, dim, target), x
    if len(shape) > 4:
        order = swapping(dim, -3, len(shape))
        moved = reordered(x, order)
        product = _multiply(trace, moved, len(shape) - 3, target)
        return advance(trace, product, reordered(product, order), x), moved
    moved = reordered(as_rank_4(x), (2, 0, 1, 3) if from_end == 2 else (3, 0, 1, 2))
    product = _multiply(trace, moved, 0, target)
    made = rows = reordered(product, (1, 2, 0, 3))
    if from_end == 1:
        made = reordered(rows, (0, 1, 3, 2))
    release(trace, (product, rows), made)
    return view(made, resized(shape, dim, 1)), moved


def _multiply(trace: Trace, x: Buffer, dim: int, target: Placement) -> Buffer:
    """The library first fills the result with zeros from the host."""
    source = x.tensor
    made = trace.upload(Tensor(resized(source.shape, dim, 1), source.dtype, target))
    cores = min(trace.chip.cores, math.prod(made.tensor.tiles))
    trace.run(Kernel("scan", cores, (source,), (made.tensor,)), 4 * source.tile_bytes)
    return made


RULES = {
    "cumsum": Rule("scan", _cumsum, propose_interleaved),
    "prod": Rule("scan", _prod, propose_interleaved),
}
