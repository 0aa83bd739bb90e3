"""Elementwise ops, and the activations that other ops fuse."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.ops import Spec
from xdsl_ttnn.ops.training import GeluBackward
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, widened
from xdsl_ttnn.sim.ops.error_function import erf, erfc
from xdsl_ttnn.sim.rounding import Array, rounded

_WORD = 0xFFFFFFFF


def _power(base: Array, exponent: Array | float) -> Array:
    whole = base.dtype.kind != "f" and np.all(np.asarray(exponent) >= 0)
    return np.power(base if whole else base.astype(np.float64), exponent)


_UNARY: dict[str, Callable[[Array], Array]] = {
    "abs": np.abs,
    "acos": np.arccos,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "bitwise_not": np.invert,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cos": np.cos,
    "erf": erf,
    "erfc": erfc,
    "exp": np.exp,
    "expm1": np.expm1,
    "floor": np.floor,
    "gelu": lambda x: x * erfc(x / -math.sqrt(2)) / 2,
    "hardsigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "isfinite": np.isfinite,
    "log": np.log,
    "log1p": np.log1p,
    "logical_not": np.logical_not,
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "neg": np.negative,
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sign": np.sign,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
_BROADCASTING: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "atan2": np.arctan2,
    "bitwise_and": np.bitwise_and,
    "bitwise_or": np.bitwise_or,
    "bitwise_xor": np.bitwise_xor,
    "clamp_tensor": np.clip,
    "divide": np.divide,
    "eq": np.equal,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "logical_and": np.logical_and,
    "logical_left_shift": np.left_shift,
    "logical_or": np.logical_or,
    "logical_right_shift": lambda x, count: (x & _WORD) >> count,
    "logical_xor": np.logical_xor,
    "lt": np.less,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "ne": np.not_equal,
    "pow": _power,
    "pow_tensor": _power,
    "remainder": np.remainder,
    "subtract": np.subtract,
    "where": np.where,
}
# Fused activations that take parameters, or that exist only fused.
_FUSED: dict[str, Callable[..., Array]] = {
    "hardswish": lambda x: x * _UNARY["hardsigmoid"](x),
    "leaky_relu": lambda x, slope=0.01: np.where(x > 0, x, x * slope),
    "recip": _UNARY["reciprocal"],
    "square": np.square,
}


def activated(values: Array, activation: Record | str | None, dtype: str) -> Array:
    """Rounds first, so that the bits are those of the activation as an op of its own."""
    if not activation:
        return values
    if isinstance(activation, str):
        activation = Record(op_type=activation)
    name, values = activation["op_type"].removesuffix("_approx"), rounded(values, dtype)
    if name in _UNARY:  # their parameters only choose an approximation
        return _UNARY[name](values)
    if name not in _FUSED:
        raise Fault(f"cannot be simulated: its activation {name} is not implemented")
    return _FUSED[name](values, *activation.get("params", ()))


def _gelu_backward(op: Op[GeluBackward]) -> Array:
    gradient, x = (each.astype(np.float64) for each in op.inputs)
    if op.spec.approximate != "tanh":
        slope = erfc(x / -math.sqrt(2)) / 2 + x * np.exp(x * x / -2) / math.sqrt(2 * math.pi)
    else:
        scale, cubic = math.sqrt(2 / math.pi), 0.044715
        curve = np.tanh(scale * (x + cubic * x**3))
        slope = (1 + curve + x * (1 - curve * curve) * scale * (1 + 3 * cubic * x * x)) / 2
    return np.asarray(gradient * slope)


def _apply(function: Callable[..., Array], op: Op[Spec]) -> Array:
    return function(*map(widened, op.inputs))


KERNELS = {
    **{kind: Kernel(partial(_apply, f)) for kind, f in (_UNARY | _BROADCASTING).items()},
    "clamp_scalar": Kernel(lambda op: np.clip(widened(op.input), op.spec.min, op.spec.max)),
    "gelu_bw": Kernel(_gelu_backward),
    "leaky_relu": Kernel(lambda op: _FUSED["leaky_relu"](op.input, op.spec.parameter)),
    "pow_scalar": Kernel(lambda op: _power(widened(op.input), op.spec.rhs)),
}
