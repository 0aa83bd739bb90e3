"""`--report`: plans as one HTML page that needs nothing else."""

from xdsl_ttnn.targets.report.flow import ReplayedPlan
from xdsl_ttnn.targets.report.page import report_html

__all__ = ["ReplayedPlan", "report_html"]
