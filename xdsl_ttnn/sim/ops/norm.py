"""Normalizations and softmax."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops.norm import BatchNorm, GroupNorm, RowNorm, Softmax
from xdsl_ttnn.sim.kernel import Kernel, Op, floats
from xdsl_ttnn.sim.rounding import Array


def _scaled_rows(op: Op[RowNorm], rows: Array) -> Array:
    weight, bias = op.operand("weight"), op.operand("bias")
    square = np.mean(np.square(rows), axis=-1, keepdims=True)
    result: Array = rows / np.sqrt(square + op.spec.epsilon)
    if weight is not None:
        result = result * weight.reshape(-1)[: rows.shape[-1]]
    return result if bias is None else result + bias.reshape(-1)[: rows.shape[-1]]


def _layer_norm(op: Op[RowNorm]) -> Array:
    rows = floats(op.input)
    return _scaled_rows(op, rows - rows.mean(axis=-1, keepdims=True))


def _group_norm(op: Op[GroupNorm]) -> Array:
    images, _, pixels, _ = op.input.shape
    groups = op.input.astype(np.float64).reshape(images, pixels, op.spec.num_groups, -1)
    groups -= groups.mean(axis=(1, 3), keepdims=True)
    groups /= np.sqrt(np.mean(np.square(groups), axis=(1, 3), keepdims=True) + op.spec.epsilon)
    result, weight, bias = groups.reshape(op.shape), op.operand("weight"), op.operand("bias")
    if weight is not None:
        result *= weight.reshape(-1)
    return result if bias is None else result + bias.reshape(-1)


def _batch_norm(op: Op[BatchNorm]) -> Array:
    per_channel = (-1, *(1,) * (op.input.ndim - 2))
    neutral = {"running_mean": 0.0, "running_var": 1.0, "weight": 1.0, "bias": 0.0}
    mean, variance, weight, bias = (
        absent if (values := op.operand(name)) is None else floats(values).reshape(per_channel)
        for name, absent in neutral.items()
    )
    deviation = np.sqrt(variance + op.spec.epsilon)
    return np.asarray((op.input - mean) / deviation * weight + bias)


def _softmax(op: Op[Softmax]) -> Array:
    dim, values = op.spec.dimension, floats(op.input)
    powers = np.exp(values - values.max(axis=dim, keepdims=True))
    return np.asarray(powers / powers.sum(axis=dim, keepdims=True))


KERNELS = {
    "rms_norm": Kernel(lambda op: _scaled_rows(op, floats(op.input))),
    "layer_norm": Kernel(_layer_norm),
    "group_norm": Kernel(_group_norm),
    "batch_norm_inference": Kernel(_batch_norm),
    "softmax": Kernel(_softmax),
}
