"""The classes of convolutions, and of the ops that prepare their weights."""

from xdsl_ttnn.dialects.ttnn.ops import OPS, ConvolutionOp, PrepareOp

__all__ = ["Conv2dOp", "ConvolutionOp", "PrepareOp"]

Conv2dOp = OPS["ttnn.conv2d"]
