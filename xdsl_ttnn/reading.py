"""Turns the bytes of a user's file into text."""

from __future__ import annotations

import json
import re
from pathlib import Path

from xdsl_ttnn.errors import Position, TTNNError


def to_text(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or UTF-32. A stray byte becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), errors="replace")


def plain_newlines(text: str) -> str:
    return re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def read_text(path: str | Path, what: str) -> str:
    """Reads a file with plain newlines. `what` names it in errors, as in "the report"."""
    position = Position(str(path))
    try:
        text = to_text(Path(path).read_bytes())
    except OSError as error:
        raise TTNNError(f"cannot read {what}: {error.strerror}", position) from None
    if "\0" in text:
        raise TTNNError(f"cannot read {what}: not a text file; save it as UTF-8", position)
    return plain_newlines(text)
