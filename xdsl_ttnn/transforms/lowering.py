"""The pass that lowers TTIR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.placement import DEVICE_HELP


@dataclass(frozen=True)
class LoweringPass(TTNNPass, api.Device):
    """Lowers TTIR to TTNN, with every tensor in DRAM."""

    name = "ttir-to-ttnn"
    option_help: ClassVar[Mapping[str, str]] = DEVICE_HELP

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        if api.holds_ttir(ir):
            return PipelineResult(diagnostics=api.lower_ttir(ir, device=self))
        return PipelineResult(
            diagnostics=[Diagnostic("warning", "nothing to lower: there is no TTIR")]
        )
