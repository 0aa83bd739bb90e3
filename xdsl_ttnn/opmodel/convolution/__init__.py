"""Convolutions, plain and transposed."""

from xdsl_ttnn.opmodel.convolution.config import OVERRIDABLE_FIELDS, configured, consuming
from xdsl_ttnn.opmodel.convolution.hazards import hazard
from xdsl_ttnn.opmodel.convolution.proposals import propose
from xdsl_ttnn.opmodel.convolution.rules import trace_convolution
from xdsl_ttnn.opmodel.rule import Rule

__all__ = ["OVERRIDABLE_FIELDS", "RULES", "configured"]

_RULE = Rule("convolution", trace_convolution, propose, hazard, consuming)
RULES: dict[str, Rule] = {"conv2d": _RULE, "conv_transpose2d": _RULE}
