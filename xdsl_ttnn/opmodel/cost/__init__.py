"""Estimated times, in microseconds, and their calibration against profiler reports."""

from xdsl_ttnn.opmodel.cost.model import CostModel

__all__ = ["CostModel"]
