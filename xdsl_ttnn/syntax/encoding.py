"""Takes the text of an IR file, and says what a file is if it is not text."""

from __future__ import annotations

from xdsl_ttnn.dialects.limits import MAX_FILE_BYTES
from xdsl_ttnn.dialects.provenance import Source
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.reading import plain_newlines, to_text

_FLATBUFFER_IDS = (b"TTNN", b"TTM0", b"TTSY")
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")


def decode(data: bytes | str, filename: str) -> str:
    """Returns the text with plain newlines. Refuses a file that is too large or binary."""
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
        data = to_text(data)
    data = plain_newlines(data.removeprefix("\ufeff"))  # text from a caller may keep its mark
    if "\0" in data:
        position = Source(filename, data).position(data.index("\0"))
        message = "the file is binary, not MLIR text: it holds a NUL byte"
        raise TTNNError(message, position, ("if it is text, save it as UTF-8",))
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
