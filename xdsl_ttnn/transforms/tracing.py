"""The pass that wraps planned functions in traces, or unwraps them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass


@dataclass(frozen=True)
class TracePass(TTNNPass):
    """Wraps each entry function's device work in a trace, which replays without dispatch."""

    name = "ttnn-trace"
    option_help: ClassVar[Mapping[str, str]] = {"remove": "true: takes traces off instead"}

    remove: bool = False

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        from xdsl_ttnn.rewrite.tracing import add_traces, remove_traces

        found, was_sound = [], not _errors(ir)
        for module in api.lifted(ir):
            found += (remove_traces if self.remove else add_traces)(module.scope)
            module.finish()
        # A move that the pass adds needs a little L1, which the plan may not have left.
        return PipelineResult(diagnostics=found + (_errors(ir) if was_sound else []))


def _errors(ir: api.IR) -> list[Diagnostic]:
    return [found for found in api.check(ir) if found.severity == "error"]
