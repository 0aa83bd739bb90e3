"""Normalizations and softmax."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.sim.kernel import Kernel, Op, floats
from xdsl_ttnn.sim.rounding import Array

# tt-mlir's defaults
_ROW_EPSILON = 1e-12
_BATCH_EPSILON = 1e-5


def _scaled_rows(op: Op, rows: Array) -> Array:
    _, weight, bias = op.optional(3)
    square = np.mean(np.square(rows), axis=-1, keepdims=True)
    result: Array = rows / np.sqrt(square + op.attrs.get("epsilon", _ROW_EPSILON))
    if weight is not None:
        result = result * weight.reshape(-1)[: rows.shape[-1]]
    return result if bias is None else result + bias.reshape(-1)[: rows.shape[-1]]


def _layer_norm(op: Op) -> Array:
    rows = floats(op.input)
    return _scaled_rows(op, rows - rows.mean(axis=-1, keepdims=True))


def _batch_norm(op: Op) -> Array:
    per_channel = (-1, *(1,) * (op.input.ndim - 2))
    mean, variance, weight, bias = (
        default if values is None else floats(values).reshape(per_channel)
        for values, default in zip(op.optional(5)[1:], (0.0, 1.0, 1.0, 0.0), strict=True)
    )
    deviation = np.sqrt(variance + op.attrs.get("epsilon", _BATCH_EPSILON))
    return np.asarray((op.input - mean) / deviation * weight + bias)


def _softmax(op: Op) -> Array:
    dim, values = op.attrs["dimension"], floats(op.input)
    powers = np.exp(values - values.max(axis=dim, keepdims=True))
    return np.asarray(powers / powers.sum(axis=dim, keepdims=True))


KERNELS = {
    "rms_norm": Kernel(lambda op: _scaled_rows(op, floats(op.input))),
    "layer_norm": Kernel(_layer_norm),
    "batch_norm_inference": Kernel(_batch_norm),
    "softmax": Kernel(_softmax),
}
