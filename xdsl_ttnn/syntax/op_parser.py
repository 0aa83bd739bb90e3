"""Reads ops. One that stands on a line in generic form, as nearly all do, skips xDSL's lexer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    UnregisteredOp,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span

from xdsl_ttnn.dialects.limits import MAX_NESTING
from xdsl_ttnn.dialects.provenance import Provenance, Source, note
from xdsl_ttnn.dialects.ttnn import TTNNOp
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.syntax.attribute_parser import AttributeParser
from xdsl_ttnn.syntax.custom_form import parse_custom_form

_Attr = TypeVar("_Attr", bound=Attribute)
_NAME = r"%(?:\d++|[A-Za-z$._-][\w$.-]*+)"
_LINE = re.compile(
    rf'\s*+(?P<op>(?:(?P<result>{_NAME}) = )?"(?P<name>\w+\.[\w.]+)"\((?P<operands>[^)\n]*)\))'
    r"(?P<rest> [^\n]*)(?=\n(?!\s*loc\b))",
    re.ASCII,
)
_TYPE = re.compile(r"tensor<[^<>]*+(?:<[^<>]*+>[^<>]*+)?>|![\w.]++")
_CUSTOM_NAME = re.compile(r"(?:%[^=\n]*=\s*)?([A-Za-z_][\w.$]*)")
_NO_CUSTOM_FORM = (UnregisteredOp, TTNNOp)  # in a custom form, these are kept as text
_Dictionary = dict[str, Attribute]


class _Form(NamedTuple):
    """All of an op's line but its values and its location."""

    cls: type[Operation]
    properties: _Dictionary
    attributes: _Dictionary
    operand_types: tuple[Attribute, ...]
    result_types: tuple[Attribute, ...]


class OpParser(AttributeParser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source)
        self._forms: dict[tuple[str, str], _Form] = {}
        self._dictionaries: dict[str, tuple[_Dictionary, _Dictionary]] = {}
        self._names: dict[Operation | Block, list[str]] = {}
        self._depth = 0
        self._in_cpu_module = False

    def operation_between(self, start: int, end: int) -> Operation:
        """A top-level op. What follows it may be a log, so the lexer stops at its end."""
        self.read_up_to(end)
        self._resume_from(start)
        op = self.parse_operation()
        if self.pos < end:
            self.raise_error("expected the end of the line after the op")
        return op

    def _parse_block_body(self, block: Block) -> None:
        while True:
            start = position = self.pos
            while (match := _LINE.match(self.text, position)) and (op := self._read_line(match)):
                block.add_op(op)
                position = match.end()
            self._resume_from(position if position > start else start)
            if (op := self.parse_optional_operation()) is None:
                return
            block.add_op(op)

    def _read_line(self, match: re.Match[str]) -> Operation | None:
        """None if anything is unusual or wrong: the general parser then reads or reports it."""
        _, result, name, operand_text, rest = match.groups()
        location, cut = None, rest.rfind(" loc(")
        try:
            if cut >= 0 and rest[-1] == ")":
                location, rest = self.location_at(rest[cut + 5 : -1], match.start()), rest[:cut]
            form = self._forms.get((name, rest)) or self._form(name, rest, match.start("rest"))
        except ParseError:
            return None
        if form is None or len(form.result_types) != (result is not None):
            return None
        operands = self._known_operands(operand_text, form.operand_types)
        if operands is None or (result and result[1:] in self.ssa_values):
            return None
        op = form.cls.create(
            operands=operands,
            result_types=form.result_types,
            properties=form.properties,
            attributes=form.attributes,
            location=location,
        )
        note(op, Provenance(self.source, match.start("op"), (result,) if result else ()))
        if result:
            self.ssa_values[result[1:]] = (op.results[0],)
        return op

    def _known_operands(self, spelled: str, types: Sequence[Attribute]) -> list[SSAValue] | None:
        names = spelled.split(", ") if spelled else []
        if len(names) != len(types):
            return None
        operands = []
        for name, expected in zip(names, types, strict=True):
            values = self.ssa_values.get(name[1:]) if name[:1] == "%" else None
            if values is not None:
                value = values[0]
            else:
                group, _, index = name.partition("#")
                values = self.ssa_values.get(group[1:], ()) if name[:1] == "%" else ()
                if not (index.isascii() and index.isdigit() and int(index[:9]) < len(values)):
                    return None
                value = values[int(index)]
            if value.type is not expected and value.type != expected:
                return None
            operands.append(value)
        return operands

    def _form(self, name: str, rest: str, start: int) -> _Form | None:
        head, colon, signature = rest.rpartition(" : (")
        inputs, arrow, outputs = signature.partition(") -> ")
        if not colon or not arrow or not outputs:
            return None
        dictionaries = self._dictionaries.get(head) or self._read_dictionaries(head, start)
        start += len(head) + len(colon)
        operand_types = self._types(inputs, start)
        start += len(inputs) + len(arrow)
        result_types = () if outputs == "()" else self._types(outputs, start)
        if dictionaries is None or operand_types is None or result_types is None:
            return None
        cls, (properties, attributes) = self._get_op_by_name(name), dictionaries
        if issubclass(cls, TTNNOp) and cls.SPEC.former_operands is not None:
            return None
        if (
            issubclass(cls, IRDLOperation)
            and attributes.keys() & cls.get_irdl_definition().properties
        ):
            return None
        form = _Form(cls, properties, attributes, operand_types, result_types)
        self._forms[name, rest] = form
        return form

    def _read_dictionaries(self, head: str, start: int) -> tuple[_Dictionary, _Dictionary] | None:
        properties, attributes, position, end = {}, {}, start, start + len(head)
        if head.startswith(" <{"):
            position = self.closing(start + 2) + 1
            if self.text[position - 1] != ">":
                return None
            properties = self.dictionary(start + 2, position - 1)
        if self.text.startswith(" {", position):
            opening, position = position + 1, self.closing(position + 1)
            attributes = self.dictionary(opening, position)
        if position != end:
            return None
        self._dictionaries[head] = properties, attributes
        return properties, attributes

    def _types(self, spelled: str, start: int) -> tuple[Attribute, ...] | None:
        items = _TYPE.findall(spelled)
        if ", ".join(items) != spelled:
            return None
        types = []
        for item in items:
            types.append(self.attribute_at(item, start))
            start += len(item) + len(", ")
        return tuple(types)

    def parse_operation(self) -> Operation:
        start = self.pos
        custom = _CUSTOM_NAME.match(self.text, start)
        name = custom[1] if custom else ""
        op: Operation
        if custom and name == "func.func" and custom.start(1) == start:
            self._resume_from(custom.end())
            op = self._parse_function()
        elif custom and "." in name and issubclass(self._get_op_by_name(name), _NO_CUSTOM_FORM):
            if self._in_cpu_module:
                self.raise_error("unknown custom form")  # so the whole module is kept as text
            op = parse_custom_form(self, UnregisteredOp.with_name(name))
        else:
            outer = self._in_cpu_module
            self._in_cpu_module |= name.endswith(".cpu_module")
            op = super().parse_operation()
            self._in_cpu_module = outer
        note(op, Provenance(self.source, start, tuple(self._names.pop(op, ()))))
        return op

    def _parse_generic_operation(self, op_type: type[Operation]) -> Operation:
        """Reads an op with the operands that tt-mlir once gave it as an unknown op."""
        op = super()._parse_generic_operation(op_type)
        if not isinstance(op, TTNNOp) or op.SPEC.former_operands is None:
            return op
        sizes = op.properties.get(SEGMENT_SIZES)
        count = len(sizes) if isinstance(sizes, DenseArrayBase) else len(op.operands)
        if count != op.SPEC.former_operands:
            return op
        unknown = UnregisteredOp.with_name(op.name).create(
            operands=op.operands,
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
            location=op.location,
        )
        op.erase()
        return unknown

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if "." not in name.strip("."):
            known = {"module": "builtin.module", "return": "func.return", "call": "func.call"}
            if name not in known:
                self.raise_error(
                    f"expected an op, found '{name}'", max(0, self.pos - len(name) - 1)
                )
            name = known[name]
        return super()._get_op_by_name(name)

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        start = self.pos
        if self._depth >= MAX_NESTING:
            self.raise_error(f"regions nest deeper than the limit of {MAX_NESTING}")
        self._depth += 1
        try:
            region = super().parse_optional_region(arguments)
        finally:
            self._depth -= 1
        for block in region.blocks if region else ():
            note(block, Provenance(self.source, start, tuple(self._names.pop(block, ()))))
        return region

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if not values:
            self.raise_error(f"%{name} names no results", span)
        super()._register_ssa_definition(name, values, span)
        names = [f"%{name}#{index}" for index in range(len(values))]
        self._names.setdefault(values[0].owner, []).extend(names if names[1:] else [f"%{name}"])

    def resolve_operand(self, operand: UnresolvedOperand, type: _Attr) -> SSAValue[_Attr]:
        """TTNN has no branches, so a value is defined before its use."""
        if operand.operand_name not in self.ssa_values:
            self.raise_error(f"use of undefined value {operand.span.text}", operand.span)
        return super().resolve_operand(operand, type)

    def _parse_function(self) -> FuncOp:
        """xDSL's own parser drops the argument attributes of a declaration."""
        properties: _Dictionary = {}
        if (visibility := self.parse_optional_visibility_keyword()) is not None:
            properties["sym_visibility"] = visibility
        properties["sym_name"] = self.parse_symbol_name()
        arguments: list[Parser.Argument] = []
        inputs = self.parse_comma_separated_list(
            self.Delimiter.PAREN, lambda: self._parse_input(arguments)
        )
        outputs = self._parse_outputs() if self.parse_optional_punctuation("->") else []
        for key, entries in (("arg_attrs", inputs), ("res_attrs", outputs)):
            if any(attributes for _, attributes in entries):
                properties[key] = ArrayAttr([DictionaryAttr(each) for _, each in entries])
        types = ([type for type, _ in entries] for entries in (inputs, outputs))
        properties["function_type"] = FunctionType.from_lists(*types)
        attributes = {}
        if self.parse_optional_keyword("attributes"):
            attributes = self.parse_optional_dictionary_attr_dict()
        outer, self.ssa_values = self.ssa_values, {}
        body = self.parse_optional_region(arguments) or Region()
        self.ssa_values = outer
        return FuncOp.create(
            properties=properties,
            attributes=attributes,
            regions=[body],
            location=self.parse_optional_location(),
        )

    def _parse_input(self, arguments: list[Parser.Argument]) -> tuple[Attribute, _Dictionary]:
        argument = self.parse_optional_argument()
        type = self.parse_type() if argument is None else argument.type
        attributes = self.parse_optional_dictionary_attr_dict()
        location = self.parse_optional_location()
        if argument is not None:
            argument.location = location
            arguments.append(argument)
        return type, attributes

    def _parse_outputs(self) -> list[tuple[Attribute, _Dictionary]]:
        outputs = self.parse_optional_comma_separated_list(
            self.Delimiter.PAREN,
            lambda: (
                cast(Attribute, self.parse_type()),
                self.parse_optional_dictionary_attr_dict(),
            ),
        )
        return [(self.parse_type(), {})] if outputs is None else outputs
