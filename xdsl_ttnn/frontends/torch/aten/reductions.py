"""ATen ops that reduce or search along dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import arithmetic
from xdsl_ttnn.frontends.lowering.arithmetic import elementwise
from xdsl_ttnn.frontends.torch.node import Node, example_of, lowers
from xdsl_ttnn.ops.program import Handle

Dims = Sequence[int] | int | None
_KINDS = {"amax": "max", "amin": "min", "any": "max", "all": "min"}


@lowers("sum mean prod amax amin any all max.default min.default")
def _reduce(
    op: Node, x: Handle, dim: Dims = None, keepdim: bool = False, dtype: Any = None
) -> Handle:
    source = example_of(op.node.args[0]).dtype
    if op.kind in ("any", "all") and source != torch.bool:
        x = arithmetic.truth(op.b, x)
    elif op.kind == "sum" and source == torch.bool:
        x = op.b.cast(x, "f32")  # bf16 cannot count beyond 256
    dims = [dim] if isinstance(dim, int) else dim
    return arithmetic.reduce(op.b, _KINDS.get(op.kind, op.kind), x, dims, keepdim)


@lowers("argmax argmin")
def _search(op: Node, x: Handle, dim: int | None = None, keepdim: bool = False) -> Handle:
    return arithmetic.argmax(op.b, op.b.op("neg", x) if "min" in op.kind else x, dim, keepdim)


@lowers("max.dim min.dim")
def _extreme(op: Node, x: Handle, dim: int, keepdim: bool = False) -> list[Handle | None]:
    values = _reduce(op, x, dim, keepdim) if op.is_used(0) else None
    return [values, _search(op, x, dim, keepdim) if op.is_used(1) else None]


@lowers("var_mean.correction")
def _variance_and_mean(
    op: Node,
    x: Handle,
    dim: Sequence[int] | None = None,
    correction: Any = None,
    keepdim: bool = False,
) -> list[Handle]:
    b, mean = op.b, arithmetic.reduce(op.b, "mean", x, dim, True)
    centred, count = b.op("subtract", x, mean), math.prod(x.shape) // math.prod(mean.shape)
    variance = arithmetic.reduce(b, "mean", b.op("multiply", centred, centred), dim, True)
    if (free := count - (1 if correction is None else correction)) != count:
        variance = elementwise(b, "multiply", variance, count / free if free > 0 else math.inf)
    return [variance, mean]


@lowers("var.correction")
def _variance(op: Node, x: Handle, *args: Any, **kwargs: Any) -> Handle:
    return _variance_and_mean(op, x, *args, **kwargs)[0]


@lowers("cumsum")
def _running_sum(op: Node, x: Handle, dim: int, dtype: Any = None) -> Handle:
    return op.b.op("cumsum", op.b.cast(x, op.chip_type(op.example.dtype)), dim=dim % len(x.shape))


@lowers("topk")
def _top(
    op: Node, x: Handle, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Sequence[Handle]:
    """The library ranks only bf16."""
    attrs = {"k": k, "dim": dim, "largest": largest, "sorted": sorted}
    return op.b.multi_op("topk", op.b.cast(x, "bf16"), **attrs)  # type: ignore[arg-type]
