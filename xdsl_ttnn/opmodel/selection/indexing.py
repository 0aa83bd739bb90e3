"""gather and scatter. A core's reader moves their elements one by one."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.layout.steps import to_layout
from xdsl_ttnn.opmodel.layout.untilize import untilized_dtype
from xdsl_ttnn.opmodel.layout.work_split import visible_room
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    destination,
    element_bytes,
    is_block_float,
    launch,
    page_count,
    release,
    row_bytes,
    view,
)
from xdsl_ttnn.opmodel.movement.steps import fill_tile_padding, slice_tensor
from xdsl_ttnn.opmodel.selection.rows import selected_dim, swapped
from xdsl_ttnn.ops.movement import Gather, Scatter

_MOST_HELD_TILES = 60  # a gather keeps a row of this many in L1, and streams a longer one
_MOST_TILED_INTEGERS = 256  # along a scatter's dimension


def trace_gather(call: Call, trace: Trace) -> list[Buffer]:
    op, (x, index) = Gather(call), trace.operands
    dim = selected_dim(call, op.dim, trace.chip)
    if op.index.dtype not in ("u32", "u16") or op.index.tiled != op.input.tiled:
        raise Illegal("a gather's index must be u32 or u16, in its input's page layout")
    if op.input.tiled and len(op.input.shape) == 1:
        raise Illegal("a gather cannot take a tiled vector")
    if is_block_float(op.input) or not _lies_within(op.index.shape, op.input.shape, dim):
        raise Unknown("a gather of block floats, or by an index that is larger than its input")
    places = swapped(trace, index, dim)
    if op.index.tiled:
        fill_tile_padding(trace, places)
    rows = swapped(trace, x, dim)
    part = _indexed_part(trace, rows, places.tensor)
    release(trace, (rows,), part, x)
    gathered = _gather(
        trace, part.tensor, places.tensor, destination(op.input, op.result.placement)
    )
    made = advance(trace, gathered, swapped(trace, gathered, dim, op.index.placement), x)
    release(trace, (part, places), x, index)
    return [view(made, op.index.shape)]


def _lies_within(shape: Shape, whole: Shape, dim: int | None = None) -> bool:
    return all(shape[at] <= whole[at] for at in range(-len(shape), 0) if at != dim)


def _indexed_part(trace: Trace, x: Buffer, index: Tensor) -> Buffer:
    """The rows that the index has. Of tiles, the library takes the index's padding too."""
    source = x.tensor
    if not source.tiled:
        return slice_tensor(trace, x, (0,) * 4, (*index.shape[:3], source.shape[3]), (1,) * 4)
    shape = *index.shape[:2], round_up(index.shape[2], TILE), source.shape[3]
    if shape != source.shape:
        part = source._replace(shape=shape)
        x = launch(trace, "slice", (part,), part, page_count(part), 2 * part.tile_bytes)
    return fill_tile_padding(trace, x)


def _gather(trace: Trace, x: Tensor, index: Tensor, target: Placement) -> Buffer:
    result, passes = Tensor(index.shape, x.dtype, target), 1
    if not x.tiled:
        if index.shape[3] > _MOST_HELD_TILES * TILE:
            raise Unknown("a gather by long row-major rows is not modelled")
        units, circular = index.extent[0], sum(map(row_bytes, (x, index, result)))
    else:
        units, held = index.tiles[0], x.tiles[1]
        if max(held, index.tiles[1]) > _MOST_HELD_TILES:  # each index tile meets each input tile
            units, passes, held = index.tiles[1], held, 2
        circular = (held + 1) * x.tile_bytes + index.tile_bytes
    made, cores = trace.allocate(result), min(units, trace.chip.cores)
    trace.run(Kernel("gather", cores, (x, index), (result,), window=passes), circular)
    return made


def trace_scatter(call: Call, trace: Trace) -> list[Buffer]:
    op, (x, index, source) = Scatter(call), trace.operands
    dim, shape = selected_dim(call, op.dim, trace.chip), op.index.shape
    _check_scatter(op, dim)
    rows = [_as_rows(trace, x, dim, x), _as_rows(trace, index, dim, index)]
    used = slice_tensor(trace, source, (0,) * len(shape), shape, (1,) * len(shape))
    rows.append(_as_rows(trace, used, dim, source))
    reads = tuple([each.tensor for each in rows])
    made = trace.allocate(reads[0].at(destination(reads[0], op.result.placement)))
    cores = min(page_count(made.tensor), trace.chip.cores)
    circular = _scatter_bytes(trace, reads, reduces=op.scatter_reduce_type != "invalid")
    trace.run(Kernel("gather", cores, reads, (made.tensor,)), circular)
    made = view(advance(trace, made, swapped(trace, made, dim), x), op.input.shape)
    made = advance(trace, made, to_layout(trace, made, op.input.tiled), x)
    release(trace, reversed(rows), *trace.operands)
    return [made]


def _check_scatter(op: Scatter, dim: int) -> None:
    for tensor in op.call.operands:
        long = tensor.dtype in ("u32", "si32") and tensor.shape[dim] > _MOST_TILED_INTEGERS
        if tensor.tiled and (tensor.dtype == "f32" or long):
            raise Illegal("a scatter needs f32, and more than 256 wide integers, row-major")
    shape = op.index.shape
    if not (_lies_within(shape, op.source.shape) and _lies_within(shape, op.input.shape, dim)):
        raise Illegal("a scatter's index is larger than its source or its input")
    if any(each.dtype == "bfp_bf4" for each in op.call.operands):
        raise Unknown("a scatter of bfp_bf4 is not modelled")
    if (
        untilized_dtype(op.input.dtype) != untilized_dtype(op.source.dtype)
        or op.index.dtype[0] not in "us"
    ):
        raise Illegal("a scatter needs an integer index, and a source of its input's type")
    if op.scatter_reduce_type not in ("invalid", "sum", "prod"):
        raise Unknown("the library's scatter can only add or multiply")


def _as_rows(trace: Trace, x: Buffer, dim: int, operand: Buffer) -> Buffer:
    rows = advance(trace, x, to_layout(trace, x, False), operand)
    return advance(trace, rows, swapped(trace, rows, dim), operand)


def _scatter_bytes(trace: Trace, reads: tuple[Tensor, ...], *, reduces: bool) -> int:
    """A piece of a row for each tensor. Pieces shrink with the room that the temporaries leave."""
    x, most = reads[0], round_up(visible_room(trace) // 16 * 9 // 10 - TILE, TILE)
    sizes = [(each.shape[3], element_bytes(each)) for each in (*reads, x)]
    if reduces and x.dtype == "bf16":  # it adds up in f32
        sizes.append((x.shape[3], 4))
    if 2 * max(sizes)[0] > most:
        trace.exact = False
    return sum(round_up(min(count, most) * size, TILE) for count, size in sizes)
