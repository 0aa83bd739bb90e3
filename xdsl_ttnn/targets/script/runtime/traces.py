"""Captures a function's programs once, and replays them without the host."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from xdsl_ttnn.opmodel.library.worker.binding import ttnn
from xdsl_ttnn.targets.script.runtime.tensors import Checks, alias, memory_of, placed


class Capture(NamedTuple):
    trace_id: Any
    inputs: list[Any]  # the device tensors that its programs read
    results: list[Any]  # and those that they write


class Traces:
    """Off where the script is imported: the caller's later tensors would be at risk."""

    enabled = False
    on_mock = False  # the mock device can capture a trace, but crashes on its replay
    captured: ClassVar[dict[Any, Capture]] = {}


def start_tracing(options: argparse.Namespace) -> None:
    Traces.enabled, Traces.on_mock = not options.no_trace, options.dry_run


def in_dram(tensor: Any) -> bool:
    return (memory := memory_of(tensor)) is not None and memory.buffer_type == ttnn.BufferType.DRAM


def replayed(
    function: Callable[..., Any], device: Any, operands: Sequence[Any], memories: Sequence[Any]
) -> list[Any]:
    """Runs a traced function: plainly the first time, and from its capture after that.

    `memories` holds the memory config of the slot for each operand that is on the host.
    """
    capture = Traces.captured.get(function)
    if capture and _reads_same_buffers(capture, operands):
        for operand, slot in zip(operands, capture.inputs, strict=True):
            if memory_of(operand) is None:
                ttnn.copy_host_to_device_tensor(operand, slot)
        if not Traces.on_mock:
            ttnn.execute_trace(device, capture.trace_id, cq_id=0, blocking=False)
        return [alias(result) for result in capture.results]
    _release(device)
    slots = iter(memories)
    inputs = [t if memory_of(t) is not None else placed(device, [t], next(slots)) for t in operands]
    results: list[Any] = function(device, *inputs)  # this compiles what a capture cannot
    if Traces.enabled and "TT_METAL_SLOW_DISPATCH_MODE" in os.environ:
        print("slow dispatch has no traces, so traced functions are called plainly")
        Traces.enabled = False
    if Traces.enabled:
        Traces.captured[function] = _capture(function, device, [alias(t) for t in inputs])
    return results


def _reads_same_buffers(capture: Capture, operands: Sequence[Any]) -> bool:
    return all(
        memory_of(operand) is None or operand.buffer_address() == slot.buffer_address()
        for operand, slot in zip(operands, capture.inputs, strict=True)
    )


def _release(device: Any) -> None:
    """Gives up any capture, as its replay might write over the slots of a new one."""
    while Traces.captured:
        ttnn.release_trace(device, Traces.captured.popitem()[1].trace_id)


def _capture(function: Callable[..., Any], device: Any, inputs: list[Any]) -> Capture:
    """Records the function's programs, and runs none of them. Nothing may be read meanwhile."""
    checking, Checks.enabled = Checks.enabled, False
    trace_id = ttnn.begin_trace_capture(device, cq_id=0)
    try:
        return Capture(trace_id, inputs, function(device, *inputs))
    finally:
        ttnn.end_trace_capture(device, trace_id, cq_id=0)
        Checks.enabled = checking
