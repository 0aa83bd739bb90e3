"""Ops that draw random numbers. Two equal ones may differ, so they keep their order."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import BOOL, F32, SHAPE, UI32, defaulted, optional, required, since
from xdsl_ttnn.ops.creation import Creation
from xdsl_ttnn.ops.operands import device_operand, operand
from xdsl_ttnn.ops.spec import SameShape, Spec


class Rand(Creation, kind="rand"):
    device = device_operand()
    size = required(SHAPE)
    low = defaulted(F32, 0.0)
    high = defaulted(F32, 1.0)
    seed = defaulted(UI32, 0)
    generations, ordered = since(2), True

    def shapes(self) -> Sequence[Shape]:
        return [self.size]


class Dropout(SameShape, kind="dropout"):
    prob = defaulted(F32, 0.0)
    scale = defaulted(F32, 1.0)
    seed = defaulted(UI32, 0)
    use_per_device_seed = defaulted(BOOL, True)
    generations, ordered = since(2), True


class Sampling(Spec, kind="sampling"):
    input_values = operand()
    input_indices = operand()
    k = operand()
    p = operand()
    temp = operand()
    seed = optional(UI32)
    generations, ordered = since(3), True
