"""Ops that only move data: reshape, permute, concat, slice, pad, repeat and embedding."""

from __future__ import annotations

from dataclasses import replace

from xdsl_ttnn.opmodel.interleaved import propose_first_interleaved
from xdsl_ttnn.opmodel.movement import calls, hazards, proposals
from xdsl_ttnn.opmodel.rule import Rule

_PARTS = {
    "reshape": (calls.trace_reshape, proposals.propose_reshape, hazards.reshape_hazard),
    "permute": (calls.trace_permute, proposals.propose_permute, hazards.permute_hazard),
    "transpose": (calls.trace_transpose, proposals.propose_permute, hazards.empty_cores),
    "concat": (calls.trace_concat, proposals.propose_concat, hazards.concat_hazard),
    "slice_static": (calls.trace_slice, proposals.propose_slice, hazards.slice_hazard),
    "slice_dynamic": (calls.trace_slice_dynamic, propose_first_interleaved, hazards.slice_hazard),
    "pad": (calls.trace_pad, proposals.propose_pad, hazards.pad_hazard),
    "repeat": (calls.trace_repeat, proposals.propose_repeat, hazards.repeat_hazard),
    "repeat_interleave": (
        calls.trace_repeat_interleave,
        proposals.propose_repeat_interleave,
        hazards.repeat_interleave_hazard,
    ),
    "embedding": (calls.trace_embedding, proposals.propose_embedding, hazards.embedding_hazard),
}
RULES: dict[str, Rule] = {kind: Rule("movement", *parts) for kind, parts in _PARTS.items()}
RULES["concat"] = replace(RULES["concat"], unavoidable=hazards.narrow_concat_hazard)
RULES["slice"] = RULES["slice_static"]
