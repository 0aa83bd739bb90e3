"""Elementwise ATen ops, with torch's promotion of types."""

from __future__ import annotations

import math
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import arithmetic
from xdsl_ttnn.frontends.lowering.arithmetic import elementwise
from xdsl_ttnn.frontends.torch.node import Node, example_of, lowers
from xdsl_ttnn.ops.program import Handle

_RENAMED = {"mul": "multiply", "sub": "subtract"}
_ON_BOOLEANS = {
    "add": "maximum",
    **{f"bitwise_{name}": f"logical_{name}" for name in ("and", "or", "xor", "not")},
}


def _promoted(op: Node, *operands: Any) -> list[Handle]:
    """The op's first operands in the type that torch computes it in."""
    examples = [example_of(each) for each in op.node.args[: len(operands)]]
    dtype = torch.result_type(examples[0], examples[-1])
    working = op.chip_type(op.example.dtype if op.example.is_floating_point() else dtype)
    return [op.b.on_chip(each, working) for each in operands]


def _kind(op: Node) -> str:
    if op.example.dtype == torch.bool and op.kind in _ON_BOOLEANS:
        return _ON_BOOLEANS[op.kind]
    return _RENAMED.get(op.kind, op.kind)


@lowers(
    """abs acos asin asinh atan ceil cos erf erfc exp expm1 floor log log1p neg reciprocal relu
    relu6 rsqrt sigmoid sign silu sin sqrt tan tanh mish hardsigmoid logical_not bitwise_not
    mul atan2 maximum minimum remainder eq ne gt ge lt le logical_and logical_or logical_xor
    bitwise_and bitwise_or bitwise_xor""",
    takes_known=True,
)
def _namesake(op: Node, *operands: Any) -> Handle:
    return elementwise(op.b, _kind(op), *_promoted(op, *operands))


@lowers("add sub", takes_known=True)
def _add(op: Node, x: Any, y: Any, alpha: float = 1) -> Handle:
    x, y = _promoted(op, x, y)
    return elementwise(
        op.b, _kind(op), x, y if alpha == 1 else elementwise(op.b, "multiply", y, alpha)
    )


@lowers("div", takes_known=True)
def _divide(op: Node, x: Any, y: Any, rounding_mode: str | None = None) -> Handle:
    x, y = _promoted(op, x, y)
    if rounding_mode is None:
        return elementwise(op.b, "divide", x, y)
    quotient = elementwise(op.b, "divide", op.b.cast(x, "f32"), op.b.cast(y, "f32"))
    whole = rounding_mode == "floor"
    return op.b.op("floor", quotient) if whole else arithmetic.truncated(op.b, quotient)


@lowers("pow", takes_known=True)
def _power(op: Node, base: Any, exponent: Any) -> Handle:
    if isinstance(exponent, int | float):
        return arithmetic.power(op.b, base, exponent)
    return elementwise(op.b, "pow_tensor", *_promoted(op, base, exponent))


@lowers("where.self", takes_known=True)
def _where(op: Node, condition: Any, x: Any, y: Any) -> Handle:
    dtype = op.chip_type(op.example.dtype)
    return arithmetic.where(op.b, *(op.b.on_chip(each, dtype) for each in (condition, x, y)))


@lowers("clamp")
def _clamp(op: Node, x: Handle, min: Any = None, max: Any = None) -> Handle:
    return arithmetic.clamp(op.b, op.b.cast(x, op.chip_type(op.example.dtype)), min, max)


@lowers("hardtanh")
def _hardtanh(op: Node, x: Handle, min_val: float = -1, max_val: float = 1) -> Handle:
    is_relu6 = (min_val, max_val) == (0, 6)
    return op.b.op("relu6", x) if is_relu6 else arithmetic.clamp(op.b, x, min_val, max_val)


@lowers("gelu")
def _gelu(op: Node, x: Handle, approximate: str = "none") -> Handle:
    """TTNN has only the exact form. The tanh form is within 0.0005 of it."""
    return op.b.op("gelu", x)


@lowers("hardswish")
def _hardswish(op: Node, x: Handle) -> Handle:
    return op.b.op("multiply", x, op.b.op("hardsigmoid", x))


@lowers("leaky_relu")
def _leaky_relu(op: Node, x: Handle, negative_slope: float = 0.01) -> Handle:
    return op.b.op("leaky_relu", x, parameter=float(negative_slope))


@lowers("log2 log10")
def _logarithm(op: Node, x: Handle) -> Handle:
    factor = 1 / math.log(int(op.kind.removeprefix("log")))
    return elementwise(op.b, "multiply", elementwise(op.b, "log", x), factor)


@lowers("trunc")
def _truncate(op: Node, x: Handle) -> Handle:
    return arithmetic.truncated(op.b, arithmetic.as_float(op.b, x))


@lowers("isinf")
def _is_infinite(op: Node, x: Handle) -> Handle:
    return elementwise(op.b, "eq", op.b.op("abs", arithmetic.as_float(op.b, x)), math.inf)


@lowers("isnan")
def _is_no_number(op: Node, x: Handle) -> Handle:
    numbers = elementwise(op.b, "isfinite", x), _is_infinite(op, x)
    return op.b.op("logical_not", elementwise(op.b, "logical_or", *numbers))
