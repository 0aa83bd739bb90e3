"""Writes plain programs as new functions and modules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    UnitAttr,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import chip_of, device_of, device_op, mesh_shape_of, system_desc
from xdsl_ttnn.dialects.ttcore import tt
from xdsl_ttnn.dialects.ttcore.attributes import ArgumentTypeAttr
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.program import LOAD_CACHED
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter


def emit_module(
    programs: Sequence[Program],
    chip: Chip = WORMHOLE,
    syntax: Syntax | None = None,
    mesh_shape: Shape = (1, 1),
) -> ModuleOp:
    """A program that another loads with `ttcore.load_cached` becomes a const-eval function."""
    writer = OpWriter(chip, syntax or Syntax(), mesh_shape)
    calls = (step.call for program in programs for step in program.steps)
    cached = {call.attrs["callee"] for call in calls if call.kind == LOAD_CACHED}
    module = ModuleOp([emit_function(p, writer, p.name in cached) for p in programs])
    _describe_machine(module, writer)
    return module


def name_the_chip(scope: Scope) -> None:
    """A plan holds for one chip, so a module with no system description gets that chip's."""
    if scope.functions and chip_of(scope.module) is None:
        holder = cast(ModuleOp, scope.functions[0].parent_op())
        _describe_machine(holder, OpWriter(scope.chip, scope.syntax, mesh_shape_of(scope.module)))


def _describe_machine(module: ModuleOp, writer: OpWriter) -> None:
    description = system_desc(writer.chip, writer.mesh_shape, writer.syntax)
    module.attributes[description.name] = description
    if device_of(module) is None and (first := module.body.block.first_op) is not None:
        device = device_op(writer.chip, writer.mesh_shape, writer.syntax)
        module.body.block.insert_op_before(device, first)


def emit_function(program: Program, writer: OpWriter, const_eval: bool = False) -> FuncOp:
    """Ops get the device that they need, and their origin's name as their location.

    An argument's entry in `value_names` becomes its `ttir.name`, unless it is an SSA name.
    """
    block = Block(arg_types=[writer.type(tensor) for tensor in program.arguments])
    values: dict[int, SSAValue] = dict(enumerate(block.args))
    for step in program.steps:
        if step.call.kind != "get_device":
            name = step.origin.name if step.origin else ""
            op = writer.write(step.call, [values[n] for n in step.operands], block, name=name)
            values.update(zip(step.results, op.results, strict=True))
            block.add_op(op)
    returned = [values[number] for number in program.returned]
    function = function_of(program.name, block, returned, writer.syntax, const_eval)
    if not const_eval:
        function.arg_attrs = _argument_attributes(program, writer.syntax)
    return function


def function_of(
    name: str, block: Block, returned: Sequence[SSAValue], syntax: Syntax, const_eval: bool = False
) -> FuncOp:
    """Ends the block with a return, and makes it the body of a function that states its role."""
    block.add_op(ReturnOp(*returned))
    signature = block.arg_types, [value.type for value in returned]
    function = FuncOp(name, signature, Region(block), "private" if const_eval else None)
    if syntax.named_grid_maps:
        role = "const_eval" if const_eval else "forward_device"
        function.attributes["tt.function_type"] = StringAttr(role)
    elif const_eval:
        function.attributes["const_eval"] = UnitAttr()
    return function


def const_eval_names(function: FuncOp) -> Iterator[str]:
    """Yields the unused names for a function's const-eval functions."""
    module = cast(ModuleOp, function.parent_op())
    taken = {op.sym_name.data for op in module.ops if isinstance(op, FuncOp)}
    names = (f"{function.sym_name.data}_const_eval_{number}" for number in count())
    return (name for name in names if name not in taken)


def update_signature(function: FuncOp) -> None:
    """Gives a function the types that its arguments and its return now have."""
    returned = cast(ReturnOp, function.get_return_op()).operand_types
    function.function_type = FunctionType.from_lists(function.body.block.arg_types, returned)


def argument_role(role: str, syntax: Syntax) -> dict[str, Attribute]:
    """The attribute that marks an argument as an input, a parameter or a constant."""
    role_class = tt.ArgumentTypeAttr if syntax.namespace == "tt" else ArgumentTypeAttr
    return {role_class.name: role_class(role)}


def _argument_attributes(program: Program, syntax: Syntax) -> ArrayAttr[DictionaryAttr]:
    dictionaries = []
    for number in range(len(program.arguments)):
        role = "parameter" if number in program.constant_arguments else "input"
        entries = argument_role(role, syntax)
        if (name := program.value_names.get(number)) and not name.startswith("%"):
            entries["ttir.name"] = StringAttr(name)
        dictionaries.append(DictionaryAttr(entries))
    return ArrayAttr(dictionaries)
