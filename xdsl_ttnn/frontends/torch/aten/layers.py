"""ATen's products, norms and attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import arithmetic, norms, products
from xdsl_ttnn.frontends.lowering.arithmetic import elementwise
from xdsl_ttnn.frontends.lowering.builder import Unsupported, supported
from xdsl_ttnn.frontends.torch.node import Node, example_of, lowers
from xdsl_ttnn.ops.program import Handle

TRAINING = "is in training mode: call the model's eval() first"


@lowers("matmul mm bmm mv dot")
def _matmul(op: Node, x: Handle, y: Handle) -> Handle:
    return products.matmul(op.b, x, y)


@lowers("linear")
def _linear(op: Node, x: Handle, weight: Handle, bias: Handle | None = None) -> Handle:
    return products.matmul(op.b, x, products.swapped(op.b, weight), bias)


@lowers("addmm")
def _add_product(
    op: Node, bias: Handle, x: Handle, y: Handle, beta: float = 1, alpha: float = 1
) -> Handle:
    x = x if alpha == 1 else elementwise(op.b, "multiply", x, alpha)
    bias = bias if beta == 1 else elementwise(op.b, "multiply", bias, beta)
    return products.matmul(op.b, x, y, bias if beta else None)


@lowers("scaled_dot_product_attention", takes_known=True)
def _attention(
    op: Node,
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Handle:
    supported(not dropout_p, TRAINING)
    mask = attn_mask
    if (
        mask is not None
        and example_of([*op.node.args, op.node.kwargs.get("attn_mask")][3]).dtype == torch.bool
    ):
        mask, is_causal = _additive(op, mask, (query.shape[-2], key.shape[-2]))
    operands = (op.tensor(each) for each in (query, key, value))
    return products.attention(op.b, *operands, mask=op.tensor(mask), causal=is_causal, scale=scale)  # type: ignore[misc]


def _additive(op: Node, visible: Any, size: tuple[int, int]) -> tuple[Any, bool]:
    """A mask to add to the scores, if one is needed, and whether attention is causal."""
    if not isinstance(visible, Handle):
        if visible.all():
            return None, False
        if (visible == torch.ones(size, dtype=torch.bool).tril()).all():
            return None, True
    hidden = op.b.on_chip(-math.inf, op.floats)
    return arithmetic.where(op.b, op.tensor(visible), op.b.on_chip(0, op.floats), hidden), False


@lowers("softmax.int _softmax")
def _softmax(op: Node, x: Handle, dim: int, *_: Any, **__: Any) -> Handle:
    return norms.softmax(op.b, x, dim)


@lowers("log_softmax.int _log_softmax")
def _log_softmax(op: Node, x: Handle, dim: int, *_: Any, **__: Any) -> Handle:
    return norms.log_softmax(op.b, x, dim)


@lowers("layer_norm")
def _layer_norm(
    op: Node,
    x: Handle,
    shape: Sequence[int],
    weight: Handle | None = None,
    bias: Handle | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Handle:
    return norms.row_norm(op.b, "layer_norm", x, len(shape), (weight, bias), eps)


@lowers("rms_norm")
def _rms_norm(
    op: Node,
    x: Handle,
    shape: Sequence[int],
    weight: Handle | None = None,
    eps: float | None = None,
) -> Handle:
    epsilon = torch.finfo(op.example.dtype).eps if eps is None else eps
    return norms.row_norm(op.b, "rms_norm", x, len(shape), (weight, None), epsilon)


@lowers("group_norm")
def _group_norm(
    op: Node,
    x: Handle,
    groups: int,
    weight: Handle | None = None,
    bias: Handle | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Handle:
    return norms.group_norm(op.b, x, groups, (weight, bias), eps)


@lowers("_native_batch_norm_legit_no_training")
def _inference_batch_norm(op: Node, x: Handle, *rest: Any) -> list[Handle]:
    weight, bias, mean, variance, _, eps = rest
    return [norms.batch_norm(op.b, x, 1, (mean, variance), (weight, bias), eps)]


@lowers("_native_batch_norm_legit_functional native_dropout")
def _training(op: Node, *_: Any) -> None:
    raise Unsupported(TRAINING)


@lowers("instance_norm")
def _instance_norm(op: Node, x: Handle, *rest: Any) -> Handle:
    weight, bias, mean, variance, own_statistics, _, eps, _ = rest
    if own_statistics:
        return norms.group_norm(op.b, x, x.shape[1], (weight, bias), eps)
    return norms.batch_norm(op.b, x, 1, (mean, variance), (weight, bias), eps)
