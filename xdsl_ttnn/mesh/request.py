"""What the user asks of the partitioner beyond the annotations, and what that adds to a problem."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.mesh.model.sharding import Mesh
from xdsl_ttnn.mesh.model.subaxes import whole_axes
from xdsl_ttnn.mesh.reading.refining import share_axes
from xdsl_ttnn.mesh.search.problem import PartitionProblem

OBJECTIVES = ("time", "bytes")


class Request(NamedTuple):
    mesh: Mesh | None = None  # over which to search; without one, annotations are propagated
    objective: str = "time"
    split_inputs: bool = False
    split_results: bool = False
    lower: bool = True

    def validate(self) -> None:
        if self.objective not in OBJECTIVES:
            raise TTNNError(f"objective takes {' or '.join(OBJECTIVES)}, not '{self.objective}'")
        if self.mesh is None and (self.split_inputs or self.split_results):
            note = "without one, any argument or result that has no annotation may be split"
            raise TTNNError("split-inputs and split-results need a mesh", notes=(note,))


def constrain(problem: PartitionProblem, request: Request) -> None:
    """Adds the mesh, keeps inputs and results whole unless they are freed, and cuts sub-axes."""
    if request.mesh is not None:
        mesh = problem.free_mesh = _as_annotated(request.mesh, problem)
        problem.meshes = [mesh, *problem.meshes]
        whole = {"input": not request.split_inputs, "output": not request.split_results}
        for node in problem.nodes:
            if node.fixed is None and whole.get(node.role):
                node.fixed = mesh.whole(len(node.tensor.shape))
    share_axes(problem)


def _as_annotated(mesh: Mesh, problem: PartitionProblem) -> Mesh:
    """The annotations' own name for the mesh, if they have one."""
    for each in map(whole_axes, problem.meshes):
        if not set(each.devices) <= set(mesh.devices):
            position = next(node.position for node in problem.nodes if node.fixed)
            message = f"an annotation uses chips beyond the {len(mesh.devices)} of the mesh"
            raise TTNNError(message, position)
    alike = (each for each in problem.meshes if _layout(whole_axes(each)) == _layout(mesh))
    return next(alike, mesh)


def _layout(mesh: Mesh) -> object:
    return [size for size in mesh.shape if size > 1], mesh.devices
