"""Unary, binary and ternary ops on matching or broadcast elements."""

from xdsl_ttnn.opmodel.elementwise.rules import RULES

__all__ = ["RULES"]
