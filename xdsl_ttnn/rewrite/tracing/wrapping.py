"""Moves a function's device work into a trace, in the form of the module's tt-mlir."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerType,
    Signedness,
    StringAttr,
    TensorType,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.plain import mesh_shape_of, op_name
from xdsl_ttnn.dialects.provenance import note_position, position_of
from xdsl_ttnn.dialects.ttnn import GetDeviceOp
from xdsl_ttnn.dialects.ttnn.attributes import TraceIdAttr
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.ops.trace import CaptureOrExecuteTrace
from xdsl_ttnn.rewrite.emit import argument_role, function_of, update_signature
from xdsl_ttnn.rewrite.lift import body_of, readers_of
from xdsl_ttnn.rewrite.logical.context import kind_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.tracing.region import ADVICE, Region, creates, region_of
from xdsl_ttnn.rewrite.writer import OpWriter

_TRACE_ID = TensorType(IntegerType(32, Signedness.UNSIGNED), (), TraceIdAttr())
_UNMARKED = DictionaryAttr({})
_ON_QUEUE = {"blocking": False, "cq_id": 0}


def add_traces(scope: Scope) -> list[Diagnostic]:
    """Traces each entry function. Returns warnings."""
    entries = [f for f in scope.inference_functions() if not scope.callers[f]]
    regions, warnings = {}, []
    for function in entries:
        name, position = f"@{function.sym_name.data}", position_of(function)
        if any(op_name(op).endswith("_trace") for op in function.body.ops):
            warnings.append(Diagnostic("warning", f"{name} is traced already", position))
            continue
        _create_in_dram(function, scope)
        if not (region := region_of(function, scope)).inside:
            warnings.append(Diagnostic("warning", f"{name} has no work to trace", position))
        else:
            regions[function] = region
            if left := region.left_out:
                message = f"{len(left)} ops stay outside the trace, because of work on the host"
                warnings.append(Diagnostic("warning", message, position_of(left[0]), (ADVICE,)))
    if regions and (generation := scope.syntax.generation) not in CaptureOrExecuteTrace.generations:
        message = f"tt-mlir had no traces in syntax generation {generation}, and cannot read this"
        note = "-t python and ttnn-run can"
        warnings.append(Diagnostic("warning", message, position_of(entries[0]), (note,)))
    for function, region in regions.items():
        _Wrapper(function, region, scope).run()
    return warnings


def _create_in_dram(function: FuncOp, scope: Scope) -> None:
    """The host fills a new tensor before the trace, so one in L1 is moved there in its turn."""
    writer = OpWriter(scope.chip, scope.syntax)
    for op in filter(creates, list(function.body.ops)):
        planned = op.results[0].type
        if (tensor := scope.tensor(planned)) and tensor.placement.in_l1:
            staged = tensor.at(dram(tensor.tiled))
            made = Rewriter.replace_value_with_new_type(op.results[0], writer.type(staged, planned))
            writer.repeat_type(op, Call(kind_of(op), EMPTY, (), (staged,)))
            call = Call("to_memory_config", EMPTY, (staged,), (tensor,))
            move = writer.create(call, [], [planned])
            made.replace_all_uses_with(move.results[0])
            move.operands = [made]
            Rewriter.insert_op(move, InsertPoint.after(op))
            if scope.explicit_frees:
                Rewriter.insert_op(writer.free(made), InsertPoint.after(move))


class _Wrapper:
    def __init__(self, function: FuncOp, region: Region, scope: Scope) -> None:
        self.function, self.region, self.scope = function, region, scope
        self.writer = OpWriter(scope.chip, scope.syntax, mesh_shape_of(scope.module))
        self.frees = scope.explicit_frees
        # Since August 2026, a function of its own allocates slots for the results too.
        self.has_result_slots = scope.syntax.attribute_generation == NEWEST
        self.inputs = region.inputs
        if self.has_result_slots:
            self.inputs = sorted(self.inputs, key=region.staged.__contains__)
        self.kept = len(self.inputs) - len(region.staged)
        self.slot_types = [value.type for value in self.inputs]
        self.result_types = [value.type for value in region.results]
        self.given_types = [self._given_type(value) for value in self.inputs]
        self.marks = [self._marks(value) for value in self.inputs]
        siblings = cast(Block, function.parent).ops
        taken = [op.sym_name.data for op in siblings if isinstance(op, FuncOp)]
        names = (f"trace_{number}_{function.sym_name.data}" for number in count())
        self.name = next(n for n in names if not any(old.endswith(n) for old in taken))

    def run(self) -> None:
        block, ops, terminator = body_of(self.function)
        for op in (*ops, terminator):
            block.detach_op(op)
        block.add_ops(self.region.before)
        self.device = cast(Operation, self.writer.device(block).owner)
        body = self._body()
        callees = {"execute_callee": f"execute_{self.name}"}
        callees["capture_callee"] = f"run_and_capture_{self.name}"
        if self.has_result_slots:
            callees["allocate_slots_callee"] = f"allocate_slots_{self.name}"
            self._define_allocation(callees["allocate_slots_callee"])
            self._define_capture_into_slots(callees["capture_callee"])
        else:
            self._define_capture(callees["capture_callee"])
        self._define_replay(callees["execute_callee"])
        self._add_trace_op(block, body, callees)
        block.add_ops([*self.region.after, terminator])
        update_signature(self.function)

    def _tensor(self, type: Attribute) -> Tensor:
        return cast(Tensor, self.scope.tensor(type))

    def _given_type(self, value: SSAValue) -> Attribute:
        """Returns the type in which the trace op takes an input."""
        if value not in self.region.staged:
            return value.type
        tensor = self._tensor(value.type)
        return self.writer.type(tensor.at(HOST._replace(tiled=tensor.tiled)), value.type)

    def _marks(self, value: SSAValue) -> DictionaryAttr:
        if not isinstance(value, BlockArgument):
            constant = DictionaryAttr(argument_role("constant", self.scope.syntax))
            return _UNMARKED if value in self.region.staged else constant
        return self.function.arg_attrs.data[value.index] if self.function.arg_attrs else _UNMARKED

    def _add(
        self,
        block: Block,
        kind: str,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute] = (),
        **attrs: object,
    ) -> Sequence[SSAValue]:
        sides = ([value.type for value in operands], types)
        tensors = (tuple(filter(None, map(self.scope.tensor, side))) for side in sides)
        op = self.writer.create(Call(kind, Record(**attrs), *tensors), operands, types)
        op.location = self.function.location
        note_position(op, self.function)
        block.add_op(op)
        return op.results

    def _free(self, block: Block, values: Sequence[SSAValue]) -> None:
        for value in values if self.frees else ():
            block.add_op(self.writer.free(value))

    def _start(self, types: Sequence[Attribute]) -> tuple[Block, SSAValue]:
        """Returns a new function's block, and its device."""
        device = self.device.clone()
        return Block([device], arg_types=types), device.results[0]

    def _define(
        self,
        name: str,
        role: str,
        block: Block,
        returned: Sequence[SSAValue],
        marks: Sequence[DictionaryAttr] = (),
    ) -> None:
        function = function_of(name, block, returned, self.scope.syntax)
        function.sym_visibility, function.location = StringAttr("private"), self.function.location
        function.attributes = {}
        if "tt.function_type" in self.function.attributes or self.scope.syntax.named_grid_maps:
            function.attributes["tt.function_type"] = StringAttr(f"trace_{role}")
        if any(mark.data for mark in marks):
            function.arg_attrs = ArrayAttr([*marks, *[_UNMARKED] * (len(block.args) - len(marks))])
        note_position(function, self.function)
        cast(Block, self.function.parent).insert_op_before(function, self.function)

    def _body(self) -> Block:
        """Moves the ops into the traced function, which keeps their names and positions."""
        region = self.region
        result_slots = self.result_types if self.has_result_slots else []
        block, device = self._start([*self.slot_types, *result_slots])
        inner = dict(zip(self.inputs, block.args, strict=False))
        for op in region.inside:
            own = (device if isinstance(v.owner, GetDeviceOp) else v for v in op.operands)
            op.operands = [inner.get(value, value) for value in own]
            block.add_op(op)
        if not device.uses:
            block.erase_op(cast(Operation, device.owner))
        if self.has_result_slots:
            for result, slot in zip(region.results, block.args[len(inner) :], strict=True):
                self._add(block, "copy", [result, slot])
            self._free(block, region.results)
        returned = () if self.has_result_slots else region.results
        self._define(self.name, "main", block, returned, self.marks)
        return block

    def _new_slot(self, block: Block, device: SSAValue, type: Attribute) -> SSAValue:
        return self._add(block, "empty", [device], [type], shape=self._tensor(type).shape)[0]

    def _define_allocation(self, name: str) -> None:
        block, device = self._start(self.slot_types[: self.kept])
        types = *self.slot_types[self.kept :], *self.result_types
        slots = [*block.args, *[self._new_slot(block, device, type) for type in types]]
        self._define(name, "allocate_slots", block, slots, self.marks[: self.kept])

    def _define_capture_into_slots(self, name: str) -> None:
        kept, on_host = self.kept, self.given_types[self.kept :]
        block, device = self._start([*on_host, *self.slot_types, *self.result_types])
        given, slots = block.args[: len(on_host)], block.args[len(on_host) :]
        writes = zip(given, slots[kept:], strict=False)
        trace_id, _ = self._capture(block, device, writes, slots, ())
        marks = [*self.marks[kept:], *self.marks[:kept]]
        self._define(name, "run_and_capture", block, [trace_id], marks)

    def _define_capture(self, name: str) -> None:
        block, device = self._start(self.given_types)
        writes: dict[SSAValue, SSAValue] = {
            given: self._new_slot(block, device, value.type)
            for given, value in zip(block.args, self.inputs, strict=True)
            if value in self.region.staged
        }
        slots = [writes.get(given, given) for given in block.args]
        trace_id, made = self._capture(block, device, writes.items(), slots, self.result_types)
        self._define(name, "run_and_capture", block, [trace_id, *slots, *made], self.marks)

    def _capture(
        self,
        block: Block,
        device: SSAValue,
        writes: Iterable[tuple[SSAValue, SSAValue]],
        slots: Sequence[SSAValue],
        types: Sequence[Attribute],
    ) -> tuple[SSAValue, Sequence[SSAValue]]:
        """Fills the slots, runs the function to compile it, captures it, and replays it once."""
        for pair in writes:
            self._add(block, "write_tensor", pair, (), **_ON_QUEUE)
        self._free(block, self._add(block, "func.call", slots, types, callee=self.name))
        (trace_id,) = self._add(block, "begin_trace_capture", [device], [_TRACE_ID], cq_id=0)
        results = self._add(block, "func.call", slots, types, callee=self.name)
        self._add(block, "end_trace_capture", [device, trace_id], cq_id=0)
        self._add(block, "execute_trace", [device, trace_id], (), **_ON_QUEUE)
        return trace_id, results

    def _define_replay(self, name: str) -> None:
        block, device = self._start([_TRACE_ID])
        self._add(block, "execute_trace", [device, *block.args], (), **_ON_QUEUE)
        self._define(name, "execute", block, ())

    def _add_trace_op(self, block: Block, body: Block, callees: dict[str, str]) -> None:
        pairs = zip(self.inputs, self.given_types, strict=True)
        staged = {v: self._on_host(block, v, t) for v, t in pairs if v in self.region.staged}
        attrs: dict[str, object] = dict(callees)
        if self.scope.syntax.generation == NEWEST:
            attrs[SEGMENT_SIZES] = 1, len(self.inputs), 0  # and no semaphores
        operands = [*self.device.results, *(staged.get(value, value) for value in self.inputs)]
        made = self._add(block, CaptureOrExecuteTrace.kind, operands, self.result_types, **attrs)
        self._free(
            block, [value for value in staged.values() if isinstance(value.owner, Operation)]
        )
        for old, new in zip(self.region.results, made, strict=True):
            old.replace_uses_with_if(new, lambda use: use.operation.parent is not body)

    def _on_host(self, block: Block, value: SSAValue, type: Attribute) -> SSAValue:
        """An argument that only the trace reads is taken from the host in the first place."""
        if isinstance(value, BlockArgument) and not readers_of(value):
            return Rewriter.replace_value_with_new_type(value, type)
        return self._add(block, "from_device", [value], [type])[0]
