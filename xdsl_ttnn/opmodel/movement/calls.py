"""Reads each op's attributes and traces it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import require_on_device
from xdsl_ttnn.opmodel.movement.concat import concat
from xdsl_ttnn.opmodel.movement.embedding import embedding
from xdsl_ttnn.opmodel.movement.padding import pad
from xdsl_ttnn.opmodel.movement.permute import permute, transpose
from xdsl_ttnn.opmodel.movement.programs import require_even_rows
from xdsl_ttnn.opmodel.movement.repeat import repeat, repeat_interleave
from xdsl_ttnn.opmodel.movement.reshape import reshape
from xdsl_ttnn.opmodel.movement.slicing import slice_tensor
from xdsl_ttnn.ops.movement import (
    Concat,
    Pad,
    Permute,
    Repeat,
    RepeatInterleave,
    SliceDynamic,
    Slicing,
    Transpose,
)

_DTYPES = frozenset({"bf16", "f32", "bfp_bf8", "bfp_bf4", "u32", "si32", "u16", "u8"})


def _checked(step: Callable[[Call, Trace], Buffer]) -> Callable[[Call, Trace], Sequence[Buffer]]:
    def traced(call: Call, trace: Trace) -> Sequence[Buffer]:
        for tensor in call.operands:
            if tensor.dtype not in _DTYPES or tensor.placement.memory == "system_memory":
                raise Unknown(f"a {call.kind} of {tensor} is not modelled")
            require_on_device(tensor, trace.chip)
            require_even_rows(tensor)
        asked = call.results[0].placement
        if not asked.in_l1 and (asked.memory != "dram" or asked.sharded):
            raise Unknown(f"a {call.kind} into {asked} is not modelled")
        return (step(call, trace),)

    return traced


@_checked
def trace_reshape(call: Call, trace: Trace) -> Buffer:
    result = call.results[0]
    return reshape(trace, trace.operands[0], result.shape, result.placement)


@_checked
def trace_permute(call: Call, trace: Trace) -> Buffer:
    return permute(trace, trace.operands[0], Permute(call).permutation, call.results[0].placement)


@_checked
def trace_transpose(call: Call, trace: Trace) -> Buffer:
    a, b = Transpose(call).dim0, Transpose(call).dim1
    return transpose(trace, trace.operands[0], a, b, call.results[0].placement)


@_checked
def trace_concat(call: Call, trace: Trace) -> Buffer:
    return concat(trace, trace.operands, Concat(call).dim, call.results[0].placement)


@_checked
def trace_slice(call: Call, trace: Trace) -> Buffer:
    op = Slicing(call)
    return slice_tensor(trace, trace.operands[0], op.begins, op.ends, op.step, op.result.placement)


def trace_slice_dynamic(call: Call, trace: Trace) -> Sequence[Buffer]:
    op = SliceDynamic(call)
    if not op.reads_bounds_back:
        raise Illegal("a slice with bounds in tensors needs a row-major operand, or a stride")
    if op.begins.dtype != "u32" or op.ends.dtype != "u32":
        raise Unknown("the bounds of a slice are modelled only as u32")
    trace.exact = False  # other bounds may need less
    return trace_slice(op.delegate, trace)


@_checked
def trace_pad(call: Call, trace: Trace) -> Buffer:
    padding, multicore = Pad(call).sides, Pad(call).use_multicore
    return pad(trace, trace.operands[0], padding, call.results[0].placement, multicore=multicore)


@_checked
def trace_repeat(call: Call, trace: Trace) -> Buffer:
    return repeat(trace, trace.operands[0], Repeat(call).repeat_dims, call.results[0].placement)


@_checked
def trace_repeat_interleave(call: Call, trace: Trace) -> Buffer:
    count, axis = RepeatInterleave(call).repeats, RepeatInterleave(call).dim
    return repeat_interleave(trace, trace.operands[0], count, axis, call.results[0].placement)


@_checked
def trace_embedding(call: Call, trace: Trace) -> Buffer:
    indices, table = trace.operands
    return embedding(trace, indices, table, call.results[0])
