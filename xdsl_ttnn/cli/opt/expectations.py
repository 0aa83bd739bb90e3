"""`--verify-diagnostics`: compares diagnostics with mlir-opt's `expected-error` comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl_ttnn.errors import Diagnostic, Position, TTNNError

_COMMENT = re.compile(
    r"//\s*expected-(error|warning|remark|note)(-re)?\s*(?:@([-+]\d{1,9}|above|below|unknown))?"
    r"\s*\{\{(.*)\}\}"
)


class Expectation(NamedTuple):
    severity: str
    line: int  # 0 for a diagnostic about the whole file
    text: str
    pattern: re.Pattern[str]
    written_at: Position


def expectations(text: str, filename: str) -> list[Expectation]:
    lines = text.split("\n") if "expected-" in text else []
    found = []
    for number, line in enumerate(lines, 1):
        if comment := _COMMENT.search(line):
            severity, is_regex, anchor, message = comment.groups()
            position = Position(filename, number, comment.start() + 1)
            pattern = _regex(message, position) if is_regex else re.compile(re.escape(message))
            target = _target(lines, number, anchor)
            found.append(Expectation(severity, target, message, pattern, position))
    return found


def _regex(message: str, position: Position) -> re.Pattern[str]:
    """Text is literal, but for the parts in double braces."""
    parts = re.split(r"\{\{(.*?)\}\}", message)
    source = "".join(f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))
    try:
        return re.compile(source)
    except re.error as error:
        raise TTNNError(f"invalid regular expression: {error}", position) from None


def _target(lines: Sequence[str], number: int, anchor: str | None) -> int:
    if anchor == "unknown":
        return 0
    if anchor not in ("above", "below"):
        return number + int(anchor or 0)
    step = 1 if anchor == "below" else -1
    number += step
    while 1 <= number <= len(lines) and _COMMENT.search(lines[number - 1]):
        number += step
    return number


def mismatches(
    expected: Sequence[Expectation], produced: Sequence[Diagnostic]
) -> Iterator[Diagnostic]:
    """An error for each diagnostic that was not expected, and each one that did not come."""
    waiting = list(expected)

    def meet(severity: str, line: int, message: str) -> bool:
        here = [e for e in expected if (e.severity, e.line) == (severity, line)]
        met = [e for e in here if e.pattern.search(message)]
        waiting[:] = [e for e in waiting if e not in met]
        return bool(met)

    for diagnostic in produced:
        severity, message, position, notes = diagnostic
        line = position.line if position else 0
        for note in notes:
            meet("note", line, note)
        if not meet(severity, line, message):
            yield Diagnostic("error", f"unexpected {severity}: {message}", position, notes)
    for missed in waiting:
        message = f'expected {missed.severity} "{missed.text}" was not produced'
        yield Diagnostic("error", message, missed.written_at)
