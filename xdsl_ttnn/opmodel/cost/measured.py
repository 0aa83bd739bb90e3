"""A cost model that takes a card's times for the kernels that were profiled."""

from __future__ import annotations

import statistics
from collections.abc import Mapping
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import ProfileMatch
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.opmodel.answer import Kernel
from xdsl_ttnn.opmodel.cost.model import CostModel

Launch = Kernel | Call  # a call that the op model has no answer for counts as one launch
_MOVES = frozenset(
    {"copy", "reshard", "interleaved_to_sharded", "sharded_to_interleaved", "tilize", "untilize"}
)


class Measurements(NamedTuple):
    chip: Chip
    times: Mapping[Launch, tuple[float, ...]]  # microseconds, each time that the plan launches it
    match: ProfileMatch


class MeasuredCosts(CostModel):
    """A kernel that ran several times takes its median. All others keep their estimates."""

    def __init__(self, formula: CostModel, measurements: Measurements) -> None:
        super().__init__(formula.constants)
        self._formula, self._mesh_shape = formula, formula._mesh_shape
        self._measured = {k: statistics.median(us) for k, us in measurements.times.items()}
        self._fastest_moves: dict[Shape, float] = {}
        for launch, time in self._measured.items():
            if isinstance(launch, Kernel) and launch.kind in _MOVES and launch.reads:
                shape = launch.reads[0].shape
                self._fastest_moves[shape] = min(time, self._fastest_moves.get(shape, time))

    def kernel_us(self, kernel: Kernel, chip: Chip) -> float:
        return self._measured.get(kernel) or self._formula.kernel_us(kernel, chip)

    def unmodelled_us(self, call: Call, chip: Chip) -> float:
        measured = self._measured.get(call)
        return self.launch_us + measured if measured else self._formula.unmodelled_us(call, chip)

    def move_floor_us(self, source: Tensor, target: Tensor, chip: Chip) -> float:
        """A card may beat the formula's floor, and the lower bound must still hold."""
        floor = self._formula.move_floor_us(source, target, chip)
        return min(floor, self.launch_us + self._fastest_moves.get(source.shape, floor))
