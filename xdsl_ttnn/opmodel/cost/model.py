"""Estimated microseconds for kernels, calls, collectives and moves."""

from __future__ import annotations

from copy import copy
from functools import cache
from pathlib import Path

from xdsl_ttnn.bounded import BoundedDict
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT, Placement, rectangle
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.opmodel.answer import UPLOAD, Answer, Kernel
from xdsl_ttnn.opmodel.cost.collectives import COLLECTIVES, farthest_hops, link_demand
from xdsl_ttnn.opmodel.cost.constants import (
    DEFAULT_PATH,
    OTHER_FUNCTION,
    Constants,
    names_for,
    read_constants,
)
from xdsl_ttnn.opmodel.cost.demand import demand_of, has_l1_shards, move_kind, priced_as
from xdsl_ttnn.opmodel.matmul.kernel import unruled_kernel

_LAUNCH_NOTHING = frozenset(
    {
        *("get_device", "deallocate", "empty", "alloc", "mesh_shard"),
        *("distribute_tensor", "aggregate_tensor", "create_global_semaphore"),
        *("begin_trace_capture", "end_trace_capture", "execute_trace", "capture_or_execute_trace"),
    }
)
_COLLECTIVE_OF = {
    **{kind: kind for kind in COLLECTIVES},
    "all_reduce_async": "all_reduce",
    "all_to_all_dispatch": "all_to_all",
    "all_to_all_combine": "all_to_all",
    "collective_permute": "point_to_point",
}
_ROUTE_ENDS = "sender_coord", "send_coord", "receiver_coord", "receive_coord"
_ASSUMED_GROUP_SIZE = 4  # where neither the mesh nor a call's shapes tell it


class CostModel:
    """Every time is an estimate. docs/cost-model.md gives the formula and its measured error."""

    def __init__(self, constants: Constants) -> None:
        self.constants = dict(constants)
        self.launch_us = constants["launch_us"]
        self._rows: dict[tuple[str, str, str], tuple[float, ...]] = {}
        self._times: dict[tuple[Kernel, str], float] = BoundedDict()
        self._floors: dict[tuple[Tensor, Tensor, Chip], float] = BoundedDict()
        self._mesh_shape: Shape = ()

    def on_mesh(self, shape: Shape) -> CostModel:
        """The same model, knowing how many chips a collective along each axis spans."""
        if max(shape, default=1) == 1:
            return self
        model = copy(self)
        model._mesh_shape = shape
        return model

    @staticmethod
    @cache
    def default() -> CostModel:
        return CostModel.load(DEFAULT_PATH)

    @staticmethod
    def load(path: str | Path) -> CostModel:
        return CostModel(read_constants(path))

    def kernel_us(self, kernel: Kernel, chip: Chip) -> float:
        """The device kernel's duration, as a profile measures it."""
        if kernel.kind == UPLOAD:
            return self._transfer_us(kernel.writes[0].bytes, chip)
        time = self._times.get((kernel, chip.arch))
        if time is None:
            constants = self._row(chip.arch, priced_as(kernel), kernel.function)
            time = self._times[kernel, chip.arch] = demand_of(kernel).duration_us(constants)
        return time

    def call_us(self, answer: Answer, chip: Chip) -> float:
        total = 0.0  # not sum(), whose rounding differs between versions of Python
        times: dict[int, float] = {}  # by identity, as the strips of an image repeat their kernels
        for kernel in answer.kernels:
            if (time := times.get(id(kernel))) is None:
                time = times[id(kernel)] = self.launch_us + self.kernel_us(kernel, chip)
            total += time
        return total

    def unmodelled_us(self, call: Call, chip: Chip) -> float:
        """For a call that the op model has no answer for."""
        if call.kind in _LAUNCH_NOTHING or call.kind.startswith(("ttcore.", "func.")):
            return 0.0
        tensors = call.operands + call.results
        on_device = [t for t in tensors if t.placement.memory != "system_memory"]
        if not on_device:
            return 0.0
        if len(on_device) < len(tensors):
            size = max(tensor.bytes for tensor in on_device)
            return self.launch_us + self._transfer_us(size, chip)
        if call.kind in _COLLECTIVE_OF and call.operands:
            group_size = _group_size(call, self._mesh_shape)
            hops = _hops(call, group_size)
            return self.collective_us(call.kind, call.operands[0].bytes, group_size, chip, hops)
        return self.launch_us + self.kernel_us(_likely_kernel(call, chip), chip)

    def collective_us(
        self, kind: str, bytes_per_device: int, group_size: int, chip: Chip, hops: int | None = None
    ) -> float:
        """With its launch. `bytes_per_device` is the operand's size; `kind` is the op's name.

        `hops` counts the links that the farthest piece crosses: by default, along a line of
        neighbours. A ring halves them, and a stride multiplies them.
        """
        if group_size < 2:
            return 0.0
        kind = _COLLECTIVE_OF.get(kind, "all_to_all")
        hops = farthest_hops(group_size) if hops is None else hops
        demand = link_demand(kind, bytes_per_device, group_size, hops)
        return self.launch_us + demand.duration_us(self._row(chip.arch, kind, ""))

    def move_floor_us(self, source: Tensor, target: Tensor, chip: Chip) -> float:
        """No single move between the two is estimated lower, however either is sharded."""
        floor = self._floors.get((source, target, chip))
        if floor is None:
            ends = (_most_favourable(source, chip),), (_most_favourable(target, chip),)
            kernels = [Kernel(kind, chip.cores, *ends) for kind in _move_kinds(source, target)]
            floor = self.launch_us + min(self.kernel_us(kernel, chip) for kernel in kernels)
            self._floors[source, target, chip] = floor
        return floor

    def _transfer_us(self, size: int, chip: Chip) -> float:
        return size / self.constants[f"{chip.arch}.pcie_gbps"] / 1000

    def _row(self, arch: str, kind: str, function: str) -> tuple[float, ...]:
        row = self._rows.get((arch, kind, function))
        if row is None:
            other = self.constants[OTHER_FUNCTION]
            row = tuple(self.constants.get(name, other) for name in names_for(arch, kind, function))
            self._rows[arch, kind, function] = row
        return row


def _likely_kernel(call: Call, chip: Chip) -> Kernel:
    if call.kind in ("matmul", "linear") and (product := unruled_kernel(call, chip)):
        return product
    if call.kind == "mesh_partition" and call.operands and call.results:
        part = call.operands[0]._replace(shape=call.results[0].shape)  # each device keeps a slice
        return Kernel("slice", chip.cores, (part,), call.results)
    return Kernel("other", chip.cores, call.operands, call.results)


def _group_size(call: Call, mesh_shape: Shape) -> int:
    if (axis := call.attrs.get("cluster_axis")) in range(len(mesh_shape)):
        return int(mesh_shape[axis])
    if call.kind not in ("all_gather", "reduce_scatter") or not call.results:
        return _ASSUMED_GROUP_SIZE
    pairs = zip(call.operands[0].shape, call.results[0].shape, strict=False)
    return max((max(pair) // max(min(pair), 1) for pair in pairs), default=1)


def _hops(call: Call, group_size: int) -> int:
    ends = [call.attrs[key] for key in _ROUTE_ENDS if key in call.attrs]
    if len(ends) == 2:
        return sum(abs(start - end) for start, end in zip(*ends, strict=False))
    return farthest_hops(group_size, call.attrs.get("topology") == "ring")


def _most_favourable(tensor: Tensor, chip: Chip) -> Tensor:
    """The tensor with any shards in L1 spread over, and local to, every core."""
    if not has_l1_shards(tensor):
        return tensor
    cores = rectangle(chip.rows, chip.columns)
    return tensor.at(Placement("l1", tensor.tiled, HEIGHT, tensor.extent, cores))


def _move_kinds(source: Tensor, target: Tensor) -> tuple[str, ...]:
    if source.tiled != target.tiled:
        return ("tilize" if target.tiled else "untilize",)
    return "copy", move_kind(source, target)
