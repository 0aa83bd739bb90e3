"""Elementwise ops and reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from xdsl_ttnn.frontends.lowering.builder import BOOLEAN, FLOATS, Lowering
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import broadcast

COMPARISONS = ("eq", "ne", "gt", "ge", "lt", "le")
_WIDTH_ORDER = ("u8", "u16", "u32", "si32", "bf16", "f32")
_TAKE_INTEGERS = frozenset(
    {*COMPARISONS, "add", "subtract", "multiply", "maximum", "minimum", "remainder", "abs", "neg"}
)


def common_type(*operands: Handle) -> str:
    return max((each.dtype for each in operands), key=_WIDTH_ORDER.index)


def as_float(b: Lowering, x: Handle) -> Handle:
    """Integers become f32, which holds them exactly up to 2^24."""
    return x if x.dtype in FLOATS else b.cast(x, "f32")


def elementwise(b: Lowering, kind: str, *operands: Handle | float, **attrs: Any) -> Handle:
    """The result has the type in which the op works. A number takes the tensors' type."""
    tensors = [each for each in operands if isinstance(each, Handle)]
    dtype = common_type(*tensors)
    takes_integers = kind in _TAKE_INTEGERS or kind.startswith(("bitwise_", "logical_"))
    if dtype not in FLOATS and not takes_integers:
        dtype = "f32"
    elif dtype in ("u8", "u16"):
        dtype = "si32"
    rank = max(len(each.shape) for each in tensors)
    values = (
        b.cast(each, dtype) if isinstance(each, Handle) else b.filled((1,) * rank, each, dtype)
        for each in operands
    )
    return b.op(kind, *values, **attrs)


def truth(b: Lowering, x: Handle) -> Handle:
    """One where a value is not zero."""
    return b.cast(elementwise(b, "ne", x, 0), BOOLEAN)


def where(b: Lowering, condition: Handle, on_true: Handle, on_false: Handle) -> Handle:
    dtype = common_type(on_true, on_false)
    working = dtype if dtype in FLOATS else "si32"
    rank = len(broadcast(condition.shape, on_true.shape, on_false.shape))
    operands = (b.with_rank(b.cast(x, working), rank) for x in (condition, on_true, on_false))
    return b.cast(b.op("where", *operands), dtype)


def clamp(
    b: Lowering, x: Handle, low: Handle | float | None, high: Handle | float | None
) -> Handle:
    if isinstance(low, int | float) and isinstance(high, int | float) and x.dtype in FLOATS:
        return b.op("clamp_scalar", x, min=float(low), max=float(high))
    x = x if low is None else elementwise(b, "maximum", x, low)
    return x if high is None else elementwise(b, "minimum", x, high)


def power(b: Lowering, x: Handle, exponent: float) -> Handle:
    """The library raises only to powers that are not negative."""
    if exponent in (0.5, -0.5):
        return elementwise(b, "sqrt" if exponent > 0 else "rsqrt", x)
    if exponent < 0:
        return b.op("reciprocal", power(b, x, -exponent))
    return as_float(b, x) if exponent == 1 else elementwise(b, "pow_scalar", x, rhs=float(exponent))


def truncated(b: Lowering, x: Handle) -> Handle:
    """Rounds towards zero."""
    return where(b, elementwise(b, "lt", x, 0), b.op("ceil", x), b.op("floor", x))


def reduce(b: Lowering, kind: str, x: Handle, dims: Sequence[int] | None, keep: bool) -> Handle:
    """`sum`, `mean`, `max`, `min` or `prod`. No dimensions at all means every one."""
    if not x.shape:
        return x
    gone = sorted({dim % len(x.shape) for dim in dims or range(len(x.shape))})
    x = as_float(b, x)
    if kind != "prod":
        return b.op(kind, x, dim_arg=gone, keep_dim=keep)
    x = b.cast(x, "bf16")  # the library's only type for it
    for dim in reversed(gone):
        x = b.op("prod", x, dim_arg=dim, keep_dim=keep)
    return x


def argmax(b: Lowering, x: Handle, dim: int | None, keep: bool) -> Handle:
    """The library searches the rows of a row-major tensor, so the dimension goes last."""
    rank = len(x.shape)
    gone = range(rank) if dim is None else [dim % rank]
    shape = [1 if i in gone else size for i, size in enumerate(x.shape) if keep or i not in gone]
    x = b.permute(x, [*(i for i in range(rank) if i not in gone), *gone])
    x = b.reshape(x, (math.prod(shape), math.prod(x.shape) // math.prod(shape)))
    return b.reshape(b.tiled(b.op("argmax", b.rows(x), dim=1, keep_dim=False)), shape)
