"""The worker process, seen from our side: started on demand, and again after it fails."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import signal
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from pathlib import Path

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import L1_SMALL_BYTES, Chip
from xdsl_ttnn.opmodel.library.home import HOW_TO_GET_IT, home, interpreter
from xdsl_ttnn.opmodel.library.wire import Json
from xdsl_ttnn.opmodel.library.worker.board import BOARDS

QUERY_SECONDS = 60.0
START_SECONDS = 300.0
_BOOTSTRAP = "import sys; sys.path.append(sys.argv.pop(1)); from worker.serve import main; main()"


def worker_command(chip: Chip, python: str | None = None) -> list[str]:
    if (chip.arch, chip.rows, chip.columns) not in BOARDS:
        boards = ", ".join(f"{arch} {rows}x{columns}" for arch, rows, columns in BOARDS)
        raise TTNNError(
            f"ttnn has no mock device for {chip.arch} with {chip.rows}x{chip.columns} cores",
            notes=(f"it has {boards}",),
        )
    board = home() / "boards", chip.arch, chip.rows, chip.columns, L1_SMALL_BYTES
    arguments = map(str, (Path(__file__).parent, *board))
    return [python or interpreter(), "-I", "-B", "-c", _BOOTSTRAP, *arguments]


class _Failure(Exception):
    """Completes the sentence "the library ..."."""


class _Process:
    def __init__(self, command: Sequence[str]) -> None:
        with contextlib.ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile())
            pipe = subprocess.PIPE
            self._child = stack.enter_context(
                subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=self._log)
            )
            stack.callback(self._child.kill)
            assert self._child.stdin and self._child.stdout
            self._requests, self._replies = self._child.stdin, self._child.stdout
            self._selector = stack.enter_context(selectors.DefaultSelector())
            self._selector.register(self._replies, selectors.EVENT_READ)
            self.stop = weakref.finalize(self, stack.pop_all().close)

    def send(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` will find out why
            self._requests.write(line.encode() + b"\n")

    def receive(self, seconds: float) -> Json:
        deadline, data = time.monotonic() + seconds, b""
        while not data.endswith(b"\n"):
            if not self._selector.select(deadline - time.monotonic()):
                raise _Failure(f"gave no answer in {seconds:g} s")
            chunk = os.read(self._replies.fileno(), 1 << 20)
            if not chunk:
                raise _Failure(self._cause_of_death())
            data += chunk
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError):
            raise _Failure("gave a garbled answer") from None

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode
        if status and status < 0:
            return f"crashed ({signal.strsignal(-status)})"
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join(["exited", *last_words])


class Worker:
    def __init__(self, command: Sequence[str], seconds: float = QUERY_SECONDS) -> None:
        self._command = command
        self._seconds = seconds
        self._process: _Process | None = None
        self._version = ""

    @property
    def version(self) -> str:
        """Of the library that the worker has."""
        if not self._version:
            self.start()
        return self._version

    def start(self) -> None:
        """Opens the mock device now, or raises the reason why it cannot be opened."""
        self._running()

    def reply(self, request: str) -> Json:
        """The reply to one line of JSON. If the worker fails, `failed` says how."""
        process = self._running()
        try:
            process.send(request)
            return process.receive(self._seconds)
        except _Failure as failure:
            self.stop()
            return {"failed": f"the ttnn library {failure}"}
        except BaseException:  # after an interrupt, a late reply would go to the next request
            self.stop()
            raise

    def stop(self) -> None:
        if self._process:
            self._process.stop()
        self._process = None

    def _running(self) -> _Process:
        if self._process is None:
            try:
                self._process = _Process(self._command)
                self._version = self._process.receive(START_SECONDS)["version"]
            except (OSError, _Failure) as error:
                self.stop()
                cause = error.strerror if isinstance(error, OSError) else f"it {error}"
                message = f"cannot start the ttnn library with {self._command[0]}: {cause}"
                raise TTNNError(message, notes=HOW_TO_GET_IT) from None
        return self._process
