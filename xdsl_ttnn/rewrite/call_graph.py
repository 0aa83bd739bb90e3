"""A module's device functions, who calls them, and which of them run on every inference."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from xdsl_ttnn.dialects.knowledge import op_name
from xdsl_ttnn.dialects.ttcore.ops import DeviceModuleBase, LoadCachedBase
from xdsl_ttnn.dialects.ttnn import CaptureOrExecuteTraceOp

_RUN_ON_EVERY_INFERENCE = ("forward_device", "trace_main")  # values of `tt.function_type`
_CALLEE_KEYS = ("callee", "capture_callee", "execute_callee", "allocate_slots_callee")


class CallGraph:
    def __init__(self, module: Operation) -> None:
        self.module = module
        self.functions = list(_defined_functions(module))
        self._by_name = {(f.parent, f.sym_name.data): f for f in self.functions}

    @cached_property
    def callers(self) -> defaultdict[FuncOp, list[Operation]]:
        found: defaultdict[FuncOp, list[Operation]] = defaultdict(list)
        for op in self.ops():
            if "callee" in op.properties or type(op) is CaptureOrExecuteTraceOp:
                for callee in filter(None, (self.callee(op, key) for key in _CALLEE_KEYS)):
                    found[callee].append(op)
        return found

    def ops(self) -> Iterator[Operation]:
        return (op for f in self.functions for block in f.body.blocks for op in block.ops)

    def ttir_op(self) -> Operation | None:
        """The first TTIR op, if the device's functions have any and no TTNN op."""
        if any(op_name(op).startswith("ttnn.") for op in self.ops()):
            return None
        return next((op for op in self.ops() if op_name(op).startswith("ttir.")), None)

    def callee(self, op: Operation, key: str = "callee") -> FuncOp | None:
        symbol, function = op.properties.get(key), op.parent_op()
        if not isinstance(symbol, SymbolRefAttr) or function is None:
            return None
        return self._by_name.get((function.parent, symbol.root_reference.data))

    def inference_functions(self) -> list[FuncOp]:
        """Those that run on every inference: no const-eval function, and no trace wrapper."""
        return [function for function in self.functions if self._runs_every_time(function)]

    def _runs_every_time(self, function: FuncOp) -> bool:
        role = function.attributes.get("tt.function_type")
        if isinstance(role, StringAttr):
            return role.data in _RUN_ON_EVERY_INFERENCE
        calls_once = LoadCachedBase | CaptureOrExecuteTraceOp
        called_once = any(isinstance(op, calls_once) for op in self.callers[function])
        return not called_once and "const_eval" not in function.attributes


class TracedCall(NamedTuple):
    function: FuncOp  # that does the work
    wrappers: list[FuncOp]  # that allocate its slots and capture it


def traced_call(op: Operation, scope: CallGraph) -> TracedCall | None:
    """None unless the op runs a trace of one function."""
    capture = scope.callee(op, "capture_callee") if type(op) is CaptureOrExecuteTraceOp else None
    if capture is None:
        return None
    callees = {scope.callee(each) for each in capture.body.ops if isinstance(each, CallOp)}
    if len(callees) != 1 or (function := callees.pop()) is None:
        return None
    return TracedCall(
        function, [capture, *filter(None, [scope.callee(op, "allocate_slots_callee")])]
    )


def _defined_functions(op: Operation) -> Iterator[FuncOp]:
    if isinstance(op, FuncOp) and op.body.first_block is not None:
        yield op
    elif isinstance(op, ModuleOp | DeviceModuleBase):
        for inner in op.body.block.ops:
            yield from _defined_functions(inner)
