"""Cuts a file into aliases, top-level ops and the log around them, without parsing any."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from xdsl_ttnn.dialects.provenance import Source
from xdsl_ttnn.dialects.text import STRING, closing, closing_brace
from xdsl_ttnn.errors import TTNNError

Kind = Literal["alias", "location", "module", "op", "resources", "log"]


class Piece(NamedTuple):
    kind: Kind
    start: int
    end: int
    name: str = ""  # of an alias, with its sigil
    value: int = 0  # where an alias's value starts


_CORE = r"(?:ttcore|tt)\.(?:device_module|cpu_module|device)"
_START = re.compile(
    r"[^\S\n]*+(?:"
    rf"(?P<location>#[\w$-]++) = (?P<flat>loc\((?:{STRING}|[^\"()\n]++|\([#\w ]*+\))*+\))(?=\n)"
    r"|(?P<alias>[#!][A-Za-z_][\w$-]*+)\s*=\s*(?P<wrapped>loc\s*\()?"
    r'|(?P<module>(?:builtin\.)?module\s*(?:\{|attributes\s*\{|@)|"builtin\.module"\s*\()'
    rf'|(?P<op>func\.func\s++(?:\w+\s++)?(?:@|//|\Z)|{_CORE}\s*[{{@]|"(?:func\.func|{_CORE})"\s*\()'
    r"|(?P<resources>\{-#)"
    r")"
)
_OUTER_TOKEN = re.compile(rf"{STRING}|//[^\n]*|->|[<(\[{{\n]")
_LINE_END = re.compile(r"[^\S\n]*+(?://[^\n]*+)?\n")
_REGION = re.compile(r"(\(\s*)?\{")
_WHOLE_OP = re.compile(r'(?m)^[ \t]*+((?:%[^=\n]*+= )?"\w+\.[\w.]+"?\(.* : \(.*)\n')
_GAP = r"(?:\s|//[^\n]*+)*+"
_ANY_GAP = re.compile(_GAP)
_MORE_TYPES = r"loc\(|:\s+[(!t]|->\s+(?:[(!]|tensor<)|(?:ins|outs)\("
_AFTER_BODY = re.compile(rf"{_GAP}(?={_MORE_TYPES})")
_BEFORE_BODY = re.compile(rf"{_GAP}(?={_MORE_TYPES}|(?:attributes\s*|[<(])?\{{(?!-#))")
_PLAIN_LOG = re.compile(
    r'(?:(?![^\S\n]*+(?:module|builtin\.|func\.|tt|return|[#!%"]))[^\n{}#]*+\n)++'
)
_OPEN_END = re.compile(r"(?:->|[=:,]|\b(?:module|attributes|func|private|public))\s*$")
_STRAY_IR = re.compile(r'\s*(?:%[\w#:, %]+= |"\w+\.\w+"\(|return\b(?: %|$)|\}\s*(?:loc\(|$))')
_UNKNOWN_OP = re.compile(
    r"\s*[a-z][\w.]*(?: @\S+)?(?: attributes \{.*\})? \{$|#(?:ttnn|loc)\w*\s*$"
)
# As `print("IR:", module)` leaves it: a label, then the first alias or the module's first line.
_LABEL = re.compile(
    r"(?![^\S\n]*+//)[^\n]{0,300}?: "
    r"(?=#\w++ = (?:#tt|loc\()|module (?:@\S++ )?(?:attributes \{.*\} )?\{\n)"
)
_TRUNCATED = "the file is truncated, or a bracket is missing: save it again in full"


def statement_end(source: Source, start: int) -> int:
    """The end of the op or alias at `start`, which may be wrapped over lines."""
    text, position = source.text, start
    # Only an op that has yet to open its body goes on with a brace. Else that starts a log line.
    continuation = _BEFORE_BODY if _START.match(text, start) else _AFTER_BODY
    while match := _OUTER_TOKEN.search(text, position):
        token, position = match[0], match.end()
        if token == "\n" or token.startswith("//"):
            last = text[max(start, match.start() - 40) : match.start()]
            more = (_ANY_GAP if _OPEN_END.search(last) else continuation).match(text, position)
            if more is None:
                return match.start() - (len(last) - len(last.rstrip()))
            position = more.end()
        elif token in "<([{":
            position = _skip_brackets(source, match.start())
            if text[position - 1] == "}" and text.find("\n", match.start(), position) >= 0:
                continuation = _AFTER_BODY
    return max(start, len(text.rstrip()))


def _skip_brackets(source: Source, start: int) -> int:
    """Regions hold any dialect's syntax, so only their braces are matched."""
    text = source.text
    regions = _REGION.match(text, start)
    if regions is None:
        try:
            return closing(text, start)
        except ValueError as error:
            cut_short = "never closed" in str(error) or "\n" not in text[start:].rstrip()
            advice = f": {_TRUNCATED}" if cut_short and "limit" not in str(error) else ""
            raise TTNNError(f"{error}{advice}", source.position(start)) from None
    end = closing_brace(text, regions.end() - 1)
    if end is None:
        _check_op_lines(source, start, len(text))
        opened = source.position(regions.end() - 1)
        raise TTNNError(
            f"unexpected end of file: {_TRUNCATED}",
            source.position(len(text.rstrip())),
            (f"the '{{' at line {opened.line}, column {opened.column} is never closed",),
        )
    return end


def _check_op_lines(source: Source, start: int, end: int) -> None:
    """Where braces don't add up, an op with a bracket or a quote too few is the likely cause."""
    for match in _WHOLE_OP.finditer(source.text, start, end):
        line = re.sub(rf"{STRING}|//.*", "", match[1])
        if '"' in line:
            raise TTNNError("a string is not closed", source.position(match.start(1)))
        if line.count("{") != line.count("}"):
            raise TTNNError(
                "the braces of this op are not balanced", source.position(match.start(1))
            )


def pieces(source: Source) -> Iterator[Piece]:
    text, position, open_braces = source.text, 0, 0
    while position < len(text):
        match = _START.match(text, position)
        if match is None:
            if plain := _LABEL.match(text, position) or _PLAIN_LOG.match(text, position):
                end = plain.end()
            else:
                end = text.find("\n", position) + 1 or len(text)
                open_braces = _check_log_line(source, position, text[position:end], open_braces)
            yield Piece("log", position, end)
            position = end
            continue
        piece = _piece(source, match)
        yield piece
        line_end = _LINE_END.match(text, piece.end)
        position = line_end.end() if line_end else piece.end


def _piece(source: Source, match: re.Match[str]) -> Piece:
    if match["location"]:
        start, value = match.start("location"), match.start("flat")
        return Piece("location", start, match.end(), match["location"], value)
    if match["alias"]:
        value = match.start("wrapped") if match["wrapped"] else match.end()
        kind: Kind = "location" if match["wrapped"] else "alias"
        return Piece(
            kind, match.start("alias"), statement_end(source, value), match["alias"], value
        )
    start = match.start(match.lastgroup or 0)
    if match["resources"]:
        end = source.text.find("#-}", start)
        if end < 0:
            raise TTNNError(f"'{{-#' is never closed: {_TRUNCATED}", source.position(start))
        return Piece("resources", start, end + 3)
    return Piece("module" if match["module"] else "op", start, statement_end(source, start))


def _check_log_line(source: Source, start: int, line: str, open_braces: int) -> int:
    """IR must not be skipped as if it were a log. Counts the braces that the log has opened."""
    if line.lstrip().startswith("//"):
        return open_braces
    if not open_braces and (_STRAY_IR.match(line) or _UNKNOWN_OP.match(line)):
        _check_op_lines(source, 0, start)
        raise TTNNError(
            "expected a module, a function or an alias: the file is damaged or truncated here",
            source.position(start + len(line) - len(line.lstrip())),
        )
    return max(0, open_braces + line.count("{") - line.count("}"))


def scopes(source: Source) -> list[list[Piece]]:
    """The pieces, in groups that share aliases. Each dump in a log defines its own anew."""
    found: list[list[Piece]] = [[]]
    defined: set[str] = set()
    for piece in pieces(source):
        if piece.name in defined:
            moved = _header_of_next(found[-1], piece, source)
            found.append(moved)
            defined = {each.name for each in moved if each.name}
        found[-1].append(piece)
        if piece.name:
            defined.add(piece.name)
    return found


def _header_of_next(scope: list[Piece], again: Piece, source: Source) -> list[Piece]:
    """Takes from the scope's end the aliases that belong to the next dump."""
    ops = [index for index, piece in enumerate(scope) if piece.kind in ("module", "op")]
    if not ops:
        raise TTNNError(f"redefinition of alias '{again.name}'", source.position(again.start))
    cut = ops[-1] + 1
    while cut < len(scope) and scope[cut].kind in ("location", "resources", "log"):
        cut += 1
    logs = [index for index in range(ops[-1] + 1, cut) if scope[index].kind == "log"]
    if logs and all(piece.kind != "resources" for piece in scope[logs[-1] : cut]):
        cut = logs[-1] + 1
    moved = scope[cut:]
    del scope[cut:]
    if any(piece.name == again.name for piece in moved):
        raise TTNNError(f"redefinition of alias '{again.name}'", source.position(again.start))
    return moved
