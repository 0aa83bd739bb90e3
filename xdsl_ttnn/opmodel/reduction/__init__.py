"""sum, mean, max, min and argmax."""

from xdsl_ttnn.opmodel.reduction.rules import RULES

__all__ = ["RULES"]
