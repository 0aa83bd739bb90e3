"""Ops that capture a trace of programs and replay it."""

from __future__ import annotations

from xdsl.dialects.builtin import SymbolRefAttr, TensorType
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect

from xdsl_ttnn.dialects.ttnn.attributes import DeviceType
from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I32_ARRAY,
    UI32,
    TTNNOp,
    WritesOperand,
    expect_shape,
    shape,
)


class TraceOp(TTNNOp):
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())


@irdl_op_definition
class BeginTraceCaptureOp(TraceOp):
    name = "ttnn.begin_trace_capture"

    device = operand_def(DeviceType)
    cq_id = opt_prop_def(UI32)
    trace_id = result_def(TensorType)


@irdl_op_definition
class EndTraceCaptureOp(TraceOp):
    name = "ttnn.end_trace_capture"

    device = operand_def(DeviceType)
    trace_id = operand_def(TensorType)
    cq_id = opt_prop_def(UI32)


@irdl_op_definition
class ExecuteTraceOp(TraceOp):
    name = "ttnn.execute_trace"

    device = operand_def(DeviceType)
    trace_id = operand_def(TensorType)
    cq_id = opt_prop_def(UI32)
    blocking = opt_prop_def(BOOL)


@irdl_op_definition
class CaptureOrExecuteTraceOp(TraceOp):
    name = "ttnn.capture_or_execute_trace"

    device = operand_def(DeviceType)
    inputs = var_operand_def()
    capture_callee = prop_def(SymbolRefAttr)
    execute_callee = prop_def(SymbolRefAttr)
    allocate_slots_callee = opt_prop_def(SymbolRefAttr)
    operand_segments = opt_prop_def(I32_ARRAY, prop_name="operandSegmentSizes")
    outputs = var_result_def(TensorType)


@irdl_op_definition
class WriteTensorOp(TTNNOp):
    name = "ttnn.write_tensor"

    host_tensor = operand_def(TensorType)
    device_tensor = operand_def(TensorType)
    blocking = opt_prop_def(BOOL)
    cq_id = opt_prop_def(UI32)

    traits = traits_def(WritesOperand(1))

    def verify_shapes(self) -> None:
        expect_shape(self.host_tensor, shape(self.device_tensor), "the host tensor")


@irdl_op_definition
class CopyOp(TTNNOp):
    name = "ttnn.copy"

    source = operand_def(TensorType)
    destination = operand_def(TensorType)

    traits = traits_def(WritesOperand(1))

    def verify_shapes(self) -> None:
        expect_shape(self.source, shape(self.destination), "the source")


OPS: list[type[TTNNOp]] = [
    BeginTraceCaptureOp,
    EndTraceCaptureOp,
    ExecuteTraceOp,
    CaptureOrExecuteTraceOp,
    WriteTensorOp,
    CopyOp,
]
