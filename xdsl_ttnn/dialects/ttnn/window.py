"""What convolutions and pools share: a window that slides over NHWC images."""

from __future__ import annotations

import math

from xdsl.ir import SSAValue
from xdsl.irdl import prop_def

from xdsl_ttnn.dialects.ttnn.base import (
    I32_ARRAY,
    PureOp,
    expect_shape,
    number,
    numbers,
    require,
    shape,
)
from xdsl_ttnn.hardware.tensor import Shape


class WindowOp(PureOp):
    kernel_size = prop_def(I32_ARRAY)
    stride = prop_def(I32_ARRAY)
    padding = prop_def(I32_ARRAY)
    dilation = prop_def(I32_ARRAY)

    def axes(self) -> list[tuple[int, int, int]]:
        """The dilated window, the stride and the total padding, down and then across."""
        pairs = {
            key: numbers(self.properties[key]) for key in ("kernel_size", "stride", "dilation")
        }
        for key, pair in pairs.items():
            require(len(pair) == 2 and min(pair) > 0, f"'{key}' needs two positive entries")
        padding = numbers(self.padding)
        require(
            len(padding) in (2, 4) and min(padding) >= 0,
            "'padding' needs two or four entries, none negative",
        )
        return [
            (dilation * (kernel - 1) + 1, stride, total)
            for kernel, stride, dilation, total in zip(
                *pairs.values(), self.total_padding(padding), strict=True
            )
        ]

    def total_padding(self, padding: Shape) -> Shape:
        """From top, bottom, left and right, or from one entry for both sides."""
        if len(padding) == 2:
            return 2 * padding[0], 2 * padding[1]
        return padding[0] + padding[1], padding[2] + padding[3]

    def size(self, key: str) -> int:
        value = number(self.properties[key])
        require(value > 0, f"'{key}' must be positive")
        return value

    def image(self) -> tuple[int, int]:
        return self.size("input_height"), self.size("input_width")

    def expect_images(self, value: SSAValue, image: Shape, channels: int, role: str) -> None:
        """NHWC, with its first three dimensions folded in any way."""
        require(min(image) > 0, "the window is larger than the padded input")
        sizes, pixels = shape(value), self.size("batch_size") * math.prod(image)
        if sizes[-1:] != (channels,) or math.prod(sizes[:-1]) != pixels:
            expect_shape(value, (1, 1, pixels, channels), role)
