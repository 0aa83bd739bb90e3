"""The ops that give a TTNN module its structure. Each base serves `ttcore` and `tt`."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block, Region
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, NoTerminator, SymbolOpInterface, SymbolTable
from xdsl.utils.exceptions import ParseError

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.ttcore.system import DeviceAttr, DeviceBase


class ModuleWrapper(IRDLOperation):
    """Holds the `builtin.module` of one kind of processor."""

    body = region_def("single_block")

    traits = traits_def(IsolatedFromAbove(), NoTerminator(), SymbolTable())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict_with_keyword()
        body = parser.parse_region()
        if not body.blocks:
            body.add_block(Block())
        return cls.create(attributes=attributes.data if attributes else {}, regions=[body])

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_empty_block=False)


class DeviceModuleBase(ModuleWrapper):
    """The functions that run on the chip."""


class CPUModuleBase(ModuleWrapper):
    """Functions hoisted to the host. A body in dialects that cannot be parsed is kept as text."""

    source = opt_prop_def(StringAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, start = parser.lexer.input.content, parser.pos
        scope = dict(parser.ssa_values), parser.blocks, parser.forward_block_references
        dialects = list(parser._parser_state.dialect_stack)
        try:
            return super().parse(parser)
        except ParseError:
            end = text.closing_brace(source, start) if source.startswith("{", start) else None
            if end is None:
                raise
        parser.ssa_values, parser.blocks, parser.forward_block_references = scope
        parser.forward_ssa_references.clear()
        parser._parser_state.dialect_stack[:] = dialects
        parser._resume_from(end)
        properties = {"source": StringAttr(source[start:end])}
        return cls.create(properties=properties, regions=[Region(Block())])

    def print(self, printer: Printer) -> None:
        if self.source is None:
            super().print(printer)
        else:
            printer.print_string(f" {self.source.data}", indent=0)


class DeviceOpBase(IRDLOperation):
    """Names the device: its grid of workers and the mesh of chips that it spans."""

    sym_name = prop_def(StringAttr)
    device_attr = prop_def(DeviceBase)

    traits = traits_def(SymbolOpInterface())

    @staticmethod
    def attribute_class() -> type[DeviceBase]:
        return DeviceAttr

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        parser.parse_punctuation("=")
        device = cls.attribute_class()
        properties = {"device_attr": device(device.parse_parameter(parser)), "sym_name": name}
        return cls.create(properties=properties, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        printer.print_string(" = ")
        self.device_attr.print_parameter(printer)
        printer.print_op_attributes(self.attributes)


class LoadCachedBase(IRDLOperation):
    """The results of a const-eval function, which runs once."""

    callee = prop_def(SymbolRefAttr)
    inputs = var_operand_def()
    outputs = var_result_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        with parser.in_parens():
            callee = SymbolRefAttr(parser.parse_symbol_name())
            parser.parse_punctuation(",")
            inputs = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, parser.parse_unresolved_operand
            )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start, types = parser.pos, parser.parse_function_type()
        return cls.create(
            operands=parser.resolve_operands(inputs, types.inputs.data, start),
            result_types=types.outputs.data,
            properties={"callee": callee},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        with printer.in_parens():
            printer.print_attribute(self.callee)
            printer.print_string(", ")
            with printer.in_square_brackets():
                printer.print_list(self.inputs, printer.print_ssa_value)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)


@irdl_op_definition
class DeviceModuleOp(DeviceModuleBase):
    name = "ttcore.device_module"


@irdl_op_definition
class CPUModuleOp(CPUModuleBase):
    name = "ttcore.cpu_module"


@irdl_op_definition
class DeviceOp(DeviceOpBase):
    name = "ttcore.device"


@irdl_op_definition
class LoadCachedOp(LoadCachedBase):
    name = "ttcore.load_cached"
