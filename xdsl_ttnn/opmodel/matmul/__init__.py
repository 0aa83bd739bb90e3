"""The matmul family."""

from xdsl_ttnn.opmodel.rule import Rule

RULES: dict[str, Rule] = {}
