"""Convolutions, and the ops that prepare their weights."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, prop_def

from xdsl_ttnn.dialects.ttcore.attributes import DataTypeBase
from xdsl_ttnn.dialects.ttnn.attributes import DeviceType, PageLayoutAttr
from xdsl_ttnn.dialects.ttnn.base import BOOL, I32, I32_ARRAY, TTNNOp, numbers, require
from xdsl_ttnn.dialects.ttnn.configs import (
    ComputeConfigAttr,
    Conv2dConfigAttr,
    Conv2dSliceConfigAttr,
)
from xdsl_ttnn.dialects.ttnn.layout import MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.window import WindowOp
from xdsl_ttnn.hardware.tensor import Shape


class ConvolutionBase(WindowOp):
    in_channels = prop_def(I32)
    out_channels = prop_def(I32)
    batch_size = prop_def(I32)
    input_height = prop_def(I32)
    input_width = prop_def(I32)
    groups = prop_def(I32)
    conv2d_config = opt_prop_def(Conv2dConfigAttr)
    conv2d_slice_config = opt_prop_def(Conv2dSliceConfigAttr)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        self.axes()
        groups = self.size("groups")
        for key in ("in_channels", "out_channels"):
            require(self.size(key) % groups == 0, f"'{key}' is not a multiple of {groups} groups")


class ConvolutionOp(ConvolutionBase):
    """The weight's shape is not checked: preparing it changes the shape."""

    input = operand_def(TensorType)
    weight = operand_def(TensorType)
    bias = opt_operand_def(TensorType)
    device = operand_def(DeviceType)

    def output_image(self) -> Shape:
        axes = zip(self.image(), self.axes(), strict=True)
        return tuple((size + pad - window) // stride + 1 for size, (window, stride, pad) in axes)

    def verify_shapes(self) -> None:
        super().verify_shapes()
        self.expect_images(self.input, self.image(), self.size("in_channels"), "input")
        self.expect_images(self.result, self.output_image(), self.size("out_channels"), "result")


@irdl_op_definition
class Conv2dOp(ConvolutionOp):
    name = "ttnn.conv2d"


@irdl_op_definition
class ConvTranspose2dOp(ConvolutionOp):
    name = "ttnn.conv_transpose2d"

    output_padding = prop_def(I32_ARRAY)

    def output_image(self) -> Shape:
        extras = numbers(self.output_padding)
        require(len(extras) == 2, "'output_padding' needs two entries")
        axes = zip(self.image(), self.axes(), extras, strict=True)
        return tuple(
            (size - 1) * stride - pad + window + extra
            for size, (window, stride, pad), extra in axes
        )


class PrepareOp(ConvolutionBase):
    """Lays out a weight or a bias for one convolution, with the input placement given here."""

    input = operand_def(TensorType)
    device = operand_def(DeviceType)
    input_memory_config = prop_def(MemoryConfigAttr)
    input_tensor_layout = prop_def(PageLayoutAttr)
    input_dtype = opt_prop_def(DataTypeBase)
    output_dtype = opt_prop_def(DataTypeBase)


class PrepareWeightsOp(PrepareOp):
    weights_format = prop_def(StringAttr)
    has_bias = prop_def(BOOL)


@irdl_op_definition
class PrepareConv2dWeightsOp(PrepareWeightsOp):
    name = "ttnn.prepare_conv2d_weights"


@irdl_op_definition
class PrepareConv2dBiasOp(PrepareOp):
    name = "ttnn.prepare_conv2d_bias"


@irdl_op_definition
class PrepareConvTranspose2dWeightsOp(PrepareWeightsOp):
    name = "ttnn.prepare_conv_transpose2d_weights"

    output_padding = opt_prop_def(I32_ARRAY)
    mirror_kernel = opt_prop_def(BOOL)


@irdl_op_definition
class PrepareConvTranspose2dBiasOp(PrepareOp):
    name = "ttnn.prepare_conv_transpose2d_bias"


OPS: list[type[TTNNOp]] = [
    Conv2dOp,
    ConvTranspose2dOp,
    PrepareConv2dWeightsOp,
    PrepareConv2dBiasOp,
    PrepareConvTranspose2dWeightsOp,
    PrepareConvTranspose2dBiasOp,
]
