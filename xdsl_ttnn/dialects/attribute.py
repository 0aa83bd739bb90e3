"""Bases for attributes whose parameter is typed, hashable Python data.

tt-mlir adds and retires fields every few weeks, so a body is split into its items before they are
decoded, and an item that we don't know is kept as its text.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import ClassVar, Generic, TypeVar

from xdsl.ir import Attribute, BuiltinAttribute, Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.limits import MAX_EXPANDED_BYTES

_Value = TypeVar("_Value", bound=Hashable)


def expand_aliases(parser: AttrParser, body: str) -> str:
    """The text with each alias written out, as xDSL's printer defines none."""
    size = len(body)

    def expand(match: re.Match[str]) -> str:
        nonlocal size
        if match[1] is None:
            return match[0]
        if match[1] not in parser.attribute_aliases:
            raise ValueError(f"undefined symbol alias '{match[1]}'")
        expanded = str(parser.attribute_aliases[match[1]])
        size += len(expanded)
        if size > MAX_EXPANDED_BYTES:
            raise ValueError(f"its aliases expand past the limit of {MAX_EXPANDED_BYTES:,} bytes")
        return expanded

    return text.ALIAS_USE.sub(expand, body)


class DecodedAttr(Data[_Value], ABC, Generic[_Value]):
    """`#dialect.name<body>`, where the subclass says what the body means."""

    @classmethod
    @abstractmethod
    def decode(cls, body: str) -> _Value:
        """Raises `ValueError` if the body is malformed."""

    @classmethod
    @abstractmethod
    def encode(cls, value: _Value) -> str: ...

    def unknown_fields(self) -> tuple[str, ...]:
        return ()

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Value:
        source, start = parser.lexer.input.content, parser.pos
        if not source.startswith("<", start):
            parser.raise_error(f"expected '<' after {cls.name}")
        try:
            end = text.closing(source, start)
            body = text.normalized(source[start + 1 : end - 1])
            value = cls.decode(expand_aliases(parser, body))
        except ValueError as error:
            parser.raise_error(f"invalid {cls.name}: {error}", start)
        parser._resume_from(end)
        return value

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.encode(self.data)}>")


class KeywordAttr(DecodedAttr[str]):
    """An enum. One without `KEYWORDS` takes any, since tt-mlir keeps adding to it."""

    KEYWORDS: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def decode(cls, body: str) -> str:
        return text.keyword(body, cls.KEYWORDS)

    @classmethod
    def encode(cls, value: str) -> str:
        return value


@irdl_attr_definition
class VerbatimAttr(Data[str], BuiltinAttribute):
    """An attribute that is kept as its text: a dense constant, or one that xDSL cannot parse."""

    name = "ttcore.verbatim"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        parser.raise_error(f"{cls.name} has no syntax of its own")

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data, indent=0)

    def print_builtin(self, printer: Printer) -> None:
        self.print_parameter(printer)


def unknown_fields(attribute: Attribute) -> tuple[str, ...]:
    return attribute.unknown_fields() if isinstance(attribute, DecodedAttr) else ()
