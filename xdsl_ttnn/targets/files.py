"""Writes output files whole or not at all."""

from __future__ import annotations

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from xdsl_ttnn.errors import Position, TTNNError

Content = str | Callable[[BinaryIO], object]  # text, or what writes a file too large to hold twice


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def read_arrays(path: str) -> dict[str, Any]:
    """`arr_0`, which NumPy names an array that was saved by position, stands for `arg0`."""
    import numpy as np

    try:
        with open(path, "rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            return {re.sub(r"^arr_(?=\d+$)", "arg", name): archive[name] for name in archive.files}
    except OSError as error:
        raise TTNNError(f"cannot read the file: {error.strerror}", Position(path)) from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise TTNNError("this is not an .npz file of numbers", Position(path)) from None


def write_arrays(arrays: Mapping[str, Any], stream: BinaryIO) -> None:
    """An .npz file. `np.savez` would take an array that is named `file` for its own argument."""
    import numpy as np

    with zipfile.ZipFile(stream, "w") as archive:
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, values)


def write_files(contents: Mapping[str, Content]) -> None:
    """Writes each to its path. No file is replaced until all of them are on the disk."""
    drafts: dict[str, str] = {}
    try:
        for path, content in contents.items():
            with _blaming(path):
                if _is_stream(path):
                    with open(path, "ab") as stream:
                        _write(content, stream)
                else:
                    folder = os.path.dirname(os.path.realpath(path))
                    drafts[path] = os.path.join(folder, f".ttnn-{os.urandom(8).hex()}.tmp")
                    _write_draft(drafts[path], path, content)
        for path, draft in drafts.items():
            with _blaming(path):
                os.replace(draft, os.path.realpath(path))
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                os.unlink(draft)


def _write(content: Content, stream: BinaryIO) -> None:
    if isinstance(content, str):
        stream.write(encode(content))
    else:
        content(stream)


def _is_stream(path: str) -> bool:
    """Devices, pipes and open descriptors cannot be replaced, only written to."""
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def _write_draft(draft: str, path: str, content: Content) -> None:
    with open(draft, "xb") as stream:
        if os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY))  # a rename would ignore write protection
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        _write(content, stream)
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
