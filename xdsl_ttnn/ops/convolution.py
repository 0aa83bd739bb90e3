"""Convolutions, and the ops that prepare their weights."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    DATA_TYPE,
    I32,
    I32_ARRAY,
    MEMORY_CONFIG,
    PAGE_LAYOUT,
    STRING,
    Type,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import device_operand, operand, optional_operand
from xdsl_ttnn.ops.shapes import require
from xdsl_ttnn.ops.spec import OneInput
from xdsl_ttnn.ops.window import Windowed, expect_images

CONFIG = Type[Record]("named", "ttnn.conv2d_config")
SLICE_CONFIG = Type[Record]("named", "ttnn.conv2d_slice_config")


class Convolving(Windowed):
    in_channels = required(I32)
    out_channels = required(I32)
    groups = required(I32)
    conv2d_config = optional(CONFIG)
    conv2d_slice_config = optional(SLICE_CONFIG, generations=since(2))
    compute_config = optional(COMPUTE_CONFIG)

    @property
    def config(self) -> Record:
        """Its `conv2d_config`, which is empty if it has none."""
        return self.conv2d_config or Record("conv2d_config")

    @property
    def transposed(self) -> bool:
        return "transpose" in self.call.kind

    @property
    def fan_in(self) -> int:
        """How many products each output sums."""
        return math.prod(self.kernel_size) * self.in_channels // self.groups

    @property
    def raw_weight_shape(self) -> Shape:
        """OIHW, or IOHW for a transposed convolution."""
        first, second = self.out_channels, self.in_channels
        if self.transposed:
            first, second = second, first
        return first, second // self.groups, *self.kernel_size

    def check_channels(self) -> None:
        self.check_window("groups", "in_channels", "out_channels")
        for key in ("in_channels", "out_channels"):
            message = f"'{key}' is not a multiple of {self.groups} groups"
            require(self.call.attrs[key] % self.groups == 0, message)


class Convolution(Convolving):
    """The weight's shape is not checked: preparing it changes the shape."""

    weight = operand()
    bias = optional_operand()
    device = device_operand()

    @property
    def freed(self) -> tuple[int, ...]:
        return (0,) if self.config.get("deallocate_activation") else ()

    def shapes(self) -> Sequence[Shape]:
        self.check_channels()
        expect_images(self.input, self.flat(self.image, self.in_channels), "input")
        return [self.flat(self.output_image, self.out_channels)]

    def form(self) -> Tensor:
        return self.input.at(DRAM._replace(tiled=self.config.get("output_layout") != "row_major"))


Convolution.variants("conv2d")


class ConvTranspose2d(Convolution, kind="conv_transpose2d"):
    output_padding = required(I32_ARRAY)
    conv2d_config = optional(CONFIG, generations=since(2))
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))

    @property
    def output_image(self) -> tuple[int, int]:
        require(len(self.output_padding) == 2, "'output_padding' needs two entries")
        height, width = (
            (each.size - 1) * each.stride - each.before - each.after + each.span + extra
            for each, extra in zip(self.axes, self.output_padding, strict=True)
        )
        return height, width


class Conv1d(OneInput, kind="conv1d"):
    """Over batch x length x channels, with a weight of outputs x inputs x length."""

    weight = operand()
    bias = optional_operand()
    device = device_operand()
    in_channels = required(I32)
    out_channels = required(I32)
    batch_size = required(I32)
    input_length = required(I32)
    kernel_size = required(I32)
    stride = required(I32)
    padding = required(I32_ARRAY)
    dilation = required(I32)
    groups = required(I32)
    conv2d_config = optional(CONFIG)
    compute_config = optional(COMPUTE_CONFIG)
    conv2d_slice_config = optional(SLICE_CONFIG)
    generations = since(4)

    @property
    def delegate(self) -> Call:
        """A conv2d over images that are one pixel high."""
        require(len(self.padding) == 2, "'padding' needs two entries")
        attrs = self.call.attrs.with_fields(
            input_length=None,
            input_height=1,
            input_width=self.input_length,
            kernel_size=(1, self.kernel_size),
            stride=(1, self.stride),
            dilation=(1, self.dilation),
            padding=(0, 0, *self.padding),
        )
        x, weight, *bias = self.call.operands
        if len(x.shape) == 3:
            x = x._replace(shape=(x.shape[0], 1, *x.shape[1:]))
        if len(weight.shape) == 3:
            weight = weight._replace(shape=(*weight.shape[:2], 1, weight.shape[2]))
        return Call("conv2d", attrs, (x, weight, *bias), self.call.results)

    @property
    def freed(self) -> tuple[int, ...]:
        return Convolution(self.call).freed

    def shapes(self) -> Sequence[Shape]:
        return Convolution(self.delegate).shapes()

    def form(self) -> Tensor:
        return Convolution(self.call).form()

    def check(self) -> None:
        Convolution(self.delegate).check()


class Preparation(Convolving):
    """Lays out a weight or a bias for one convolution, with the input placement given here."""

    device = device_operand()
    input_memory_config = required(MEMORY_CONFIG)
    input_tensor_layout = required(PAGE_LAYOUT)
    input_dtype = optional(DATA_TYPE, required=since(2), generations=since(2))
    output_dtype = optional(DATA_TYPE, generations=since(2))
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))

    def form(self) -> Tensor:
        return Tensor((), self.config.get("weights_dtype", self.input.dtype))

    def check(self) -> None:
        """The library pads the result, by how much depending on the placement."""
        self.check_channels()


class PrepareBias(Preparation):
    def shapes(self) -> Sequence[Shape]:
        return [(1, 1, 1, self.out_channels)]


class PrepareWeights(Preparation):
    weights_format = required(STRING)
    has_bias = required(BOOL)

    def shapes(self) -> Sequence[Shape]:
        return [(1, 1, math.prod(self.kernel_size) * self.in_channels, self.out_channels)]


PrepareBias.variants("prepare_conv2d_bias prepare_conv_transpose2d_bias", since(2))
PrepareWeights.variants("prepare_conv2d_weights")


class PrepareTransposedWeights(PrepareWeights, kind="prepare_conv_transpose2d_weights"):
    output_padding = defaulted(I32_ARRAY, (0, 0), generations=since(4))
    mirror_kernel = defaulted(BOOL, True)
    generations = since(2)
