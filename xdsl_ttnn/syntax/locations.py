"""Parses locations, whose aliases tt-mlir mostly defines after their use."""

from __future__ import annotations

import re
from typing import TypeVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute

from xdsl_ttnn.dialects.attribute import VerbatimAttr
from xdsl_ttnn.dialects.limits import MAX_NESTING
from xdsl_ttnn.dialects.text import STRING, closing, shorten, unquote

_Attr = TypeVar("_Attr", bound=Attribute)
_NONE = NoneAttr()
_HEAD = re.compile(
    rf"\s*(?:(?P<alias>#[\w$-]+)|(?P<string>{STRING})\s*"
    r"(?::(?P<line>\d{1,18})(?::(?P<column>\d{1,18}))?(?: to \d*:\d+)?|(?P<child>\())?"
    r"|(?P<callsite>callsite\s*\()|(?P<fused>fused)\s*|unknown)\s*"
)


def unchecked(cls: type[_Attr], **parameters: object) -> _Attr:
    """An attribute that is right by construction. IRDL's checks would cost ten times as much."""
    attribute = object.__new__(cls)
    vars(attribute).update(parameters)
    return attribute


def parse_location(text: str, aliases: dict[str, LocationAttr]) -> LocationAttr:
    """What stands inside `loc(...)`. Raises `ValueError`."""
    location, end = _parse(text, 0, aliases, 0)
    if end != len(text):
        raise ValueError(f"unexpected {shorten(text[end:])} in a location")
    return location


def _parse(
    text: str, start: int, aliases: dict[str, LocationAttr], depth: int
) -> tuple[LocationAttr, int]:
    if depth > MAX_NESTING:
        raise ValueError(f"a location nests deeper than the limit of {MAX_NESTING}")
    match = _HEAD.match(text, start)
    if match is None:
        raise ValueError(f"expected a location, found {shorten(text[start:])}")
    end = match.end()
    if alias := match["alias"]:
        if alias not in aliases:
            raise ValueError(f"undefined location alias '{alias}': is the file truncated?")
        return aliases[alias], end
    if match["string"]:
        name = unchecked(StringAttr, data=unquote(match["string"]))
        if match["line"]:
            line, column = (IntAttr(int(match[key] or 0)) for key in ("line", "column"))
            return unchecked(FileLineColLoc, filename=name, line=line, column=column), end
        if not match["child"]:
            return unchecked(NameLoc, desc=name, location=_NONE), end
        child, end = _parse(text, end, aliases, depth + 1)
        return unchecked(NameLoc, desc=name, location=child), _expect(text, end, ")")
    if match["callsite"]:
        callee, end = _parse(text, end, aliases, depth + 1)
        caller, end = _parse(text, _expect(text, end, "at"), aliases, depth + 1)
        return unchecked(CallSiteLoc, callee=callee, caller=caller), _expect(text, end, ")")
    if match["fused"]:
        return _parse_fused(text, end, aliases, depth)
    return unchecked(UnknownLoc), end


def _parse_fused(
    text: str, start: int, aliases: dict[str, LocationAttr], depth: int
) -> tuple[LocationAttr, int]:
    metadata: Attribute = _NONE
    if text.startswith("<", start):
        end = closing(text, start)
        metadata, start = VerbatimAttr(text[start + 1 : end - 1]), end
    parts: list[Attribute] = []
    end = _expect(text, start, "[")
    while not text.startswith("]", end):
        part, end = _parse(text, _expect(text, end, ",") if parts else end, aliases, depth + 1)
        parts.append(part)
    fused = unchecked(FusedLoc, locations=ArrayAttr(parts), metadata=metadata)
    return fused, _expect(text, end, "]")


def _expect(text: str, start: int, token: str) -> int:
    if not text.startswith(token, start):
        raise ValueError(f"expected '{token}' in a location, found {shorten(text[start:])}")
    end = start + len(token)
    while text[end : end + 1].isspace():
        end += 1
    return end
