"""Convolutions, plain and transposed."""

from xdsl_ttnn.opmodel.convolution.config import OVERRIDABLE_FIELDS, configured, consuming
from xdsl_ttnn.opmodel.convolution.hazards import hazard
from xdsl_ttnn.opmodel.convolution.line import conv1d_hazard, propose_conv1d, trace_conv1d
from xdsl_ttnn.opmodel.convolution.proposals import propose
from xdsl_ttnn.opmodel.convolution.rules import trace_convolution
from xdsl_ttnn.opmodel.rule import Rule

__all__ = ["OVERRIDABLE_FIELDS", "RULES", "configured"]

_RULE = Rule("convolution", trace_convolution, propose, hazard, consuming)
RULES: dict[str, Rule] = {
    "conv1d": Rule("convolution", trace_conv1d, propose_conv1d, conv1d_hazard),
    "conv2d": _RULE,
    "conv_transpose2d": _RULE,
}
