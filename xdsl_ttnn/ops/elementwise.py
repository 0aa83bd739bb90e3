"""Elementwise ops, with NumPy's broadcasting."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import F32, SCALAR, required, since, until
from xdsl_ttnn.ops.operands import operand
from xdsl_ttnn.ops.shapes import broadcast
from xdsl_ttnn.ops.spec import Spec


class Elementwise(Spec):
    def shapes(self) -> Sequence[Shape]:
        return [broadcast(*(each.shape for each in self.call.operands))]


class Unary(Elementwise):
    input = operand()


class Binary(Elementwise):
    lhs = operand()
    rhs = operand()

    def form(self) -> Tensor:
        return self.lhs.at(dram(self.lhs.tiled or self.rhs.tiled))


Unary.variants(
    """abs atan bitwise_not cbrt ceil cos erf erfc exp expm1 floor gelu isfinite log log1p
    logical_not neg reciprocal relu rsqrt sigmoid sign sin sqrt tan tanh"""
)
Unary.variants("acos asin hardsigmoid mish relu6 silu", since(2))
Unary.variants("asinh", since(3))
Binary.variants(
    """add atan2 bitwise_and bitwise_or bitwise_xor divide eq ge gt le logical_and logical_or
    logical_xor lt maximum minimum multiply ne remainder subtract"""
)
Binary.variants("logical_left_shift logical_right_shift", since(2))


class Pow(Binary, kind="pow"):
    generations = until(2)


class PowTensor(Binary, kind="pow_tensor"):
    generations, former_kind = since(2), "pow"


class Where(Elementwise, kind="where"):
    condition = operand()
    on_true = operand()
    on_false = operand()

    def form(self) -> Tensor:
        return self.on_true.at(dram(self.on_true.tiled))


class ClampTensor(Elementwise, kind="clamp_tensor"):
    input = operand()
    min = operand()
    max = operand()


class ClampScalar(Unary, kind="clamp_scalar"):
    min = required(SCALAR).formerly(F32, until=1)
    max = required(SCALAR).formerly(F32, until=1)


class PowScalar(Unary, kind="pow_scalar"):
    rhs = required(SCALAR)
    generations = since(2)


class LeakyRelu(Unary, kind="leaky_relu"):
    parameter = required(F32)
