"""Which tensors lie split over the mesh although their type is that of the whole."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product

from networkx.utils import UnionFind

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.sim.distribution import Spans
from xdsl_ttnn.sim.executable import CALLS, Executable

Value = tuple[str, int]  # a function's name and a value's number
# A piece's shape, and the ranges that each device holds; None if it holds none.
Split = tuple[Shape, tuple[Spans | None, ...]]

_MOVES = frozenset(
    {"from_device", "to_device", "to_dtype", "to_layout", "to_memory_config", "to_tensor_spec"}
    | {"typecast"}
)


def recorded_split(part: Part, devices: int) -> Split:
    spans = (part.sharding.spans(part.shape, device) for device in range(devices))
    return part.sharding.local_shape(part.shape), tuple(spans)


def hidden_splits(executable: Executable, programs: Mapping[str, Program]) -> dict[Value, Split]:
    """tt-mlir tells of them by an identity `mesh_shard`, which may be several moves away."""
    same: UnionFind[Value] = UnionFind()
    found: dict[Value, Split] = {}
    for name, program in programs.items():
        for step in program.steps:
            call = step.call
            if call.kind == "mesh_shard" and call.attrs["shard_type"] == "identity":
                splits = call.attrs["shard_direction"] == "full_to_shard"
                whole = (step.operands if splits else step.results)[0]
                piece = (call.results if splits else call.operands)[0].shape
                found[name, whole] = piece, tuple(_spans(call, piece, executable.mesh_shape))
            elif call.kind in _MOVES:
                same.union((name, step.operands[0]), (name, step.results[0]))
            elif call.kind in CALLS and (callee := executable.callee(call)):
                inner = *range(len(callee.arguments)), *callee.returned
                for ours, theirs in zip((*step.operands, *step.results), inner, strict=False):
                    same.union((name, ours), (callee.name, theirs))
    by_root = {same[value]: split for value, split in found.items()}
    return {value: by_root[same[value]] for value in list(same) if same[value] in by_root}


def _spans(call: Call, piece: Shape, mesh_shape: Shape) -> Iterator[Spans]:
    for coordinates in product(*map(range, mesh_shape)):
        index = dict.fromkeys(range(len(piece)), 0)
        for dim, at, count in zip(call.attrs["shard_dims"], coordinates, mesh_shape, strict=False):
            if dim in index:
                index[dim] = index[dim] * count + at
        yield tuple(((index[dim] * size, size),) for dim, size in enumerate(piece))
