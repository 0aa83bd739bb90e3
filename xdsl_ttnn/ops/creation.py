"""Ops that make a tensor, or the device, from attributes alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    ANY,
    EVERY,
    I64,
    SCALAR,
    SHAPE,
    SI64,
    Type,
    optional,
    required,
    until,
)
from xdsl_ttnn.ops.operands import device_operand
from xdsl_ttnn.ops.shapes import require
from xdsl_ttnn.ops.spec import Spec


class GetDevice(Spec, kind="get_device"):
    mesh_shape = optional(Type[Shape]("named", "ttnn.mesh_shape"))
    mesh_offset = optional(Type[Shape]("named", "ttnn.mesh_offset"))
    RESULTS = ()
    OTHER_RESULTS: ClassVar = {"device": device_operand()}


class Creation(Spec):
    device = device_operand(optional=True)
    repeats_type = ("dtype", "layout")


class Shaped(Creation):
    shape = optional(SHAPE, required=EVERY)

    def shapes(self) -> Sequence[Shape]:
        return [self.result.shape if self.shape is None else self.shape]


class Empty(Shaped, kind="empty"):
    """A buffer for other ops to write into."""

    device = device_operand()


Shaped.variants("zeros ones")


class Full(Shaped, kind="full"):
    fill_value = optional(SCALAR, required=EVERY)
    old_fill_value = optional(SCALAR, name="fillValue", generations=until(1))

    @property
    def value(self) -> float:
        value = self.old_fill_value if self.fill_value is None else self.fill_value
        require(value is not None, "'fill_value' is missing")
        assert value is not None
        return value

    def check(self) -> None:
        super().check()
        _ = self.value


class Arange(Creation, kind="arange"):
    start = required(SI64).formerly(I64, until=3)
    end = required(SI64).formerly(I64, until=3)
    step = required(SI64).formerly(I64, until=3)

    def shapes(self) -> Sequence[Shape]:
        require(self.step, "'step' is zero")
        return [(max(0, -((self.start - self.end) // self.step)),)]

    def check(self) -> None:
        ((count,),), held = self.shapes(), math.prod(self.result.shape)
        require(count == held, f"the range has {count} values, but the result holds {held}")


class Constant(Creation, kind="constant"):
    value = required(ANY)
