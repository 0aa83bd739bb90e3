"""What convolutions and pools share: a window that slides over NHWC images."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.sim.kernel import Op, floats
from xdsl_ttnn.sim.rounding import Array


def images(op: Op) -> Array:
    sizes = (op.attrs[key] for key in ("batch_size", "input_height", "input_width"))
    return floats(op.input).reshape(*sizes, -1)


def spans(attrs: Record) -> list[int]:
    """The dilated window's height and width."""
    return [(k - 1) * d + 1 for k, d in zip(attrs["kernel_size"], attrs["dilation"], strict=True)]


def taps(padded: Array, attrs: Record, counts: Sequence[int]) -> Iterator[Array]:
    """For each element of the window, row by row, a view of the pixels that it passes over."""
    for tap in product(*map(range, attrs["kernel_size"])):
        axes = zip(tap, attrs["dilation"], attrs["stride"], counts, strict=True)
        rows, columns = (slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes)
        yield padded[:, rows, columns]
