"""Elementwise programs, as steps that any op's rule can take. None frees its input."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.elementwise import shapes
from xdsl_ttnn.opmodel.elementwise.dtypes import FLOATS, LOGICAL, binary_dtypes
from xdsl_ttnn.opmodel.layout.programs import require_on_device, stored_width, working_cores
from xdsl_ttnn.opmodel.layout.steps import to_layout, typecast

DEPTH = 2  # a streamed tensor's circular buffer holds this many tiles


def _paged(placement: Placement, tiled: bool) -> Placement:
    return placement if placement.tiled == tiled else placement._replace(tiled=tiled)


def _launch(
    trace: Trace, kind: str, function: str, reads: tuple[Tensor, ...], result: Tensor, circular: int
) -> Buffer:
    made = trace.allocate(result)
    cores = working_cores(result, trace.chip)
    trace.run(Kernel(kind, cores, reads, (result,), function=function), circular)
    return made


def unary(trace: Trace, function: str, x: Buffer, placement: Placement | None = None) -> Buffer:
    source = x.tensor
    held = source.placement
    result = source.at(_paged(placement or held, held.tiled))
    require_on_device(source, trace.chip)
    require_on_device(result, trace.chip)
    if function == "logical_not" and source.dtype == "u8":
        raise Illegal("logical_not does not take u8")
    if not held.tiled and len(source.shape) < 2 and held.sharded and result.placement.sharded:
        raise Illegal("a row-major vector cannot go from shards to shards")
    if not held.tiled and result.placement != held and stored_width(source) != source.extent[1]:
        raise Unknown("the padding that uneven row-major shards pass on is not modelled")
    local = shapes.is_local_unary(source, result)
    circular = 0 if local else 2 * DEPTH * source.tile_bytes
    return _launch(trace, "unary", function, (source,), result, circular)


def binary(trace: Trace, function: str, a: Buffer, b: Buffer, result: Tensor) -> Buffer:
    """`result` gives the data type and the placement to ask for."""
    require_on_device(a.tensor, trace.chip)
    require_on_device(b.tensor, trace.chip)
    left, right, dtype = binary_dtypes(function, a.tensor.dtype, b.tensor.dtype, result.dtype)
    x = a if left == a.tensor.dtype else typecast(trace, a, left)
    y = b if right == b.tensor.dtype else typecast(trace, b, right)
    shape = shapes.broadcast(a.tensor.shape, b.tensor.shape)
    if x.tensor.placement.tiled and y.tensor.placement.tiled:
        made = _binary(trace, function, x, y, Tensor(shape, dtype, _paged(result.placement, True)))
    else:
        made = _binary_of_rows(trace, function, x, y, Tensor(shape, dtype, result.placement))
    _free_copies(trace, (y, b), (x, a))
    return made


def _free_copies(trace: Trace, *pairs: tuple[Buffer, Buffer]) -> None:
    for copy, original in pairs:
        if copy is not original:
            trace.free(copy)


def _binary_of_rows(trace: Trace, function: str, a: Buffer, b: Buffer, result: Tensor) -> Buffer:
    """Two interleaved row-major operands are read as they are. Any others are tilized first."""
    both = not (a.tensor.tiled or b.tensor.tiled)
    if both and not (a.tensor.placement.sharded or b.tensor.placement.sharded):
        if result.placement.sharded:
            raise Unknown("row-major operands with a sharded result are not modelled")
        return _binary(trace, function, a, b, result.at(_paged(result.placement, False)))
    x, y = to_layout(trace, a, True), to_layout(trace, b, True)
    tiles = _binary(trace, function, x, y, result.at(_paged(result.placement, True)))
    made = to_layout(trace, tiles, not both)
    _free_copies(trace, (tiles, made), (y, b), (x, a))
    return made


def _binary(trace: Trace, function: str, x: Buffer, y: Buffer, result: Tensor) -> Buffer:
    require_on_device(result, trace.chip)
    reads = a, b = x.tensor, y.tensor
    local = shapes.is_local_binary(a, b, result)
    circular = _streamed_bytes((a, b, result), local)
    spread = shapes.spread_operand(a.shape, b.shape)
    if spread is not None:
        circular += DEPTH * reads[spread].tile_bytes
    if function in LOGICAL:  # each operand is compared with zero first, some tiles at a time
        at_once = 1
        if local and a.placement.sharded and b.placement.sharded:
            at_once = 2 if a.dtype == b.dtype and a.dtype not in FLOATS - {"f32"} else 8
        circular += at_once * (a.tile_bytes + b.tile_bytes)
    return _launch(trace, "binary", function, reads, result, circular)


def _streamed_bytes(tensors: tuple[Tensor, ...], local: bool) -> int:
    return DEPTH * sum([t.tile_bytes for t in tensors if not (local and t.placement.shard)])


def where(trace: Trace, condition: Buffer, a: Buffer, b: Buffer, placement: Placement) -> Buffer:
    mask = condition
    if condition.tensor.dtype not in FLOATS and {a.tensor.dtype, b.tensor.dtype} <= FLOATS:
        mask = typecast(trace, condition, a.tensor.dtype)
    made = _where(trace, (mask.tensor, a.tensor, b.tensor), placement)
    _free_copies(trace, (mask, condition))
    return made


def _where(trace: Trace, operands: tuple[Tensor, ...], placement: Placement) -> Buffer:
    condition, if_true, _ = operands
    shape = shapes.broadcast(*(operand.shape for operand in operands))
    result = Tensor(shape, if_true.dtype, _paged(placement, True))
    if not (condition.tiled or condition.placement.sharded):
        raise Illegal("where needs a tiled condition")
    if not all(operand.tiled for operand in operands):
        raise Unknown("where on row-major operands is not modelled")
    for tensor in (*operands, result):
        require_on_device(tensor, trace.chip)
    circular = _streamed_bytes((*operands, result), shapes.is_local_where(operands, result))
    heights, widths = zip(*(shapes.plane(operand.shape) for operand in operands), strict=True)
    if len(set(heights)) > 1 and len(set(widths)) == 1:  # rows are spread in buffers of their own
        circular += _streamed_bytes(operands, local=False)
    return _launch(trace, "ternary", "where", operands, result, circular)
