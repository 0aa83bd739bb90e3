"""The pass that splits functions over a mesh."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.reading import read_text
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass
from xdsl_ttnn.transforms.placement import DEVICE_HELP


@dataclass(frozen=True)
class PartitionPass(TTNNPass, api.Device):
    """Turns a function into the program that each chip of a mesh runs."""

    name = "ttnn-partition"
    option_help: ClassVar[Mapping[str, str]] = {
        "mesh": "2x4 (axes x and y) or data=2,model=4: find the splits; else follow annotations",
        "shard": "GLOB=[x,_],... annotations by name, with an axis or _ for each dimension",
        "shard-file": "a file of such annotations, one a line",
        "split-inputs": "with a mesh: inputs may arrive split",
        "split-results": "with a mesh: results may stay split",
        "objective": "time, or bytes for the fewest that cross a link",
        "lower": "false: keep the mesh-level collectives, as a mesh of three or more axes needs",
        **DEVICE_HELP,
    }

    mesh: str | None = None
    shard: str | None = None
    shard_file: str | None = None
    split_inputs: bool = False
    split_results: bool = False
    objective: str = "time"
    lower: bool = True

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        # The mesh layer loads NumPy, so it waits until it is wanted.
        from xdsl_ttnn.mesh.model.options import parse_mesh, parse_shardings, read_shardings
        from xdsl_ttnn.mesh.request import Request

        mesh = None if self.mesh is None else parse_mesh(self.mesh)
        request = Request(mesh, self.objective, self.split_inputs, self.split_results, self.lower)
        request.validate()
        if self.shard or self.shard_file:
            if mesh is None:
                raise TTNNError("shard and shard-file need a mesh, as in mesh=2x4")
            if path := self.shard_file:
                api.annotate(ir, read_shardings(path, read_text(path, "the annotations"), mesh))
            api.annotate(ir, parse_shardings(self.shard or "", mesh))
        reports, diagnostics = api.partitioned(ir, request, self)
        return PipelineResult(diagnostics=diagnostics, partitions=reports)
