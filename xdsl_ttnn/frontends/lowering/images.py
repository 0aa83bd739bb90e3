"""Convolutions, pools and resizing. The library takes NHWC, with a row for each pixel."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl_ttnn.frontends.lowering.builder import Lowering
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.window import Sides, Windowed

NCHW = (0, 2, 3, 1)  # where the batch, the height, the width and the channels lie
# The library's default holds a whole sum in bf16 registers. On ttsim, one of 4,608 terms was then
# 6% off, and 1% with the packer's help.
_FEW_TERMS = 256
_SUMS_IN_L1 = Record(
    "device_compute_kernel_config",
    math_fidelity="hifi4",
    math_approx_mode=False,
    fp32_dest_acc_en=False,
    packer_l1_acc=True,
)


class Window(NamedTuple):
    kernel: Shape
    stride: Shape
    sides: Sides
    dilation: Shape = (1, 1)


def channels_last(
    b: Lowering, x: Handle, order: Sequence[int], body: Callable[[Handle], Handle]
) -> Handle:
    """Applies `body` to the image as NHWC, and puts the result's dimensions back in their order."""
    return b.permute(body(b.permute(x, order)), sorted(range(4), key=order.__getitem__))


def convolution(
    b: Lowering,
    x: Handle,
    weight: Handle,
    bias: Handle | None,
    window: Window,
    groups: int,
    output_padding: Shape | None = None,
) -> Handle:
    """Of NHWC. With `output_padding` it is transposed, and the weight is IOHW instead of OIHW."""
    transposed = output_padding is not None
    channels = weight.shape[1] * groups if transposed else weight.shape[0]
    deep = x.shape[3] // groups * math.prod(window.kernel) > _FEW_TERMS
    return _slide(
        b,
        "conv_transpose2d" if transposed else "conv2d",
        x,
        window,
        weight=weight,
        bias=bias and b.reshape(b.cast(bias, weight.dtype), (1, 1, 1, channels)),
        padding=(*window.sides[0], *window.sides[1]),
        output_padding=output_padding,
        in_channels=x.shape[3],
        out_channels=channels,
        groups=groups,
        conv2d_config=Record("conv2d_config", weights_dtype=weight.dtype),
        compute_config=_SUMS_IN_L1 if deep and weight.dtype != "f32" else None,
    )


def pool(b: Lowering, kind: str, x: Handle, window: Window, **attrs: Any) -> Handle:
    """`max_pool2d` or `avg_pool2d` of NHWC. The library pools only bf16."""
    (top, bottom), (left, right) = window.sides
    padding = (top, left) if (top, left) == (bottom, right) else (top, left, bottom, right)
    pooled = _slide(
        b, kind, b.cast(x, "bf16"), window, padding=padding, channels=x.shape[3], **attrs
    )
    return b.cast(pooled, x.dtype)


def upsample(b: Lowering, x: Handle, factors: Shape, mode: str) -> Handle:
    """Of NHWC, by whole factors. The library takes only bf16."""
    larger = b.op("upsample", b.rows(x, "bf16"), scale_factor=factors, mode=mode)
    return b.cast(b.tiled(larger), x.dtype)


def _slide(b: Lowering, kind: str, x: Handle, window: Window, **rest: Any) -> Handle:
    batch, height, width, channels = x.shape
    result = b.op(
        kind,
        b.reshape(x, (1, 1, math.prod(x.shape[:3]), channels)),
        batch_size=batch,
        input_height=height,
        input_width=width,
        kernel_size=window.kernel,
        stride=window.stride,
        dilation=window.dilation,
        **rest,
    )
    op = view(b.steps[-1].call)
    assert isinstance(op, Windowed)
    return b.reshape(b.tiled(result), (batch, *op.output_image, result.shape[3]))
