"""Convolutions, and the ops that prepare their weights.

A prepared weight is a matrix with a column for each output channel, whose rows run over the
window and then over a group's input channels. It lies in the corner of the declared shape. The
library's own order differs, and changes with the placement.
"""

from __future__ import annotations

import math

import numpy as np

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, config, floats, padded_to
from xdsl_ttnn.sim.ops.elementwise import activated
from xdsl_ttnn.sim.ops.window import images, spans, taps
from xdsl_ttnn.sim.rounding import Array, rounded


def fan_in(attrs: Record) -> int:
    return int(math.prod(attrs["kernel_size"]) * attrs["in_channels"] // attrs["groups"])


def _matrix(op: Op, weight: Array) -> Array:
    """From a raw weight, OIHW or for a transposed convolution IOHW, or from a prepared one."""
    attrs, transposed = op.attrs, "transpose" in op.call.kind
    inputs, outputs, groups = attrs["in_channels"], attrs["out_channels"], attrs["groups"]
    channels = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    if weight.shape != (*channels, *attrs["kernel_size"]):
        return _corner(weight, fan_in(attrs), outputs)
    if not transposed:
        return weight.transpose(2, 3, 1, 0).reshape(-1, outputs)
    if not attrs.get("mirror_kernel", True):
        weight = weight[:, :, ::-1, ::-1]
    grouped = weight.reshape(groups, -1, *weight.shape[1:])
    return grouped.transpose(3, 4, 1, 0, 2).reshape(-1, outputs)


def _corner(values: Array, rows: int, columns: int) -> Array:
    matrix = values.reshape(-1, values.shape[-1])
    if len(matrix) < rows or matrix.shape[1] < columns:
        raise Fault(f"has a weight or bias of shape {values.shape}, too small for the convolution")
    return matrix[:rows, :columns]


def _in_corner(op: Op, matrix: Array) -> Array:
    rows, columns = math.prod(op.shape[:-1]), op.shape[-1]
    if rows < len(matrix) or columns < matrix.shape[1]:
        raise Fault(f"declares a result of shape {op.shape}, too small for its operand")
    return padded_to(matrix, (rows, columns))


def _as_stored(op: Op, values: Array) -> Array:
    dtype = config(op, "conv2d_config").get("weights_dtype", "f32")
    return rounded(floats(values), dtype)


def _tap_weights(op: Op) -> Array:
    """Window element x group x input channel x output channel."""
    matrix, groups = _as_stored(op, _matrix(op, op.inputs[1])), op.attrs["groups"]
    shape = math.prod(op.attrs["kernel_size"]), op.attrs["in_channels"] // groups, groups, -1
    return matrix.reshape(shape).swapaxes(1, 2)


def _mixed(pixels: Array, weights: Array) -> Array:
    groups, channels, _ = weights.shape
    products = pixels.reshape(-1, groups, channels).swapaxes(0, 1) @ weights
    return np.asarray(products.swapaxes(0, 1).reshape(*pixels.shape[:3], -1))


def _padding(attrs: Record) -> list[tuple[int, int]]:
    """From top, bottom, left and right, or from one entry for both sides."""
    given = attrs["padding"]
    return [(size, size) for size in given] if len(given) == 2 else [given[:2], given[2:]]


def _finished(op: Op, result: Array) -> Array:
    if len(op.inputs) > 2:
        result = result + _as_stored(op, _corner(op.inputs[2].reshape(1, -1), 1, op.shape[-1]))
    activation = config(op, "conv2d_config").get("activation")
    return activated(result, activation, op.dtype)


def _convolve(op: Op) -> Array:
    padded = np.pad(images(op), [(0, 0), *_padding(op.attrs), (0, 0)])
    axes = zip(padded.shape[1:3], spans(op.attrs), op.attrs["stride"], strict=True)
    counts = [(size - span) // stride + 1 for size, span, stride in axes]
    result = np.zeros((len(padded), *counts, op.shape[-1]), np.float32)
    for pixels, weights in zip(taps(padded, op.attrs, counts), _tap_weights(op), strict=True):
        result += _mixed(pixels, weights)
    return _finished(op, result)


def _convolve_transposed(op: Op) -> Array:
    pixels, attrs = images(op), op.attrs
    counts = pixels.shape[1:3]
    axes = zip(counts, attrs["stride"], spans(attrs), attrs["output_padding"], strict=True)
    height, width = ((count - 1) * stride + span + extra for count, stride, span, extra in axes)
    result = np.zeros((len(pixels), height, width, op.shape[-1]), np.float32)
    for reached, weights in zip(taps(result, attrs, counts), _tap_weights(op), strict=True):
        reached += _mixed(pixels, weights)
    (top, bottom), (left, right) = _padding(attrs)
    return _finished(op, result[:, top : height - bottom, left : width - right])


_PREPARE_WEIGHTS = Kernel(lambda op: _in_corner(op, _matrix(op, op.input)), copies=True)
_PREPARE_BIAS = Kernel(lambda op: _in_corner(op, op.input.reshape(1, -1)), copies=True)

KERNELS = {
    "conv2d": Kernel(_convolve),
    "conv_transpose2d": Kernel(_convolve_transposed),
    "prepare_conv2d_weights": _PREPARE_WEIGHTS,
    "prepare_conv_transpose2d_weights": _PREPARE_WEIGHTS,
    "prepare_conv2d_bias": _PREPARE_BIAS,
    "prepare_conv_transpose2d_bias": _PREPARE_BIAS,
}
