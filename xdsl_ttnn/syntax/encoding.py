"""From a file's bytes to its text."""

from __future__ import annotations

import codecs

from xdsl_ttnn.dialects.limits import MAX_FILE_BYTES
from xdsl_ttnn.dialects.provenance import Source
from xdsl_ttnn.errors import Position, TTNNError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_FLATBUFFER_IDS = (b"TTNN", b"TTM0", b"TTSY")
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")


def decode(data: bytes | str, filename: str) -> str:
    """The text, with plain newlines. Refuses binary files, and says what they are."""
    start = Position(filename, 1, 1)
    if len(data) > MAX_FILE_BYTES:
        raise TTNNError(
            f"the file is past the limit of {MAX_FILE_BYTES >> 20} MiB: "
            "print it with --mlir-elide-elementsattrs-if-larger=16",
            start,
        )
    if isinstance(data, bytes):
        if problem := _binary_format(data):
            raise TTNNError(problem, start)
        data = _to_text(data, start)
    if data.startswith("\ufeff"):
        data = data[1:]
    if "\r" in data:
        data = data.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in data:
        position = Source(filename, data).position(data.index("\0"))
        raise TTNNError("the file is binary, not MLIR text: it holds a NUL byte", position)
    return data


def _binary_format(data: bytes) -> str:
    if data.startswith(b"ML\xefR"):
        return "the file is MLIR bytecode: convert it to text with `ttmlir-opt FILE -o FILE.mlir`"
    # The identifier follows a root offset, and the size if the buffer starts with that.
    if b"\0" in data[:8] and any(data[at : at + 4] in _FLATBUFFER_IDS for at in (4, 8)):
        return (
            "the file is a compiled flatbuffer, not MLIR text: "
            "use the TTNN IR that `ttmlir-translate --ttnn-to-flatbuffer` was given"
        )
    if data.startswith(_ARCHIVES):
        return "the file is compressed: unpack it first"
    return ""


def _to_text(data: bytes, start: Position) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and len(data) >= 4 and data[:4].count(0) == 2:
        encoding = {b"\0\0": "utf-16-be"}.get(data[:4:2], "utf-16-le")  # without its mark
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding is None:
            # Bytes that are not UTF-8 can only be in comments and strings. Windows wrote them.
            return data.decode("cp1252", errors="replace")
        raise TTNNError(f"the file is not valid {encoding}: {error.reason}", start) from None
