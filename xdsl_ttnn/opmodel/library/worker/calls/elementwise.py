"""Unary, binary and ternary ops."""

from __future__ import annotations

from ..binding import ttnn
from ..request import Caller

_UNARY = (
    *("abs", "neg", "sign", "ceil", "floor", "logical_not", "reciprocal", "sqrt", "rsqrt"),
    *("exp", "log", "log1p", "erf", "sin", "cos", "tan", "tanh"),
    *("relu", "relu6", "gelu", "silu", "mish", "sigmoid", "hardsigmoid"),
)
_BINARY = (
    *("add", "subtract", "multiply", "divide", "pow", "minimum", "maximum"),
    *("eq", "ne", "lt", "le", "gt", "ge", "logical_and", "logical_or", "logical_xor"),
)


def _unary(name: str) -> Caller:
    return lambda r: getattr(ttnn, name)(r.input, **r.destination)


def _binary(name: str) -> Caller:
    return lambda r: getattr(ttnn, name)(r.input, r.tensors[1], dtype=r.dtype, **r.destination)


CALLS: dict[str, Caller] = {
    **{name: _unary(name) for name in _UNARY},
    **{name: _binary(name) for name in _BINARY},
    # The bounds have no bearing on memory.
    "clamp_scalar": lambda r: ttnn.clamp(r.input, 0, 1, **r.destination),
    "pow_scalar": lambda r: ttnn.pow(r.input, r.number("rhs"), **r.destination),
    "where": lambda r: ttnn.where(*r.tensors, **r.destination),
}
