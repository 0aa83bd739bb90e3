"""The pass that rewrites the graph before it is placed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.options import listed
from xdsl_ttnn.transforms.placement import DEVICE_HELP


@dataclass(frozen=True)
class SimplifyPass(TTNNPass, api.Device):
    """Rewrites the graph into a cheaper one that computes the same, in DRAM."""

    name = "ttnn-simplify"
    option_help: ClassVar[Mapping[str, str]] = {
        "disable": "NAME,... turns these rewrites off",
        "constants": "GLOB,... names the arguments that are parameters, by ttir.name or as argN",
        **DEVICE_HELP,
    }

    disable: str | None = None
    constants: str | None = None

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        disable, constants = listed(self.disable), listed(self.constants)
        if done := api.simplify(ir, disable=disable, constants=constants, device=self):
            return PipelineResult(simplifications=done)
        message = "nothing to simplify: no function runs on the device on every inference"
        return PipelineResult(diagnostics=[Diagnostic("warning", message)])
