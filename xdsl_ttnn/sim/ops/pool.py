"""Pools and upsampling."""

from __future__ import annotations

from functools import reduce

import numpy as np

from xdsl_ttnn.ops.pool import AvgPool2d, Pool, Upsample
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, floats
from xdsl_ttnn.sim.ops.window import images, taps
from xdsl_ttnn.sim.rounding import Array


def _pooled(pixels: Array, spec: Pool, combine: np.ufunc, border: float, beyond: float) -> Array:
    """`border` fills the padding, and `beyond` what a last, partial window reaches past it."""
    counts = spec.output_image
    overhangs = [(0, axis.overhang(count)) for axis, count in zip(spec.axes, counts, strict=True)]
    pixels = np.pad(pixels, [(0, 0), *spec.sides, (0, 0)], constant_values=border)
    pixels = np.pad(pixels, [(0, 0), *overhangs, (0, 0)], constant_values=beyond)
    return reduce(combine, taps(pixels, spec, counts))


def _maximum(op: Op[Pool]) -> Array:
    return _pooled(images(op.spec, op.input), op.spec, np.maximum, -np.inf, -np.inf)


def _average(op: Op[AvgPool2d]) -> Array:
    pixels, border = images(op.spec, op.input), float(op.spec.count_include_pad)
    counts = _pooled(np.ones_like(pixels[:1, :, :, :1]), op.spec, np.add, border, 0)
    return np.asarray(_pooled(pixels, op.spec, np.add, 0, 0) / counts)


def _interpolated(pixels: Array, factor: int, axis: int) -> Array:
    """Pixels are areas, so the corners' centres are not aligned."""
    size = pixels.shape[axis]
    centres = np.clip((np.arange(size * factor) + 0.5) / factor - 0.5, 0, size - 1)
    low = centres.astype(np.int64)
    share = floats(centres - low).reshape(-1, *(1,) * (pixels.ndim - 1 - axis))
    first, second = (pixels.take(at, axis) for at in (low, np.minimum(low + 1, size - 1)))
    return np.asarray(first * (1 - share) + second * share)


def _upsample(op: Op[Upsample]) -> Array:
    mode, pixels = op.spec.mode, op.input
    if mode not in ("nearest", "bilinear"):
        raise Fault(f"cannot be simulated: its mode {mode} is not implemented")
    for axis, factor in enumerate(op.spec.factors, start=1):
        nearest = mode == "nearest"
        pixels = pixels.repeat(factor, axis) if nearest else _interpolated(pixels, factor, axis)
    return pixels


KERNELS = {
    "max_pool2d": Kernel(_maximum),
    "avg_pool2d": Kernel(_average),
    "global_avg_pool2d": Kernel(lambda op: op.input.mean(axis=(1, 2), dtype=np.float64)),
    "upsample": Kernel(_upsample),
}
