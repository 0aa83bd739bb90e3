"""The class of the op that runs a trace."""

from xdsl_ttnn.dialects.ttnn.ops import CaptureOrExecuteTraceOp

__all__ = ["CaptureOrExecuteTraceOp"]
