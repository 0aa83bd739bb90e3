"""Everything between a model and its plan, as one pass and as one function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, TypeVar

from xdsl_ttnn import api
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.lowering import LoweringPass
from xdsl_ttnn.transforms.placement import CheckMemoryPass, OptimizerPass
from xdsl_ttnn.transforms.simplify import SimplifyPass

P = TypeVar("P", bound=TTNNPass)


@dataclass(frozen=True)
class CompilePass(OptimizerPass, SimplifyPass):
    """Lowers TTIR if need be, simplifies, plans and checks."""

    name = "ttnn-compile"
    option_help: ClassVar[Mapping[str, str]] = {
        **OptimizerPass.option_help,
        **SimplifyPass.option_help,
    }

    def parts(self, ir: api.IR) -> Sequence[TTNNPass]:
        first = [self._as(LoweringPass)] if api.holds_ttir(ir) else []
        return [*first, self._as(SimplifyPass), self._as(OptimizerPass), self._as(CheckMemoryPass)]

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        from xdsl_ttnn.transforms.pipeline import run_passes

        return run_passes(ir, [self], progress=progress)

    def _as(self, kind: type[P]) -> P:
        return kind(**{option.name: getattr(self, option.name) for option in fields(kind)})
