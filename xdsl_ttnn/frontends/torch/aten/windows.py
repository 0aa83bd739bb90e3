"""ATen's convolutions, pools and resizing, on images with their channels first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import arithmetic, images, products
from xdsl_ttnn.frontends.lowering.builder import supported
from xdsl_ttnn.frontends.torch.node import Node, lowers
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.program import Handle

Sizes = Sequence[int]


def _pair(sizes: Sizes) -> Shape:
    return tuple(sizes * 2)[:2] if isinstance(sizes, list) else tuple(sizes)


def _window(kernel: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes) -> images.Window:
    down, across = _pair(padding)
    sides = (down, down), (across, across)
    return images.Window(_pair(kernel), _pair(stride or kernel), sides, _pair(dilation))


def _on_image(op: Node, x: Handle, body: Callable[[Handle], Handle]) -> Handle:
    return images.channels_last(op.b, op.b.with_rank(x, 4), images.NCHW, body)


@lowers("convolution")
def _convolution(
    op: Node,
    x: Handle,
    weight: Handle,
    bias: Handle | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Handle:
    b = op.b
    supported(len(weight.shape) <= 4, "is not supported in three dimensions")
    if len(weight.shape) == 3:  # a sequence is an image of one row
        x, weight = (b.reshape(each, (*each.shape[:2], 1, each.shape[2])) for each in (x, weight))
        stride, dilation = (1, *stride), (1, *dilation)
        padding, output_padding = (0, *padding), (0, *output_padding)
    window = _window(weight.shape[2:], stride, padding, dilation)
    extra = _pair(output_padding) if transposed else None
    return _on_image(op, x, lambda x: images.convolution(b, x, weight, bias, window, groups, extra))


@lowers("max_pool2d")
def _max_pool(
    op: Node,
    x: Handle,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0, 0),
    dilation: Sizes = (1, 1),
    ceil_mode: bool = False,
) -> Handle:
    window = _window(kernel, stride, padding, dilation)
    return _on_image(
        op, x, partial(images.pool, op.b, "max_pool2d", window=window, ceil_mode=ceil_mode)
    )


@lowers("max_pool2d_with_indices")
def _max_pool_with_indices(op: Node, x: Handle, *args: Any) -> list[Handle]:
    supported(not op.is_used(1), "is not supported where its indices are used")
    return [_max_pool(op, x, *args)]


@lowers("avg_pool2d")
def _average_pool(
    op: Node,
    x: Handle,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0, 0),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Handle:
    supported(divisor_override is None, "is not supported with a divisor of its own")
    attrs = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    window = _window(kernel, stride, padding, (1, 1))
    return _on_image(op, x, lambda x: images.pool(op.b, "avg_pool2d", x, window, **attrs))


@lowers("adaptive_avg_pool2d _adaptive_avg_pool2d")
def _adaptive_pool(op: Node, x: Handle, size: Sizes) -> Handle:
    if op.shape[-2:] == (1, 1):
        return arithmetic.reduce(op.b, "mean", x, (-2, -1), True)
    if (kernel := _factors(x.shape, op.shape)) is None:
        return _resample(op, x, size)
    return x if kernel == (1, 1) else _average_pool(op, x, kernel)


@lowers("upsample_nearest2d")
def _enlarge(op: Node, x: Handle, *args: Any) -> Handle:
    if (factors := _factors(op.shape, x.shape)) is None:
        return _resample(op, x, *args)
    return _on_image(op, x, lambda x: images.upsample(op.b, x, factors, "nearest"))


@lowers("upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa")
def _resample(op: Node, x: Handle, *args: Any) -> Handle:
    """Any resizing that is linear and separable, as a matrix for each side.

    torch's own op gives the matrices, when it resizes an image of each single row or column.
    """
    height, width = x.shape[-2:]
    rows = torch.eye(height).view(1, height, height, 1).expand(-1, -1, -1, width)
    columns = torch.eye(width).view(1, width, 1, width).expand(-1, -1, height, -1)
    down, across = op.node.target(rows, *args)[0, :, :, 0], op.node.target(columns, *args)[0, :, 0]
    for matrix in across, down:
        x = products.swapped(op.b, products.matmul(op.b, x, op.tensor(matrix)))
    return x


def _factors(large: Shape, small: Shape) -> Shape | None:
    """How many times one image's sides hold another's, if that is whole."""
    down, across = (divmod(a, b) for a, b in zip(large[-2:], small[-2:], strict=True))
    return None if down[1] or across[1] else (down[0], across[0])
