"""Convolutions, and the ops that prepare their weights.

A prepared weight is a matrix with a column for each output channel, whose rows run over the
window and then over a group's input channels. It lies in the corner of the declared shape. The
library's own order differs, and changes with the placement.
"""

from __future__ import annotations

import math

import numpy as np

from xdsl_ttnn.ops.convolution import Conv1d, Convolution, Convolving, PrepareTransposedWeights
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, config, floats, padded_to
from xdsl_ttnn.sim.ops.elementwise import activated
from xdsl_ttnn.sim.ops.window import images, taps
from xdsl_ttnn.sim.rounding import Array, rounded

_CACHED_SUMS = 1 << 18  # a batch goes in pieces of this size, as each tap passes over all sums


def _matrix(spec: Convolving, weight: Array) -> Array:
    """From a raw weight, OIHW or for a transposed convolution IOHW, or from a prepared one."""
    if weight.shape != spec.raw_weight_shape:
        return _corner(weight, spec.fan_in, spec.out_channels)
    if not spec.transposed:
        return weight.transpose(2, 3, 1, 0).reshape(-1, spec.out_channels)
    if isinstance(spec, PrepareTransposedWeights) and not spec.mirror_kernel:
        weight = weight[:, :, ::-1, ::-1]
    grouped = weight.reshape(spec.groups, -1, *weight.shape[1:])
    return grouped.transpose(3, 4, 1, 0, 2).reshape(-1, spec.out_channels)


def _corner(values: Array, rows: int, columns: int) -> Array:
    matrix = values.reshape(-1, values.shape[-1])
    if len(matrix) < rows or matrix.shape[1] < columns:
        raise Fault(f"has a weight or bias of shape {values.shape}, too small for the convolution")
    return matrix[:rows, :columns]


def _in_corner(op: Op[Convolving], matrix: Array) -> Array:
    rows, columns = math.prod(op.shape[:-1]), op.shape[-1]
    if rows < len(matrix) or columns < matrix.shape[1]:
        raise Fault(f"declares a result of shape {op.shape}, too small for its operand")
    return padded_to(matrix, (rows, columns))


def _as_stored(op: Op[Convolution], values: Array) -> Array:
    dtype = config(op, "conv2d_config").get("weights_dtype", "f32")
    return rounded(floats(values), dtype)


def stored_weights(op: Op[Convolution]) -> Array:
    """The weight as a matrix, rounded as the kernel reads it."""
    return _as_stored(op, _matrix(op.spec, op.inputs[1]))


def _tap_weights(op: Op[Convolution]) -> Array:
    """Window element x group x input channel x output channel."""
    matrix, groups = stored_weights(op), op.spec.groups
    shape = math.prod(op.spec.kernel_size), op.spec.in_channels // groups, groups, -1
    return matrix.reshape(shape).swapaxes(1, 2)


def _mixed(pixels: Array, weights: Array) -> Array:
    groups, channels, _ = weights.shape
    products = pixels.reshape(-1, groups, channels).swapaxes(0, 1) @ weights
    return np.asarray(products.swapaxes(0, 1).reshape(*pixels.shape[:3], -1))


def finished(op: Op[Convolution], result: Array) -> Array:
    """The sums, with the op's bias and activation."""
    if (bias := op.operand("bias")) is not None:
        result = result + _as_stored(op, _corner(bias.reshape(1, -1), 1, op.shape[-1]))
    activation = config(op, "conv2d_config").get("activation")
    return activated(result, activation, op.dtype)


def _convolve(op: Op[Convolution]) -> Array:
    padded = np.pad(images(op.spec, op.input), [(0, 0), *op.spec.sides, (0, 0)])
    counts, by_tap = op.spec.output_image, _tap_weights(op)
    result = np.zeros((len(padded), *counts, op.shape[-1]), np.float32)
    step = max(_CACHED_SUMS // max(math.prod(result.shape[1:]), 1), 1)
    for some in (slice(start, start + step) for start in range(0, len(padded), step)):
        for pixels, weights in zip(taps(padded[some], op.spec, counts), by_tap, strict=True):
            result[some] += _mixed(pixels, weights)
    return finished(op, result)


def _convolve_line(op: Op[Conv1d]) -> Array:
    planar = op.spec.delegate
    inputs = zip(op.inputs, planar.operands, strict=True)
    return _convolve(Op(planar, tuple(values.reshape(each.shape) for values, each in inputs)))


def _convolve_transposed(op: Op[Convolution]) -> Array:
    pixels, ((top, bottom), (left, right)) = images(op.spec, op.input), op.spec.sides
    height, width = op.spec.output_image
    shape = len(pixels), top + height + bottom, left + width + right, op.shape[-1]
    result = np.zeros(shape, np.float32)
    for reached, weights in zip(
        taps(result, op.spec, op.spec.image), _tap_weights(op), strict=True
    ):
        reached += _mixed(pixels, weights)
    return finished(op, result[:, top : top + height, left : left + width])


_PREPARE_WEIGHTS = Kernel(lambda op: _in_corner(op, _matrix(op.spec, op.input)), copies=True)
_PREPARE_BIAS = Kernel(lambda op: _in_corner(op, op.input.reshape(1, -1)), copies=True)

KERNELS = {
    "conv1d": Kernel(_convolve_line),
    "conv2d": Kernel(_convolve),
    "conv_transpose2d": Kernel(_convolve_transposed),
    "prepare_conv2d_weights": _PREPARE_WEIGHTS,
    "prepare_conv_transpose2d_weights": _PREPARE_WEIGHTS,
    "prepare_conv2d_bias": _PREPARE_BIAS,
    "prepare_conv_transpose2d_bias": _PREPARE_BIAS,
}
