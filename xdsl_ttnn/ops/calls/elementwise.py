"""Elementwise ops."""

from __future__ import annotations

from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer, plain
from xdsl_ttnn.ops.elementwise import Binary, ClampScalar, Unary

_UNTYPED = "atan2 bitwise_and bitwise_or bitwise_xor logical_left_shift where"  # take no data type


def _typed(name: str) -> Writer:
    return lambda s: invoke(f"ttnn.{name}", *s.operands, dtype=s.dtype, **s.destination)


def _clamp_scalar(s: Site[ClampScalar]) -> Expression:
    """The library wants both bounds of one kind."""
    bounds = [s.op.min, s.op.max]
    if "f" in s.result.dtype or any(isinstance(bound, float) for bound in bounds):
        bounds = [float(bound) for bound in bounds]
    return invoke("ttnn.clamp", s.input, *bounds, **s.destination)


# The library has each function under the op's own name, but for those that follow.
WRITERS: dict[str, Writer] = {
    **{name: _typed(name) for name in kinds_of(Binary)},
    **{name: plain(name) for name in (*kinds_of(Unary), *_UNTYPED.split())},
    "clamp_scalar": _clamp_scalar,
    "clamp_tensor": plain("clamp"),
    "gelu_bw": plain("experimental.gelu_bw", approximate="approximate"),
    "leaky_relu": plain("leaky_relu", "parameter"),
    "pow_scalar": plain("pow", "rhs"),
    "pow_tensor": _typed("pow"),
}
