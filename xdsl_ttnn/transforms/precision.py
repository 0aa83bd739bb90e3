"""The pass that trades precision for speed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.targets.precision import precision_lines, precision_sentence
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
        "min-pcc": "finds the fastest choices whose results keep this correlation with the input's",
        "inputs": "FILE.npz,...: the weights and inputs to search on; later ones replace inputs",
        "seeded": "search although some arguments have no values",
        "margin": "the share of 1 - min-pcc that a search leaves unused (default: 0.25)",
        "max-runs": "bounds the simulator's runs in a search (default: 256)",
        "save": "where a search writes its choice, for file= (default: beside the first inputs)",
        "constants": SimplifyPass.option_help["constants"],
        **DEVICE_HELP,
    }

    weights: str | None = None
    activations: str | None = None
    fidelity: str | None = None
    fp32_accumulation: str | None = None
    file: str | None = None
    min_pcc: float | None = None
    inputs: str | None = None
    seeded: bool = False
    margin: float | None = None
    max_runs: int | None = None
    save: str | None = None
    constants: str | None = None

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        from xdsl_ttnn.precision.request import set_precision

        inputs, save = listed(self.inputs) or None, self.save
        if save is None and inputs:
            save = inputs[0].removesuffix(".npz") + ".precision.txt"
        reports = set_precision(
            ir,
            weights=self.weights,
            activations=self.activations,
            fidelity=self.fidelity,
            fp32_accumulation=self.fp32_accumulation,
            file=self.file,
            min_pcc=self.min_pcc,
            inputs=inputs,
            seeded=self.seeded,
            margin=self.margin,
            max_runs=self.max_runs,
            save=save,
            constants=listed(self.constants),
            device=self,
            progress=progress,
        )
        found = [warning for report in reports for warning in report.warnings]
        if self.min_pcc is not None:
            repeat = [f"file={save} repeats this choice without the search"] if save else []
            notes = *precision_lines(reports), *repeat
            found.append(Diagnostic("remark", precision_sentence(reports), None, notes))
        if not reports:
            message = "no precision to set: no function runs on the device on every inference"
            found.append(Diagnostic("warning", message))
        return PipelineResult(diagnostics=found, precisions=reports)
