"""What convolutions and pools share: a window that slides over NHWC images."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import I32, I32_ARRAY, Type, required
from xdsl_ttnn.ops.shapes import expect_shape, require
from xdsl_ttnn.ops.spec import OneInput

_PAIR = Type[tuple[int, int]]("array", "i32")  # down and across
Sides = tuple[tuple[int, int], tuple[int, int]]  # top and bottom, then left and right


class Axis(NamedTuple):
    """The window's way down an image, or across it."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int  # padding
    after: int

    @property
    def span(self) -> int:
        """The dilated window's length."""
        return (self.kernel - 1) * self.dilation + 1

    def count(self, ceil_mode: bool = False) -> int:
        """How many places the window takes.

        A last, partial window counts only if it starts before the trailing padding.
        """
        steps, rest = divmod(self.before + self.size + self.after - self.span, self.stride)
        partial = ceil_mode and rest > 0 and (steps + 1) * self.stride < self.before + self.size
        return steps + 1 + partial

    def overhang(self, count: int) -> int:
        """How far the last of so many windows reaches past the padding."""
        return max(0, (count - 1) * self.stride + self.span - self.before - self.size - self.after)


class Windowed(OneInput):
    batch_size = required(I32)
    input_height = required(I32)
    input_width = required(I32)
    kernel_size = required(_PAIR)
    stride = required(_PAIR)
    padding = required(I32_ARRAY)
    dilation = required(_PAIR)

    @property
    def sides(self) -> Sides:
        """The padding. Four entries are top, bottom, left and right; two serve both sides."""
        p = self.padding
        return ((p[0], p[0]), (p[1], p[1])) if len(p) == 2 else ((p[0], p[1]), (p[2], p[3]))

    @property
    def image(self) -> tuple[int, int]:
        return self.input_height, self.input_width

    @property
    def axes(self) -> tuple[Axis, Axis]:
        """Down, and then across."""
        parts = self.image, self.kernel_size, self.stride, self.dilation
        down, across = (Axis._make([*(p[i] for p in parts), *self.sides[i]]) for i in (0, 1))
        return down, across

    @property
    def output_image(self) -> tuple[int, int]:
        down, across = self.axes
        return down.count(), across.count()

    def check_window(self, *sizes: str) -> None:
        """Checks the window's attributes, and that those in `sizes` are positive too."""
        for key in ("kernel_size", "stride", "dilation"):
            pair = self.call.attrs[key]
            require(len(pair) == 2 and min(pair) > 0, f"'{key}' needs two positive entries")
        require(
            len(self.padding) in (2, 4) and min(self.padding) >= 0,
            "'padding' needs two or four entries, none negative",
        )
        for key in (*sizes, "batch_size", "input_height", "input_width"):
            require(self.call.attrs[key] > 0, f"'{key}' must be positive")

    def flat(self, image: Shape, channels: int) -> Shape:
        """The shape of a batch of images, with a row for each pixel."""
        require(min(image) > 0, "the window is larger than the padded input")
        return 1, 1, self.batch_size * math.prod(image), channels

    def check(self) -> None:
        expect_images(self.result, self.shapes()[0], "result")


def expect_images(tensor: Tensor, flat: Shape, role: str) -> None:
    """NHWC, with its first three dimensions folded in any way."""
    if tensor.shape[-1:] != flat[-1:] or math.prod(tensor.shape[:-1]) != flat[-2]:
        expect_shape(tensor, flat, role)
