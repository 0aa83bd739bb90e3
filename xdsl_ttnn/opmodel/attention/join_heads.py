"""Joining attention heads back into one hidden dimension."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT, WIDTH, Placement, first_cores
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.attention import common
from xdsl_ttnn.opmodel.attention.common import padded, require, require_dtype
from xdsl_ttnn.opmodel.interleaved import require_interleaved
from xdsl_ttnn.opmodel.layout import steps as layout
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops.attention import ConcatHeads, ConcatHeadsDecode


def trace_concatenate(call: Call, trace: Trace) -> list[Buffer]:
    """[batch, heads, length, size] to [batch, length, heads * size]."""
    common.expect(call, range(1, 2), 1)
    x, target = trace.operands[0], call.results[0].placement._replace(tiled=True)
    size = padded(x.tensor)[3]
    batch, heads, length, _ = x.tensor.shape
    require(x.tensor.tiled, "the operand must be tiled")
    require(size == x.tensor.shape[3], "heads must be whole tiles wide")
    require_dtype(x.tensor, common.WIDE_FLOATS, "the operand")
    if target.shard:
        require(x.tensor.placement.shard, "a sharded result needs a sharded operand")
        raise Unknown("joining sharded heads into a sharded result is not modelled")
    source = layout.to_memory_config(trace, x, target) if x.tensor.placement.shard else x
    result = common.allocate(trace, (batch, length, heads * size), x.tensor.dtype, target)
    rows, columns = result.tensor.tiles
    kernel = Kernel("concat_heads", min(rows, trace.chip.cores), (source.tensor,), (result.tensor,))
    trace.run(kernel, 2 * columns * x.tensor.tile_bytes)
    if source is not x:
        trace.free(source)
    return [result]


def trace_concat_heads(call: Call, trace: Trace) -> list[Buffer]:
    """The same program, whose result keeps its four dimensions."""
    require_interleaved(call, trace.chip)
    (shape,) = ConcatHeads(call).shapes()
    if call.operands[0].shape[3] % TILE:
        raise Unknown("joining heads that are not whole tiles wide is not modelled")
    (result,) = trace_concatenate(call, trace)
    return [result.viewed_as(result.tensor._replace(shape=shape))]


def propose_concatenate(call: Call, space: Space) -> Iterator[Call]:
    operands = [space.interleaved_operand(call, 0)]
    return common.combinations(call, operands, common.interleaved_results(call, space))


def concatenate_hazard(call: Call) -> str:
    if any(operand.placement.shard for operand in call.operands):
        return "tt-mlir records that concatenate_heads cannot take a sharded operand"
    return ""


def trace_concatenate_decode(call: Call, trace: Trace) -> list[Buffer]:
    """[1, users, heads, size] with a core for each user, to a core for each head."""
    common.expect(call, range(1, 2), 1)
    x = call.operands[0]
    sequence, users, rows, size = padded(x)
    require(x.tiled, "the operand must be tiled")
    require_dtype(x, common.PLAIN_FLOATS, "the operand")
    require(sequence == 1 and users <= TILE, "it takes one token for at most 32 users")
    require(
        0 < ConcatHeadsDecode(call).num_heads <= rows,
        "the operand has fewer heads than `num_heads`",
    )
    placement = x.placement
    by_user = placement.shard == (rows, size) and placement.core_count == users
    require(by_user and placement.scheme == HEIGHT, "each user must be a height shard of its own")
    result = trace.allocate(_joined(x, ConcatHeadsDecode(call).num_heads, trace.chip))
    trace.run(Kernel("concat_heads", ConcatHeadsDecode(call).num_heads, (x,), (result.tensor,)), 0)
    return [result]


def _joined(x: Tensor, heads: int, chip: Chip) -> Tensor:
    """Where the result lands. What the call asks for has no say in it."""
    cores, size = x.placement.cores, padded(x)[3]
    if common.is_corner_rectangle(cores):
        require(heads <= chip.cores, "each head needs a core")
        cores = first_cores(heads, chip.columns)
    else:
        require(heads <= x.placement.core_count, "each head needs one of the operand's cores")
        cores = common.leading_cores(cores, heads)
    placement = Placement("l1", True, WIDTH, (TILE, size), cores)
    return Tensor((1, 1, TILE, heads * size), x.dtype, placement)


def propose_concatenate_decode(call: Call, space: Space) -> Iterator[Call]:
    """The result is left to the model, which knows where it lands."""
    x, chip = call.operands[0], space.chip
    if len(x.shape) == 4:
        # Off a rectangle, heads are limited to the users' cores; so try the widest rectangle too.
        widest = max(n for n in range(1, chip.columns + 1) if x.shape[1] % n == 0)
        choices = dict.fromkeys(common.by_user(x, columns) for columns in (chip.columns, widest))
        on_chip = [choice for choice in choices if not sharding_problem(choice, chip)]
        yield from common.combinations(call, [on_chip], [call.results])
