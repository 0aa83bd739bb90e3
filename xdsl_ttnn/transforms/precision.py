"""The pass that trades precision for speed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.options import listed
from xdsl_ttnn.transforms.placement import DEVICE_HELP
from xdsl_ttnn.transforms.simplify import SimplifyPass


@dataclass(frozen=True)
class PrecisionPass(TTNNPass, api.Device):
    """Sets the data types and fidelity of matmuls and convolutions. It changes the values."""

    name = "ttnn-precision"
    option_help: ClassVar[Mapping[str, str]] = {
        "weights": "[GLOB=]TYPE,...: bfp_bf4, bfp_bf8, bf16, f32, or annotated",
        "activations": "[GLOB=]TYPE,...: bfp_bf8, bf16 or f32, for the layers' results",
        "fidelity": "[GLOB=]LEVEL,...: lofi, hifi2, hifi3 or hifi4",
        "fp32-accumulation": "[GLOB=]FLAG,...: whether sums are held in 32 bits",
        "file": "lines of GLOB OPTION=VALUE ..., which the options above win over",
        "constants": SimplifyPass.option_help["constants"],
        **DEVICE_HELP,
    }

    weights: str | None = None
    activations: str | None = None
    fidelity: str | None = None
    fp32_accumulation: str | None = None
    file: str | None = None
    constants: str | None = None

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        from xdsl_ttnn.precision.request import set_precision

        reports = set_precision(
            ir,
            weights=self.weights,
            activations=self.activations,
            fidelity=self.fidelity,
            fp32_accumulation=self.fp32_accumulation,
            file=self.file,
            constants=listed(self.constants),
            device=self,
        )
        warnings = [warning for report in reports for warning in report.warnings]
        if not reports:
            message = "no precision to set: no function runs on the device on every inference"
            warnings.append(Diagnostic("warning", message))
        return PipelineResult(diagnostics=warnings, precisions=reports)
