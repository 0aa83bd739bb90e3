"""Convolutions over three dimensions."""

from __future__ import annotations

from xdsl_ttnn.ops.attributes import (
    ANY,
    COMPUTE_CONFIG,
    I32,
    I32_ARRAY,
    STRING,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import device_operand, operand, optional_operand
from xdsl_ttnn.ops.spec import OneInput


class Conv3d(OneInput, kind="conv3d"):
    weight = operand()
    bias = optional_operand()
    device = device_operand()
    in_channels = required(I32)
    out_channels = required(I32)
    batch_size = required(I32)
    input_depth = required(I32)
    input_height = required(I32)
    input_width = required(I32)
    kernel_size = required(I32_ARRAY)
    stride = required(I32_ARRAY)
    padding = required(I32_ARRAY)
    padding_mode = defaulted(STRING, "zeros")
    groups = required(I32)
    conv3d_config = optional(ANY)
    compute_config = optional(COMPUTE_CONFIG)
    generations = since(2)


class PrepareConv3dWeights(OneInput, kind="prepare_conv3d_weights"):
    device = device_operand()
    groups = required(I32)
    c_in_block = required(I32)
    alignment = required(I32)
    generations = since(4)
