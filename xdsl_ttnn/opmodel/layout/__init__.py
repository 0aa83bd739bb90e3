"""Moves between memories, page layouts and data types."""

from xdsl_ttnn.opmodel.layout.rules import RULES

__all__ = ["RULES"]
