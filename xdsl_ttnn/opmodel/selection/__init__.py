"""Ops that pick elements along a dimension, by index or by order."""

from xdsl_ttnn.opmodel.interleaved import propose_interleaved
from xdsl_ttnn.opmodel.rule import Rule
from xdsl_ttnn.opmodel.selection.indexing import trace_gather, trace_scatter
from xdsl_ttnn.opmodel.selection.sorting import trace_sort, trace_topk

_TRACES = {"gather": trace_gather, "scatter": trace_scatter, "sort": trace_sort, "topk": trace_topk}
RULES = {kind: Rule("selection", trace, propose_interleaved) for kind, trace in _TRACES.items()}
