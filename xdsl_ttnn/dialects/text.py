"""Bracket matching and small literals, for attribute bodies that are taken apart as text.

Each function raises `ValueError` on malformed text.
"""

from __future__ import annotations

import math
import re
import struct

from xdsl_ttnn.dialects.limits import MAX_NESTING

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
ALIAS_USE = re.compile(rf"{STRING}|([#!][A-Za-z_][\w$-]*+)(?![.<])")

_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
_BRACKET = re.compile(rf'{STRING}|//[^\n]*|->|[<>]=(?=\s)|[<>()\[\]{{}}"]')
_BRACKET_OR_COMMA = re.compile(rf"{_BRACKET.pattern}|,")
_NO_BRACE = rf'[^{{}}"/]++|{STRING}|//[^\n]*+|["/]'
_NEXT_BRACE = re.compile(rf"(?:{_NO_BRACE}|\{{(?:{_NO_BRACE})*+\}})*+([{{}}])")
_SPACE = re.compile(rf"({STRING})|([<(\[{{])?(?:\s|//[^\n]*)++([>)\]}},])?")
_UNTIDY = re.compile(r"[\n\t]|//|^ | $")
_STRAY_SPACE = re.compile(r"[ <(] | [>),]|\w <")
_SPACE_BEFORE_BODY = re.compile(rf"({STRING})|(?<=\w) (?=<)")
_FIELD = re.compile(r"([A-Za-z_][\w.$]*)\s*=\s*")
_DIMENSIONS = re.compile(r"(?:-?\d{1,20}(?:\s*x\s*-?\d{1,20})*)?", re.ASCII)
_INTEGER = re.compile(r"-?\d{1,20}", re.ASCII)
_KEYWORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_QUALIFIER = re.compile(r"#[\w.]+")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def shorten(text: str) -> str:
    """The text in quotes, cut to fit in a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def closing(text: str, start: int) -> int:
    """The index just past the bracket that closes the one at `start`."""
    expected: list[str] = []
    for match in _BRACKET.finditer(text, start):
        token = match[0]
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
            if len(expected) > MAX_NESTING:
                raise ValueError(f"brackets nest deeper than the limit of {MAX_NESTING}")
        elif token == '"':
            raise ValueError("a string is not closed")
        elif len(token) == 1:
            if not expected or token != expected.pop():
                raise ValueError(f"unbalanced '{token}'")
            if not expected:
                return match.end()
    raise ValueError(f"'{text[start : start + 1]}' is never closed")


def closing_brace(text: str, start: int) -> int | None:
    """Like `closing`, for a region in any dialect: only braces count. None if it never closes."""
    depth, position = 1, start + 1
    while depth:
        match = _NEXT_BRACE.match(text, position)
        if match is None:
            return None
        depth += 1 if match[1] == "{" else -1
        position = match.end()
    return position


def spans(text: str) -> list[tuple[int, int]]:
    """The stretches between the commas that are outside all brackets."""
    found, depth, start = [], 0, 0
    for match in _BRACKET_OR_COMMA.finditer(text):
        token = match[0]
        if token == ",":
            if not depth:
                found.append((start, match.start()))
                start = match.end()
        elif token in _CLOSERS:
            depth += 1
        elif token in ">)]}":
            depth -= 1
    if found or text.strip():
        found.append((start, len(text)))
    return found


def split(text: str) -> list[str]:
    items = [text[start:end].strip() for start, end in spans(text)]
    if "" in items:
        raise ValueError(f"a comma too many in {shorten(text)}")
    return items


def tidy(text: str) -> str:
    """Puts text that is wrapped or has comments on one line, spaced as MLIR would."""
    return _respaced(text) if _UNTIDY.search(text) else text


def normalized(text: str) -> str:
    """Spaces any text as MLIR would, so that decoders need to match only that spelling."""
    if _UNTIDY.search(text) or _STRAY_SPACE.search(text):
        return _SPACE_BEFORE_BODY.sub(lambda match: match[1] or "", _respaced(text))
    return text


def _respaced(text: str) -> str:

    def respace(match: re.Match[str]) -> str:
        return match[1] or (match[2] or "") + (match[3] or "") or " "

    return _SPACE.sub(respace, text).strip()


def field(item: str) -> tuple[str, str]:
    """The key and value of `key = value`. The key is empty for an item that has none."""
    match = _FIELD.match(item)
    return (match[1], item[match.end() :]) if match else ("", item)


def inside(text: str, brackets: str = "<>") -> str:
    """What `<...>` or `#dialect.name<...>` holds."""
    name = _QUALIFIER.match(text)
    start = name.end() if name else 0
    if text[start : start + 1] != brackets[0] or closing(text, start) != len(text):
        raise ValueError(f"expected '{brackets[0]}...{brackets[1]}', found {shorten(text)}")
    return text[start + 1 : -1].strip()


def integer(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise ValueError(f"expected an integer, found {shorten(text)}")
    return int(text)


def boolean(text: str) -> bool:
    return keyword(text, ("true", "false")) == "true"


def keyword(text: str, choices: tuple[str, ...] = ()) -> str:
    """A bare word, which must be among the choices if there are any."""
    if choices and text not in choices:
        raise ValueError(f"expected one of {', '.join(choices)}, found {shorten(text)}")
    if not _KEYWORD.fullmatch(text):
        raise ValueError(f"expected a keyword, found {shorten(text)}")
    return text


def dimensions(text: str) -> tuple[int, ...]:
    if not _DIMENSIONS.fullmatch(text):
        raise ValueError(f"expected dimensions such as 8x8, found {shorten(text)}")
    return tuple(map(int, text.split("x"))) if text else ()


def format_dimensions(sizes: tuple[int, ...]) -> str:
    return "x".join(map(str, sizes))


def float32(text: str) -> float:
    """The value of `1.5 : f32`, or of its bits in hexadecimal."""
    number = text.partition(":")[0].strip()
    try:
        hexadecimal = number.startswith("0x")
        bits = struct.pack("I", int(number, 16)) if hexadecimal else struct.pack("f", float(number))
    except (ValueError, OverflowError, struct.error):
        raise ValueError(f"expected an f32, found {shorten(text)}") from None
    return float(struct.unpack("f", bits)[0])


def format_float32(value: float) -> str:
    bits = struct.pack("f", value)
    if math.isfinite(value):
        for text in (f"{value:.6e}", f"{value:.8e}"):
            if struct.pack("f", float(text)) == bits:
                return f"{text} : f32"
    return f"0x{struct.unpack('I', bits)[0]:08X} : f32"


def unquote(literal: str) -> str:
    """The value of a string literal. MLIR escapes each byte of UTF-8 that is not ASCII."""
    if "\\" not in literal:
        return literal[1:-1]

    def unescape(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes([int(match[1], 16)])
        if match[1] not in _ESCAPED:
            raise ValueError(f"unknown escape in the string {shorten(literal)}")
        return _ESCAPED[match[1]]

    return _ESCAPE.sub(unescape, literal[1:-1].encode()).decode(errors="replace")
