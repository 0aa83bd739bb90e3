"""Pools and upsampling."""

from __future__ import annotations

from functools import reduce

import numpy as np

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, floats
from xdsl_ttnn.sim.ops.window import images, spans, taps
from xdsl_ttnn.sim.rounding import Array


def _pooled(pixels: Array, attrs: Record, combine: np.ufunc, border: float, beyond: float) -> Array:
    """`border` fills the padding, and `beyond` what a last, partial window reaches past it."""
    padding = attrs["padding"]  # top, left, bottom and right
    borders, overhangs, counts = [], [], []
    for axis, (span, stride) in enumerate(zip(spans(attrs), attrs["stride"], strict=True)):
        size, before, after = pixels.shape[axis + 1], padding[axis], padding[axis - 2]
        steps, rest = divmod(before + size + after - span, stride)
        partial = bool(attrs.get("ceil_mode") and rest and (steps + 1) * stride < before + size)
        borders.append((before, after))
        overhangs.append((0, stride - rest if partial else 0))
        counts.append(steps + 1 + partial)
    pixels = np.pad(pixels, [(0, 0), *borders, (0, 0)], constant_values=border)
    pixels = np.pad(pixels, [(0, 0), *overhangs, (0, 0)], constant_values=beyond)
    return reduce(combine, taps(pixels, attrs, counts))


def _average(op: Op) -> Array:
    pixels, border = images(op), float(op.attrs.get("count_include_pad", True))
    counts = _pooled(np.ones_like(pixels[:1, :, :, :1]), op.attrs, np.add, border, 0)
    return np.asarray(_pooled(pixels, op.attrs, np.add, 0, 0) / counts)


def _interpolated(pixels: Array, factor: int, axis: int) -> Array:
    """Pixels are areas, so the corners' centres are not aligned."""
    size = pixels.shape[axis]
    centres = np.clip((np.arange(size * factor) + 0.5) / factor - 0.5, 0, size - 1)
    low = centres.astype(np.int64)
    share = floats(centres - low).reshape(-1, *(1,) * (pixels.ndim - 1 - axis))
    first, second = (pixels.take(at, axis) for at in (low, np.minimum(low + 1, size - 1)))
    return np.asarray(first * (1 - share) + second * share)


def _upsample(op: Op) -> Array:
    mode, pixels = op.attrs.get("mode", "nearest"), op.input
    if mode not in ("nearest", "bilinear"):
        raise Fault(f"cannot be simulated: its mode {mode} is not implemented")
    for axis in (1, 2):
        factor = op.shape[axis] // pixels.shape[axis]
        nearest = mode == "nearest"
        pixels = pixels.repeat(factor, axis) if nearest else _interpolated(pixels, factor, axis)
    return pixels


KERNELS = {
    "max_pool2d": Kernel(lambda op: _pooled(images(op), op.attrs, np.maximum, -np.inf, -np.inf)),
    "avg_pool2d": Kernel(_average),
    "global_avg_pool2d": Kernel(lambda op: op.input.mean(axis=(1, 2), dtype=np.float64)),
    "upsample": Kernel(_upsample),
}
