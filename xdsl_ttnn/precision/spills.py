"""What narrow activations save where L1 has no room for them, which no op shows alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from xdsl_ttnn import api
from xdsl_ttnn.analysis.planner import plan_programs
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.hardware.placement import dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.program import LOAD_CACHED
from xdsl_ttnn.precision.rules import NARROW_TYPE

Savings = Mapping[Shape, float]  # µs, over all activations of a shape


def savings_in_spills(module: api.LiftedModule) -> Savings:
    """Plans the function as it came. Each trip of an activation to or from DRAM gets shorter.

    That is the least that is saved, as a narrow one may not spill at all.
    """
    try:
        (plan,) = plan_programs(module.programs, Settings(), module.model, module.costs)
    except TTNNError:  # it may have a plan only once it is narrow
        return {}

    def trip_us(shape: Shape, dtype: str) -> float:
        source, target = (
            Tensor(shape, dtype, dram(True)),
            Tensor(shape, dtype, l1_interleaved(True)),
        )
        return module.costs.move_floor_us(source, target, module.scope.chip)

    steps = [step for step in plan.program.steps if step.call.kind not in (DEALLOCATE, LOAD_CACHED)]
    activations = {value for step in steps for value in step.results} - set(plan.program.returned)
    tensors, saved = plan.program.tensors(), defaultdict[Shape, float](float)
    for value in (value for step in steps for value in (*step.operands, *step.results)):
        shape, dtype, placement = tensors[value]
        if value in activations and placement.memory == "dram":
            saved[shape] += max(trip_us(shape, dtype) - trip_us(shape, NARROW_TYPE), 0)
    return dict(saved)
