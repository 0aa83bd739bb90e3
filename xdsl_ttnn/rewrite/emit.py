"""Writes plain programs as new functions and modules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    ModuleOp,
    NameLoc,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import AttrSizedOperandSegments, VariadicDef

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import (
    chip_of,
    device_of,
    device_op,
    get_device_op,
    mesh_shape_of,
    system_desc,
)
from xdsl_ttnn.dialects.ttcore import tt
from xdsl_ttnn.dialects.ttcore.attributes import ArgumentTypeAttr
from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.dialects.ttnn.creation import CreationOp
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter

LOAD_CACHED = "ttcore.load_cached"
_CALLS = (LOAD_CACHED, "func.call")


def emit_module(
    programs: Sequence[Program],
    chip: Chip = WORMHOLE,
    syntax: Syntax | None = None,
    mesh_shape: Shape = (1, 1),
) -> ModuleOp:
    """A program that another loads with `ttcore.load_cached` becomes a const-eval function."""
    writer = OpWriter(chip, syntax or Syntax())
    calls = (step.call for program in programs for step in program.steps)
    cached = {call.attrs["callee"] for call in calls if call.kind == LOAD_CACHED}
    module = ModuleOp([emit_function(p, writer, mesh_shape, p.name in cached) for p in programs])
    _describe_machine(module, writer, mesh_shape)
    return module


def name_the_chip(scope: Scope) -> None:
    """A plan holds for one chip, so a module with no system description gets that chip's."""
    if scope.functions and chip_of(scope.module) is None:
        holder = cast(ModuleOp, scope.functions[0].parent_op())
        _describe_machine(holder, OpWriter(scope.chip, scope.syntax), mesh_shape_of(scope.module))


def _describe_machine(module: ModuleOp, writer: OpWriter, mesh_shape: Shape) -> None:
    description = system_desc(writer.chip, mesh_shape, writer.syntax)
    module.attributes[description.name] = description
    if device_of(module) is None and (first := module.body.block.first_op) is not None:
        device = device_op(writer.chip, mesh_shape, writer.syntax)
        module.body.block.insert_op_before(device, first)


def emit_function(
    program: Program, writer: OpWriter, mesh_shape: Shape = (1, 1), const_eval: bool = False
) -> FuncOp:
    """Ops get the device that they need, and their origin's name as their location.

    An argument's entry in `value_names` becomes its `ttir.name`, unless it is an SSA name.
    """
    block = Block(arg_types=[writer.type(tensor) for tensor in program.arguments])
    device = get_device_op(mesh_shape)
    block.add_op(device)
    values: dict[int, SSAValue] = dict(enumerate(block.args))
    for step in program.steps:
        if step.call.kind != "get_device":
            op = _emit_step(step, [values[n] for n in step.operands], device.results[0], writer)
            values.update(zip(step.results, op.results, strict=True))
            block.add_op(op)
    if device.results[0].first_use is None:
        block.erase_op(device)
    returned = [values[number] for number in program.returned]
    block.add_op(ReturnOp(*returned))
    function = FuncOp(
        program.name,
        (block.arg_types, [value.type for value in returned]),
        Region(block),
        "private" if const_eval else None,
        arg_attrs=None if const_eval else _argument_attributes(program, writer.syntax),
    )
    if writer.syntax.named_grid_maps:
        role = "const_eval" if const_eval else "forward_device"
        function.attributes["tt.function_type"] = StringAttr(role)
    elif const_eval:
        function.attributes["const_eval"] = UnitAttr()
    return function


def _argument_attributes(program: Program, syntax: Syntax) -> ArrayAttr[DictionaryAttr]:
    role_class = tt.ArgumentTypeAttr if syntax.namespace == "tt" else ArgumentTypeAttr
    dictionaries = []
    for number in range(len(program.arguments)):
        role = "parameter" if number in program.constant_arguments else "input"
        entries: dict[str, Attribute] = {role_class.name: role_class(role)}
        if (name := program.value_names.get(number)) and not name.startswith("%"):
            entries["ttir.name"] = StringAttr(name)
        dictionaries.append(DictionaryAttr(entries))
    return ArrayAttr(dictionaries)


def _emit_step(
    step: Step, operands: list[SSAValue], device: SSAValue, writer: OpWriter
) -> Operation:
    call, types = step.call, [writer.type(tensor) for tensor in step.call.results]
    if call.kind in _CALLS:
        load_cached = tt.LoadCachedOp if writer.syntax.namespace == "tt" else ttcore.LoadCachedOp
        properties = {"callee": SymbolRefAttr(call.attrs["callee"])}
        kind = load_cached if call.kind == LOAD_CACHED else CallOp
        op: Operation = kind.create(operands=operands, result_types=types, properties=properties)
    else:
        op = writer.create(*_completed(call, operands, device), types)
    if step.origin and step.origin.name:
        op.location = NameLoc(StringAttr(step.origin.name), NoneAttr())
    return op


def _completed(
    call: Call, operands: list[SSAValue], device: SSAValue
) -> tuple[Call, list[SSAValue]]:
    """Adds what a plain call leaves out: the device, and which optional operands are there."""
    kind = OPS.get(f"ttnn.{call.kind}")
    if kind is None:
        return call, operands
    definition = kind.get_irdl_definition()
    for index, (name, operand) in enumerate(definition.operands):
        if name == "device" and (
            issubclass(kind, CreationOp) or not isinstance(operand, VariadicDef)
        ):
            operands = [*operands, device] if index else [device, *operands]
    segmented = any(isinstance(option, AttrSizedOperandSegments) for option in definition.options)
    if segmented and "operandSegmentSizes" not in call.attrs:
        sizes = tuple(int(index < len(operands)) for index in range(len(definition.operands)))
        call = call.with_attrs(operandSegmentSizes=sizes)
    return call, operands
