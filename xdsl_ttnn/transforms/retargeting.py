"""The pass that moves a file to another chip or grid."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.rewrite.emit import name_the_chip
from xdsl_ttnn.rewrite.machine import replace_chip
from xdsl_ttnn.rewrite.scope import chip_named
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass

_LARGEST_GRIDS = {"wormhole_b0": (10, 8), "blackhole": (10, 14)}  # with no core harvested


@dataclass(frozen=True)
class RetargetPass(TTNNPass):
    """Moves the file to another chip or grid, with its tensors in DRAM and ready to plan."""

    name = "ttnn-retarget"
    option_help: ClassVar[Mapping[str, str]] = {
        "arch": "wormhole_b0 or blackhole (default: the file's)",
        "grid": "ROWSxCOLUMNS of worker cores (default: that chip's usual grid)",
    }

    arch: str | None = None
    grid: str | None = None

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        if self.arch is None and self.grid is None:
            raise TTNNError("ttnn-retarget needs arch=, grid= or both")
        chips = [self._chip(module.scope.chip) for module in api.lifted(ir)]
        # The old plan is undone on the chip that it was made for, and the few ops that take only
        # shards are then placed again on the new one.
        api.strip_placement(ir)
        for module, chip in zip(api.lifted(ir), chips, strict=True):
            _require_shards_fit(module, chip)
            name_the_chip(module.scope)
            replace_chip(module.scope.module, chip, module.scope.syntax)
        if isinstance(ir, Document):
            ir.forget_system_descriptions()
        return PipelineResult(diagnostics=api.strip_placement(ir))

    def _chip(self, old: Chip) -> Chip:
        chip = chip_named(self.arch or old.arch)
        if self.grid is None:
            return chip
        found = re.fullmatch(r"([1-9]\d{0,3})x([1-9]\d{0,3})", self.grid, re.ASCII)
        if found is None:
            raise TTNNError(f"grid takes ROWSxCOLUMNS, such as 8x8, not '{self.grid}'")
        rows, columns, largest = int(found[1]), int(found[2]), _LARGEST_GRIDS[chip.arch]
        if rows > largest[0] or columns > largest[1]:
            most = f"{largest[0]} rows and {largest[1]} columns"
            raise TTNNError(f"grid={self.grid}: a {chip.arch} has at most {most} of cores")
        return (old if old.arch == chip.arch else chip)._replace(rows=rows, columns=columns)


def _require_shards_fit(module: api.LiftedModule, chip: Chip) -> None:
    """No plan changes a signature, or a function that runs only once."""
    scope = module.scope
    for function in scope.functions:
        types = [*function.function_type.inputs, *function.function_type.outputs]
        if function not in module.functions:
            types += (result.type for op in function.walk() for result in op.results)
        for tensor in filter(None, map(scope.tensor, types)):
            if tensor.placement.shard and (problem := sharding_problem(tensor, chip)):
                message = f"@{function.sym_name.data} cannot be retargeted: {tensor}: {problem}"
                note = "no plan changes a signature or a const-eval function: put it in DRAM"
                raise TTNNError(message, position_of(function), (note,))
