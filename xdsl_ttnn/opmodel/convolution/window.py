"""A window sliding over a batch of images, each pixel a row of the flattened tensor."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.bounded import remembered

Pair = tuple[int, int]  # height, width
Padding = tuple[int, int, int, int]  # top, bottom, left, right
NO_PADDING: Padding = (0, 0, 0, 0)


class Window(NamedTuple):
    batch: int
    image: Pair
    kernel: Pair
    stride: Pair
    padding: Padding
    dilation: Pair = (1, 1)
    spread: Pair = (1, 1)  # a transposed convolution sets pixels this far apart, among zeros

    @property
    def reach(self) -> Pair:
        """The dilated kernel."""
        (height, width), (down, across) = self.kernel, self.dilation
        return (height - 1) * down + 1, (width - 1) * across + 1

    @property
    def padded(self) -> Pair:
        (height, width), (down, across) = self.image, self.spread
        top, bottom, left, right = self.padding
        return (height - 1) * down + 1 + top + bottom, (width - 1) * across + 1 + left + right

    @property
    def output(self) -> Pair:
        return _output(self)

    @property
    def input_rows(self) -> int:
        return self.batch * self.image[0] * self.image[1]

    @property
    def output_rows(self) -> int:
        height, width = _output(self)
        return self.batch * height * width

    @property
    def is_sensible(self) -> bool:
        sizes = self.batch, *self.image, *self.kernel, *self.stride, *self.dilation, *self.spread
        return min(sizes) > 0 and min(self.padding) >= 0 and min(self.output) > 0


@remembered
def _output(window: Window) -> Pair:
    padded, reach, stride = window.padded, window.reach, window.stride
    return (padded[0] - reach[0]) // stride[0] + 1, (padded[1] - reach[1]) // stride[1] + 1


def halo_spans(window: Window, shard_rows: int, shards: int = 0) -> tuple[tuple[int, int], ...]:
    """For each shard of the result, the range of padded pixels that its windows cover.

    Those of the `shards` that get no rows are sent the last window all the same.
    """
    (height, width), (out_height, out_width) = window.padded, window.output
    down, across = window.stride
    extent = (window.reach[0] - 1) * width + window.reach[1]

    def corner(row: int) -> int:
        line, x = divmod(row, out_width)
        image, y = divmod(line, out_height)
        return (image * height + y * down) * width + x * across

    rows = window.output_rows
    end = max(rows, shards * shard_rows) if rows > 1 else rows
    return tuple(
        (corner(min(start, rows - 1)), corner(min(start + shard_rows, rows) - 1) + extent)
        for start in range(0, end, shard_rows)
    )


@remembered
def halo_rows(window: Window, shard_rows: int) -> int:
    return max(end - start for start, end in halo_spans(window, shard_rows))
