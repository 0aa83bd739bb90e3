"""Ops that make a tensor, or the device, from attributes alone."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import (
    irdl_op_definition,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import MemoryAllocEffect, Pure

from xdsl_ttnn.dialects.ttnn.attributes import DeviceType, MeshOffsetAttr, MeshShapeAttr, ShapeAttr
from xdsl_ttnn.dialects.ttnn.base import I64, SCALAR, TTNNOp, expect_shape, number, require, shape


@irdl_op_definition
class GetDeviceOp(TTNNOp):
    name = "ttnn.get_device"

    mesh_shape = opt_prop_def(MeshShapeAttr)
    mesh_offset = opt_prop_def(MeshOffsetAttr)
    device = result_def(DeviceType)

    traits = traits_def(Pure())


class CreationOp(TTNNOp):
    device = opt_operand_def(DeviceType)
    result = result_def(TensorType)


class ShapedCreationOp(CreationOp):
    shape = opt_prop_def(ShapeAttr)

    def verify_shapes(self) -> None:
        if self.shape is not None:
            expect_shape(self.result, self.shape.data)


@irdl_op_definition
class EmptyOp(ShapedCreationOp):
    name = "ttnn.empty"

    traits = traits_def(MemoryAllocEffect())


@irdl_op_definition
class ZerosOp(ShapedCreationOp):
    name = "ttnn.zeros"

    traits = traits_def(Pure())


@irdl_op_definition
class OnesOp(ShapedCreationOp):
    name = "ttnn.ones"

    traits = traits_def(Pure())


@irdl_op_definition
class FullOp(ShapedCreationOp):
    name = "ttnn.full"

    fill_value = opt_prop_def(SCALAR)
    old_fill_value = opt_prop_def(SCALAR, prop_name="fillValue")

    traits = traits_def(Pure())

    def verify_shapes(self) -> None:
        super().verify_shapes()
        require(
            self.fill_value is not None or self.old_fill_value is not None,
            "'fill_value' is missing",
        )


@irdl_op_definition
class ArangeOp(CreationOp):
    name = "ttnn.arange"

    start = prop_def(I64)
    end = prop_def(I64)
    step = prop_def(I64)

    traits = traits_def(Pure())

    def verify_shapes(self) -> None:
        start, end, step = number(self.start), number(self.end), number(self.step)
        require(step, "'step' is zero")
        count, held = max(0, -((start - end) // step)), math.prod(shape(self.result))
        require(count == held, f"the range has {count} values, but the result holds {held}")


@irdl_op_definition
class ConstantOp(CreationOp):
    name = "ttnn.constant"

    value = prop_def(Attribute)

    traits = traits_def(Pure())


OPS: list[type[TTNNOp]] = [GetDeviceOp, EmptyOp, ZerosOp, OnesOp, FullOp, ArangeOp, ConstantOp]
