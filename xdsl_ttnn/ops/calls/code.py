"""Python text. Whatever comes from the input passes through `literal`, `choice` or `comment`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

WIDTH = 100
INDENT = "    "
_COMMENT_LENGTH = 300
T = TypeVar("T")


class Unwritable(Exception):
    """Why an op has no Python form."""


class Code(str):
    """Text of our own, which goes into the script as it is. A plain `str` is quoted."""


class Invocation(NamedTuple):
    function: str
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(self.parts)})"


Expression = Code | Invocation


def invoke(function: str, /, *arguments: Any, **keywords: Any) -> Invocation:
    """Keywords that are None are left out."""
    named = (f"{key}={literal(value)}" for key, value in keywords.items() if value is not None)
    return Invocation(function, (*map(literal, arguments), *named))


def literal(value: Any) -> Code:
    if isinstance(value, Code | Invocation):
        return Code(value)
    if isinstance(value, float) and not math.isfinite(value):
        return Code(f'float("{value}")')
    if value is None or isinstance(value, int | float | str):
        return Code(ascii(value))
    if type(value) is list:
        return Code(f"[{', '.join(map(literal, value))}]")
    if type(value) is tuple:
        return Code(f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})")
    raise Unwritable(f"the meaning of {escaped(str(getattr(value, 'text', value)))} is unknown")


def choice(table: Mapping[str, T], key: Any, what: str) -> T:
    if key not in table:
        raise Unwritable(f"the ttnn library has no {what} '{escaped(str(key))}'")
    return table[key]


def members(owner: str, names: str) -> dict[str, Code]:
    """An enum's members, by their names in lower case."""
    return {name.lower(): Code(f"{owner}.{name}") for name in names.split()}


def escaped(text: str) -> str:
    """Printable ASCII on one line."""
    shown = text if len(text) <= _COMMENT_LENGTH else text[:_COMMENT_LENGTH] + "..."
    return shown.encode("unicode_escape").decode("ascii")


def comment(text: str) -> str:
    return f"# {escaped(text)}"


def statement(head: str, value: Expression, indent: str = "") -> list[str]:
    """A call that is too long for one line has its arguments on as few more as will do."""
    line = f"{indent}{head}{value}"
    if len(line) <= WIDTH or not isinstance(value, Invocation):
        return [line]
    lines: list[str] = []
    for part in value.parts:
        if lines and len(lines[-1]) + len(part) + 2 <= WIDTH:
            lines[-1] += f" {part},"
        else:
            lines.append(f"{indent}{INDENT}{part},")
    return [f"{indent}{head}{value.function}(", *lines, f"{indent})"]
