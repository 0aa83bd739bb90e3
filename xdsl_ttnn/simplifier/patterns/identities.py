"""Ops that change nothing, and arithmetic that has a shorter spelling."""

from __future__ import annotations

import math

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops.movement import Slicing
from xdsl_ttnn.ops.reduction import Reduction
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import rewrite

# The number that leaves the other operand as it is, and the sides that it may stand on.
_NEUTRAL = {
    "add": (0, (0, 1)),
    "subtract": (0, (1,)),
    "multiply": (1, (0, 1)),
    "divide": (1, (1,)),
    "maximum": (-math.inf, (0, 1)),
    "minimum": (math.inf, (0, 1)),
}


def _is_same(op: Operation, value: SSAValue, ir: Editor) -> bool:
    return ir.tensor(value) == ir.tensor(op.results[0])


@rewrite("identity", "reshape", "repeat", "repeat_interleave", "concat", "typecast")
def same_tensor(op: Operation, ir: Editor) -> SSAValue | None:
    return op.operands[0] if _is_same(op, op.operands[0], ir) else None


@rewrite("identity", "pad")
def no_padding(op: Operation, ir: Editor) -> SSAValue | None:
    unpadded = not any(ir.attrs(op)["padding"])
    return op.operands[0] if unpadded and _is_same(op, op.operands[0], ir) else None


@rewrite("identity", Slicing)
def whole_slice(op: Operation, ir: Editor) -> SSAValue | None:
    forwards = min(ir.attrs(op)["step"], default=1) > 0
    return op.operands[0] if forwards and _is_same(op, op.operands[0], ir) else None


@rewrite("identity", *_NEUTRAL)
def neutral_operand(op: Operation, ir: Editor) -> SSAValue | None:
    """`x + 0` and `x * 1`, unless the other operand broadcasts `x`."""
    neutral, sides = _NEUTRAL[ir.kind(op)]
    for side in sides:
        x = op.operands[1 - side]
        if ir.splat(op.operands[side]) == neutral and _is_same(op, x, ir):
            return x
    return None


@rewrite("identity", "pow_scalar")
def first_power(op: Operation, ir: Editor) -> SSAValue | None:
    x = op.operands[0]
    return x if ir.attrs(op)["rhs"] == 1 and _is_same(op, x, ir) else None


@rewrite("identity", "neg")
def double_negation(op: Operation, ir: Editor) -> SSAValue | None:
    inner = ir.producer(op.operands[0], "neg")
    return inner.operands[0] if inner and _is_same(op, inner.operands[0], ir) else None


@rewrite("identity", "relu", "relu6", "abs", "floor", "ceil", "sign")
def applied_twice(op: Operation, ir: Editor) -> SSAValue | None:
    x = op.operands[0]
    return x if ir.producer(x, ir.kind(op)) and _is_same(op, x, ir) else None


@rewrite("identity", Reduction)
def reduction_of_one(op: Operation, ir: Editor) -> SSAValue | None:
    x, result = op.operands[0], ir.tensor(op.results[0])
    if math.prod(ir.shape(x)) != math.prod(result.shape) or ir.dtype(x) != result.dtype:
        return None
    return ir.reshape(x, result.shape)


@rewrite("subtract", "add")
def added_negation(op: Operation, ir: Editor) -> SSAValue | None:
    """`a + (-b)` is `a - b`."""
    dtype = ir.dtype(op.results[0])
    for a, b in op.operands, reversed(op.operands):
        negation = ir.sole_producer(b, "neg")
        if negation and not ir.is_constant(b) and ir.dtype(negation.operands[0]) == ir.dtype(a):
            return ir.op("subtract", a, negation.operands[0], dtype=dtype)
    return None


@rewrite("relu", "maximum")
def maximum_with_zero(op: Operation, ir: Editor) -> SSAValue | None:
    for x, zero in op.operands, reversed(op.operands):
        if ir.splat(zero) == 0 and _is_same(op, x, ir):
            return ir.op("relu", x)
    return None


@rewrite("relu", "clamp_scalar")
def clamp_from_zero(op: Operation, ir: Editor) -> SSAValue | None:
    attrs, x = ir.attrs(op), op.operands[0]
    kind = {(0, math.inf): "relu", (0, 6): "relu6"}.get((attrs["min"], attrs["max"]))
    return ir.op(kind, x) if kind and ir.has(kind) and _is_same(op, x, ir) else None
