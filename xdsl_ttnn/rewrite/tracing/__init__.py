"""Wraps functions in tt-mlir's capture and replay functions, and takes such wrappers off again."""

from xdsl_ttnn.rewrite.tracing.unwrapping import remove_traces
from xdsl_ttnn.rewrite.tracing.wrapping import add_traces

__all__ = ["add_traces", "remove_traces"]
