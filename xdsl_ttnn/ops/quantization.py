"""Ops that map values to integers and back, or read their bits as another type."""

from __future__ import annotations

from xdsl_ttnn.ops.attributes import DATA_TYPE, I32, optional, since
from xdsl_ttnn.ops.operands import operand
from xdsl_ttnn.ops.spec import SameShape


class Quantizing(SameShape):
    axis = optional(I32)
    output_dtype = optional(DATA_TYPE)
    former_operands = 1  # scales and zero points were attributes


class Quantize(Quantizing):
    scale = operand()
    zero_point = operand()


Quantize.variants("quantize dequantize")


class Requantize(Quantizing, kind="requantize"):
    in_scale = operand()
    in_zero_point = operand()
    out_scale = operand()
    out_zero_point = operand()


class BitcastConvert(SameShape, kind="bitcast_convert"):
    generations, may_alias = since(3), True
