"""Ops that capture a trace of programs and replay it, and those that fill its buffers."""

from __future__ import annotations

from typing import ClassVar

from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.attributes import (
    BOOL,
    I32_ARRAY,
    SYMBOL,
    UI32,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import SEGMENT_SIZES, Operand, device_operand, operand, variadic_operand
from xdsl_ttnn.ops.shapes import expect_shape
from xdsl_ttnn.ops.spec import Spec


class Tracing(Spec):
    """May read and write any buffer that the traced programs use."""

    device = device_operand()
    RESULTS = ()
    ordered = True
    generations = since(2)

    def check(self) -> None:
        """A trace id has no shape to check, and a callee's signature is not the op's to know."""


class BeginTraceCapture(Tracing, kind="begin_trace_capture"):
    cq_id = defaulted(UI32, 0)
    OTHER_RESULTS: ClassVar = {"trace_id": Operand(holds="handle")}


class EndTraceCapture(Tracing, kind="end_trace_capture"):
    trace_id = Operand[None](holds="handle")
    cq_id = defaulted(UI32, 0)


class ExecuteTrace(Tracing, kind="execute_trace"):
    trace_id = Operand[None](holds="handle")
    cq_id = defaulted(UI32, 0)
    blocking = defaulted(BOOL, False)


class CaptureOrExecuteTrace(Tracing, kind="capture_or_execute_trace"):
    """Has the results of its callee."""

    inputs = Operand[tuple[Tensor, ...]]("variadic", "any")  # and then semaphores
    capture_callee = required(SYMBOL)
    execute_callee = required(SYMBOL)
    allocate_slots_callee = optional(SYMBOL, required=since(4), generations=since(4))
    operand_segments = optional(I32_ARRAY, name=SEGMENT_SIZES)
    OTHER_RESULTS: ClassVar = {"outputs": variadic_operand()}


class WriteTensor(Spec, kind="write_tensor"):
    host_tensor = operand()
    device_tensor = operand()
    blocking = defaulted(BOOL, False)
    cq_id = defaulted(UI32, 0)
    RESULTS = ()
    writes = ("device_tensor",)
    generations = since(2)

    def check(self) -> None:
        expect_shape(self.host_tensor, self.device_tensor.shape, "the host tensor")


class Copy(Spec, kind="copy"):
    source = operand()
    destination = operand()
    RESULTS = ()
    writes = ("destination",)
    generations = since(4)

    def check(self) -> None:
        expect_shape(self.source, self.destination.shape, "the source")
