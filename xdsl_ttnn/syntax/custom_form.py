"""An unknown op in a syntax of its own: its text is kept, with holes for its operands."""

from __future__ import annotations

import re
from collections.abc import Iterable

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_ttnn.dialects import text
from xdsl_ttnn.syntax.attribute_parser import AttributeParser
from xdsl_ttnn.syntax.pieces import statement_end

TEMPLATE = "custom_form__"

_VALUE = re.compile(rf"{text.STRING}|%([\w$.-]+)(?:#(\d{{1,9}}))?")
_MARK = re.compile(rf"{text.STRING}|->|:|\bloc\(|[<(\[{{]")


def parse_custom_form(parser: AttributeParser, cls: type[Operation]) -> Operation:
    """The result types are the last ones, after `->` or else after `:`, as in most dialects."""
    bound = parser._parse_op_result_list()
    start = parser.pos
    end, types_at, location_at = _landmarks(parser, start)
    count = sum(size for _, size in bound)
    types = _result_types(parser, types_at, location_at)[-count:] if count and types_at else []
    if len(types) != count:
        parser.raise_error(
            "cannot tell the result types of this unknown op: "
            "print the file with --mlir-print-op-generic",
            start,
        )
    spelled = text.tidy(parser.text[start:location_at])
    operands = [_operand(parser, each, start) for each in _VALUE.finditer(spelled) if each[1]]
    parser._resume_from(location_at)
    op = cls.create(
        operands=operands,
        result_types=types,
        attributes={TEMPLATE: StringAttr(spelled)},
        location=parser.parse_optional_location() if location_at < end else None,
    )
    index = 0
    for span, size in bound:
        parser._register_ssa_definition(span.text[1:], op.results[index : index + size], span)
        index += size
    return op


def _landmarks(parser: AttributeParser, start: int) -> tuple[int, int, int]:
    """Where the op ends, where its last types start, and where its location does."""
    end = min(statement_end(parser.source, start), len(parser.lexer.input))
    position, types_at = start, 0
    while match := _MARK.search(parser.text, position, end):
        position = match.end()
        if match[0] == "loc(":
            return end, types_at, match.start()
        if match[0] in ("->", ":"):
            types_at = position
        elif match[0] in "<([{":
            position = parser.closing(match.start())
    return end, types_at, end


def _result_types(parser: AttributeParser, start: int, end: int) -> list[Attribute]:
    parser._resume_from(start)
    bracketed = parser.text.startswith("(", parser.pos)
    delimiter = parser.Delimiter.PAREN if bracketed else parser.Delimiter.NONE
    types: list[Attribute] = [*parser.parse_comma_separated_list(delimiter, parser.parse_type)]
    return types if parser.pos >= end else []


def _operand(parser: AttributeParser, use: re.Match[str], start: int) -> SSAValue:
    values, index = parser.ssa_values.get(use[1], ()), int(use[2] or 0)
    if index >= len(values):
        parser.raise_error(
            f"use of undefined value {use[0]}: if this unknown op defines it, "
            "print the file with --mlir-print-op-generic",
            start,
        )
    return values[index]


def fill_template(template: str, operands: Iterable[str]) -> str:
    names = iter(operands)
    return _VALUE.sub(lambda use: next(names) if use[1] else use[0], template)
