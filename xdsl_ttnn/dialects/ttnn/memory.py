"""Ops that move a tensor, change its pages or data type, or free it."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def, traits_def

from xdsl_ttnn.dialects.ttnn.attributes import DeviceType
from xdsl_ttnn.dialects.ttnn.base import BOOL, FreesOperand, SameShapeOp, TTNNOp


@irdl_op_definition
class ToMemoryConfigOp(SameShapeOp):
    name = "ttnn.to_memory_config"


@irdl_op_definition
class ToLayoutOp(SameShapeOp):
    name = "ttnn.to_layout"

    input = operand_def(TensorType)
    device = opt_operand_def(DeviceType)


@irdl_op_definition
class ToTensorSpecOp(SameShapeOp):
    """Any combination of moves, in IR that was dumped before tt-mlir's optimizer."""

    name = "ttnn.to_tensor_spec"


@irdl_op_definition
class TypecastOp(SameShapeOp):
    name = "ttnn.typecast"


@irdl_op_definition
class ToDTypeOp(SameShapeOp):
    name = "ttnn.to_dtype"


@irdl_op_definition
class ToDeviceOp(SameShapeOp):
    name = "ttnn.to_device"

    input = operand_def(TensorType)
    device = operand_def(DeviceType)


@irdl_op_definition
class FromDeviceOp(SameShapeOp):
    name = "ttnn.from_device"


@irdl_op_definition
class AssignOp(SameShapeOp):
    name = "ttnn.assign"


@irdl_op_definition
class DeallocateOp(TTNNOp):
    name = "ttnn.deallocate"

    input = operand_def(TensorType)
    force = opt_prop_def(BOOL)

    traits = traits_def(FreesOperand())


OPS: list[type[TTNNOp]] = [
    ToMemoryConfigOp,
    ToLayoutOp,
    ToTensorSpecOp,
    TypecastOp,
    ToDTypeOp,
    ToDeviceOp,
    FromDeviceOp,
    AssignOp,
    DeallocateOp,
]
