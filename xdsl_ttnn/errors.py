"""The one exception that users see, and the places it can point at."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Position(NamedTuple):
    """A place in an input file. Line and column count from 1; 0 means the file as a whole."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


class Diagnostic(NamedTuple):
    severity: str  # error, warning or remark
    message: str
    position: Position | None = None
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = f"{self.position}: " if self.position else ""
        notes = "".join(f"\n  note: {note}" for note in self.notes)
        return f"{place}{self.severity}: {self.message}{notes}"


class TTNNError(Exception):
    """Bad input or an impossible request. Prints as `file:line:column: error: message`."""

    def __init__(
        self, message: str, position: Position | None = None, notes: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", message, position, notes)

    def __str__(self) -> str:
        return str(self.diagnostic)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Returns "; did you mean 'x'?" for the names nearest to a mistyped one, or nothing."""
    from difflib import get_close_matches

    names = list(dict.fromkeys(known))
    containing = [name for name in names if word and word in name]
    near = list(dict.fromkeys(get_close_matches(word, names, n=1, cutoff=0.5) + containing))[:3]
    return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""
