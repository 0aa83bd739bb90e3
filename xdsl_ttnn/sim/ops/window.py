"""What convolutions and pools share: a window that slides over NHWC images."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from xdsl_ttnn.ops.window import Windowed
from xdsl_ttnn.sim.kernel import floats
from xdsl_ttnn.sim.rounding import Array


def images(spec: Windowed, values: Array) -> Array:
    return floats(values).reshape(spec.batch_size, *spec.image, -1)


def taps(padded: Array, spec: Windowed, counts: Sequence[int]) -> Iterator[Array]:
    """For each element of the window, row by row, a view of the pixels that it passes over."""
    for tap in product(*map(range, spec.kernel_size)):
        axes = zip(tap, spec.dilation, spec.stride, counts, strict=True)
        rows, columns = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes)
        yield padded[:, rows, columns]
