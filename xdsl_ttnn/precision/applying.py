"""Writes new calls into a logical function, with the casts of their weights in const-eval."""

from __future__ import annotations

from xdsl.ir import SSAValue
from xdsl.rewriter import Rewriter

from xdsl_ttnn.dialects.provenance import note_position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import DRAM, HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.arithmetic import CONVOLUTIONS
from xdsl_ttnn.precision.retyping import Node, Retyped, Retyper
from xdsl_ttnn.rewrite.logical import LogicalFunction


def apply(retyper: Retyper, retyped: Retyped) -> None:
    function, context = retyper.function, retyper.context
    for op, call in retyped.calls.items():
        node = retyper.node_of[op]
        context.originals.pop(op, None)
        context.pages.pop(op, None)
        context.set_attrs(op, call.attrs)
        if call.kind in CONVOLUTIONS:
            context.prepares_weights = True
        elif node.layer and node.layer.weight and call.operands[1] != node.call.operands[1]:
            op.operands[1] = _cast(node.layer.weight, call.operands[1].dtype, node, function)
        for value, tensor in zip(node.results, call.results, strict=True):
            if value in retyped.dtypes:
                Rewriter.replace_value_with_new_type(value, context.writer.type(tensor))
        context.writer.repeat_type(op, context.call(op))


def _cast(weight: SSAValue, dtype: str, node: Node, function: LogicalFunction) -> SSAValue:
    """The host makes bfp4, as in tt-mlir, which finds it more accurate than the chip's packer."""
    context, constants = function.context, function.constants
    shape, source, _ = context.tensor(weight)
    if source == dtype:
        return weight
    placement = HOST._replace(tiled=True) if dtype == "bfp_bf4" else DRAM
    tensors = (Tensor(shape, source, placement),), (Tensor(shape, dtype, placement),)
    call = Call("typecast", EMPTY, *tensors)
    op = context.create(call, [weight], constants.block)
    note_position(op, node.op)
    context.originals[op] = call
    return constants.add(op).results[0]
