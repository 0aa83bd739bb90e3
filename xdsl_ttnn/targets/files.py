"""Writes output files whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from xdsl_ttnn.errors import Position, TTNNError


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def write_files(texts: Mapping[str, str]) -> None:
    """Writes each text to its path. No file is replaced until all of them are on the disk."""
    drafts: dict[str, str] = {}
    try:
        for path, text in texts.items():
            with _blaming(path):
                if _is_stream(path):
                    with open(path, "ab") as stream:
                        stream.write(encode(text))
                else:
                    folder = os.path.dirname(os.path.realpath(path))
                    drafts[path] = os.path.join(folder, f".ttnn-{os.urandom(8).hex()}.tmp")
                    _write_draft(drafts[path], path, encode(text))
        for path, draft in drafts.items():
            with _blaming(path):
                os.replace(draft, os.path.realpath(path))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.unlink(draft)


def _is_stream(path: str) -> bool:
    """Devices, pipes and open descriptors cannot be replaced, only written to."""
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _write_draft(draft: str, path: str, data: bytes) -> None:
    with open(draft, "xb") as stream:
        if os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY))  # a rename would ignore write protection
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TTNNError(f"cannot write the file: {error.strerror}", Position(path)) from None
