"""Elementwise ops, with NumPy's broadcasting."""

from __future__ import annotations

from xdsl.dialects.builtin import FloatAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, prop_def

from xdsl_ttnn.dialects.ttnn.base import (
    SCALAR,
    PureOp,
    SameShapeOp,
    TTNNOp,
    broadcast,
    shape,
    variants,
)


class UnaryOp(SameShapeOp):
    """A function of each element."""


class BroadcastOp(PureOp):
    def verify_shapes(self) -> None:
        self.expect_result(broadcast(*map(shape, self.operands)))


class BinaryOp(BroadcastOp):
    lhs = operand_def(TensorType)
    rhs = operand_def(TensorType)


@irdl_op_definition
class WhereOp(BroadcastOp):
    name = "ttnn.where"

    condition = operand_def(TensorType)
    on_true = operand_def(TensorType)
    on_false = operand_def(TensorType)


@irdl_op_definition
class ClampTensorOp(BroadcastOp):
    name = "ttnn.clamp_tensor"

    input = operand_def(TensorType)
    min = operand_def(TensorType)
    max = operand_def(TensorType)


@irdl_op_definition
class ClampScalarOp(UnaryOp):
    name = "ttnn.clamp_scalar"

    min = prop_def(SCALAR)
    max = prop_def(SCALAR)


@irdl_op_definition
class PowScalarOp(UnaryOp):
    name = "ttnn.pow_scalar"

    rhs = prop_def(SCALAR)


@irdl_op_definition
class LeakyReluOp(UnaryOp):
    name = "ttnn.leaky_relu"

    parameter = prop_def(FloatAttr)


_UNARY = """abs acos asin asinh atan bitwise_not cbrt ceil cos erf erfc exp expm1 floor gelu
    hardsigmoid isfinite log log1p logical_not mish neg reciprocal relu relu6 rsqrt sigmoid sign
    silu sin sqrt tan tanh"""
_BINARY = """add atan2 bitwise_and bitwise_or bitwise_xor divide eq ge gt le logical_and
    logical_left_shift logical_or logical_right_shift logical_xor lt maximum minimum multiply ne
    pow pow_tensor remainder subtract"""


OPS: list[type[TTNNOp]] = [
    WhereOp,
    ClampTensorOp,
    ClampScalarOp,
    PowScalarOp,
    LeakyReluOp,
    *variants(UnaryOp, _UNARY),
    *variants(BinaryOp, _BINARY),
]
