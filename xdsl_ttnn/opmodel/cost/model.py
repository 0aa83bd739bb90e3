"""Estimated microseconds for kernels, calls, collectives and moves."""

from __future__ import annotations

import json
from pathlib import Path

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Answer, Kernel

RATES = {"wormhole_b0": (200e3, 230e3, 800e3), "blackhole": (340e3, 450e3, 1400e3)}
PHASES = {"lofi": 1, "hifi2": 2, "hifi3": 3, "hifi4": 4}
COLLECTIVES = ("all_gather", "all_reduce", "reduce_scatter", "collective_permute", "all_to_all")
FREE = ("get_device", "ttcore.", "func.", "mesh_shard", "deallocate")


class CostModel:
    def __init__(self, launch_us: float = 2.0) -> None:
        self.launch_us = launch_us

    @classmethod
    def default(cls) -> CostModel:
        return cls()

    @classmethod
    def load(cls, path: str | Path) -> CostModel:
        try:
            return cls(float(json.loads(Path(path).read_text())["launch_us"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TTNNError(f"cannot read the cost model: {error}", Position(str(path))) from None

    def kernel_us(self, kernel: Kernel, chip: Chip) -> float:
        dram, interleaved, remote = RATES[chip.arch]
        stream, tiles, home = 0.0, 0.0, None
        for tensor in kernel.writes + kernel.reads:
            placement, size = tensor.placement, tensor.bytes
            tiles = max(tiles, size / tensor.tile_bytes)
            if placement.memory == "dram":
                stream += size / dram
            elif placement.shard is None:
                stream += size / interleaved
            else:
                home = home or (placement.scheme, placement.cores)
                stream += 0 if home == (placement.scheme, placement.cores) else size / remote
        work = kernel.products * PHASES.get(kernel.fidelity, 2) * 0.02 or tiles * 0.06
        return 1.0 + max(stream, work / max(kernel.cores, 1))

    def call_us(self, answer: Answer, chip: Chip) -> float:
        return sum(self.launch_us + self.kernel_us(kernel, chip) for kernel in answer.kernels)

    def unmodelled_us(self, call: Call, chip: Chip) -> float:
        if call.kind.startswith(FREE) or "trace" in call.kind:
            return 0.0
        if call.kind.startswith(COLLECTIVES):
            return self.collective_us(call.kind, sum(t.bytes for t in call.operands), 2, chip)
        kernel = Kernel("other", chip.cores, call.operands, call.results)
        return self.launch_us + self.kernel_us(kernel, chip)

    def collective_us(self, kind: str, bytes_per_device: int, group_size: int, chip: Chip) -> float:
        """`bytes_per_device` is the size of the operand on one device."""
        share = (group_size - 1) / (1 if kind == "all_gather" else group_size)
        return 10 + bytes_per_device * share * (2 if kind == "all_reduce" else 1) / 20e3

    def move_floor_us(self, source: Tensor, target: Tensor, chip: Chip) -> float:
        dram, interleaved, _ = RATES[chip.arch]
        stream = sum(
            t.bytes / (dram if t.placement.memory == "dram" else interleaved)
            for t in (source, target)
            if t.placement.shard is None
        )
        return self.launch_us + 1.0 + stream
