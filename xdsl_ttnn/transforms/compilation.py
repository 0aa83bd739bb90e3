"""Everything between a model and its plan, as one pass and as one function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, TypeVar

from xdsl_ttnn import api
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.lowering import LoweringPass
from xdsl_ttnn.transforms.options import parse_options
from xdsl_ttnn.transforms.placement import CheckMemoryPass, OptimizerPass
from xdsl_ttnn.transforms.precision import PrecisionPass
from xdsl_ttnn.transforms.simplify import SimplifyPass

P = TypeVar("P", bound=TTNNPass)


@dataclass(frozen=True)
class CompilePass(OptimizerPass, SimplifyPass):
    """Lowers TTIR if need be, simplifies, plans and checks."""

    name = "ttnn-compile"
    option_help: ClassVar[Mapping[str, str]] = {
        **OptimizerPass.option_help,
        **SimplifyPass.option_help,
        "precision": "{OPTION=VALUE ...} runs ttnn-precision with these, before planning",
    }

    precision: str | None = None

    def parts(self, ir: api.IR) -> Sequence[TTNNPass]:
        first = [self._as(LoweringPass)] if api.holds_ttir(ir) else []
        last = self._as(OptimizerPass), self._as(CheckMemoryPass)
        return [*first, self._as(SimplifyPass), *self._precision(), *last]

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        from xdsl_ttnn.transforms.pipeline import run_passes

        return run_passes(ir, [self], progress=progress)

    def _precision(self) -> list[PrecisionPass]:
        """It takes the device and the constants from here, unless it names its own."""
        if self.precision is None:
            return []
        step = PrecisionPass.from_options(parse_options(self.precision))
        shared = ["constants", *(option.name for option in fields(api.Device))]
        unset = [name for name in shared if getattr(step, name) == getattr(PrecisionPass, name)]
        return [replace(step, **{name: getattr(self, name) for name in unset})]

    def _as(self, kind: type[P]) -> P:
        return kind(**{option.name: getattr(self, option.name) for option in fields(kind)})
