"""Explicit repeats that an elementwise op's own broadcast covers."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops.elementwise import Binary, Elementwise
from xdsl_ttnn.ops.shapes import broadcast
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import rewrite


def unrepeated(value: SSAValue, ir: Editor) -> SSAValue:
    """The tensor that a value is only a broadcast of, or else the value itself."""
    if op := ir.producer(value, "repeat", "repeat_interleave"):
        source = op.operands[0]
        sizes = zip(ir.shape(source), ir.shape(value), strict=True)
        if all(old in (1, new) for old, new in sizes) and ir.dtype(source) == ir.dtype(value):
            return unrepeated(source, ir)
    elif op := ir.producer(value, "add"):  # how tt-mlir once spelled a broadcast
        for source, zero in op.operands, reversed(op.operands):
            if ir.splat(zero) == 0 and ir.dtype(source) == ir.dtype(value):
                return unrepeated(source, ir)
    return value


@rewrite("implicit-broadcast", Binary, "where")
def repeated_operand(op: Operation, ir: Editor) -> SSAValue | None:
    """Drops one operand's repeat, if the other operands still give the result its shape."""
    for index, value in enumerate(op.operands):
        operands = list(op.operands)
        operands[index] = unrepeated(value, ir)
        covered = broadcast(*map(ir.shape, operands)) == ir.shape(op.results[0])
        if operands[index] is value or not covered:
            continue
        if found := ir.if_cheaper(op, ir.remake(op, *operands), or_equal=True):
            return found
    return None


@rewrite("repeat-last", Elementwise, "typecast")
def op_of_repeats(op: Operation, ir: Editor) -> SSAValue | None:
    """Computes each element once and repeats the result, where every operand is a broadcast."""
    operands, shape = [unrepeated(value, ir) for value in op.operands], ir.shape(op.results[0])
    if operands == list(op.operands):
        return None
    small = broadcast(*map(ir.shape, operands))
    if small == shape or len(small) != len(shape):
        return None
    counts = [new // old for old, new in zip(small, shape, strict=True)]
    return ir.if_cheaper(op, ir.op("repeat", ir.remake(op, *operands), repeat_dims=counts))
