"""The passes that plan, strip and check placements."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.reading import read_text
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.options import join_overrides, read_overrides

DEVICE_HELP = {
    "op-model": "analytical, or ttnn to ask the library's mock device (see ttnn-library-setup)",
    "cost-model": "a file from ttnn-calibrate, for the estimated times",
    "mock-system-desc-arch": "wormhole_b0 or blackhole, for a file with no system description",
}


@dataclass(frozen=True)
class OptimizerPass(TTNNPass, api.Device, Settings):
    """Decides each op's order, config and placement, and places moves and deallocations."""

    name = "ttnn-optimizer"
    option_help: ClassVar[Mapping[str, str]] = {
        "memory-layout-analysis-policy": "one of {policies}",
        "memory-layout-analysis-enabled": "false: only overrides change placements",
        "memreconfig-enabled": "false: no move from one sharded layout to another",
        "max-legal-layouts": "sharded layouts kept for each tensor and scheme",
        "row-major-enabled": "offer sharded row-major layouts for tiled tensors too",
        "tensor-l1-usage-cap": "the share of L1 that tensors may take",
        "effort": "0 to 4: trades compile time for quality",
        "override-output-layout": "NAME=8x8:l1:block_sharded:tile:bf16,... or any of the parts",
        "override-conv2d-config": "NAME=FIELD#VALUE:FIELD#VALUE,...",
        "override-matmul-config": "NAME=config#2d:in0_block_w#4:math_fidelity#lofi,...",
        "insert-memreconfig": "NAME=OPERAND:OPERAND,... forces a move before those operands",
        "join-sharding": "DFSharding: chains run on through joins",
        "short-branch-first": "DFSharding: the short branch of a fork is scheduled first",
        "overrides-file": "a file of overrides, one OPTION=VALUE a line",
        **DEVICE_HELP,
    }

    overrides_file: str | None = None

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        plans = api.optimize(ir, self._settings(), device=self, progress=progress)
        if not plans:
            message = "nothing to optimize: no function runs on the device on every inference"
            return PipelineResult(diagnostics=[Diagnostic("warning", message)])
        return PipelineResult(plans, [warning for plan in plans for warning in plan.warnings])

    def _settings(self) -> Settings:
        values = {option.name: getattr(self, option.name) for option in fields(Settings)}
        if path := self.overrides_file:
            for option, overrides in read_overrides(path, read_text(path, "the overrides")).items():
                name = option.replace("-", "_")
                values[name] = join_overrides(overrides, values[name])
        return Settings(**values)


@dataclass(frozen=True)
class StripPlacementPass(TTNNPass, api.Device):
    """Puts every tensor in DRAM that its op allows there: the baseline of any file."""

    name = "ttnn-strip-placement"
    option_help: ClassVar[Mapping[str, str]] = DEVICE_HELP

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        return PipelineResult(diagnostics=api.strip_placement(ir, device=self))


@dataclass(frozen=True)
class CheckMemoryPass(TTNNPass, api.Device):
    """Replays the file, and reports each overflow, clash or use after free at its op."""

    name = "ttnn-check-memory"
    option_help: ClassVar[Mapping[str, str]] = DEVICE_HELP
    changes_ir = False

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        return PipelineResult(diagnostics=api.check(ir, device=self))
