"""Which classes of calls have given the right values with real kernels. See docs/kernels.md."""

from xdsl_ttnn.opmodel.evidence.classes import class_of
from xdsl_ttnn.opmodel.evidence.record import UNPROVEN, Gate, admit_all, is_proven

__all__ = ["UNPROVEN", "Gate", "admit_all", "class_of", "is_proven"]
