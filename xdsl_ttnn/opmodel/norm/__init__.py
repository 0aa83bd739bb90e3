"""Layer, RMS and batch norms, and softmax."""

from __future__ import annotations

from xdsl_ttnn.opmodel.norm.batch import trace_batch_norm
from xdsl_ttnn.opmodel.norm.group import propose_group_norm, trace_group_norm
from xdsl_ttnn.opmodel.norm.hazards import hazard
from xdsl_ttnn.opmodel.norm.layer import trace_norm
from xdsl_ttnn.opmodel.norm.proposals import propose_batch_norm, propose_norm, propose_softmax
from xdsl_ttnn.opmodel.norm.softmax import trace_softmax
from xdsl_ttnn.opmodel.rule import Rule

RULES: dict[str, Rule] = {
    "layer_norm": Rule("norm", trace_norm, propose_norm, hazard),
    "rms_norm": Rule("norm", trace_norm, propose_norm, hazard),
    "group_norm": Rule("norm", trace_group_norm, propose_group_norm),
    "softmax": Rule("norm", trace_softmax, propose_softmax),
    "batch_norm_inference": Rule("norm", trace_batch_norm, propose_batch_norm),
}
