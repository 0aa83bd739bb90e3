"""The pass that splits annotated functions over a mesh."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass


@dataclass(frozen=True)
class PartitionPass(TTNNPass):
    """Turns functions with sharding annotations into the program that each chip runs."""

    name = "ttnn-partition"
    option_help: ClassVar[Mapping[str, str]] = {
        "lower": "false: keep the mesh-level collectives, as a mesh of three or more axes needs",
    }

    lower: bool = True

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        return PipelineResult(diagnostics=api.partition(ir, lower=self.lower))
