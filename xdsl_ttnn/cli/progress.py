"""One line of progress on a terminal, for runs that take a while."""

from __future__ import annotations

import shutil
import threading
import time
from typing import Self, TextIO

_CLEAR_LINE = "\r\x1b[K"


class ProgressLine:
    """Call it with a stage and how much of that is done. A thread draws, so calls cost nothing."""

    def __init__(self, stream: TextIO, delay: float = 2.0, interval: float = 0.25) -> None:
        self._stream, self._delay, self._interval = stream, delay, interval
        self._state = ("starting", 0, 0)
        self._finished = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __call__(self, stage: str, done: int = 0, total: int = 0) -> None:
        self._state = (stage, done, total)

    def __enter__(self) -> Self:
        if self._stream.isatty():
            self._painter.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._finished.set()
        if self._painter.is_alive():
            self._painter.join()

    def _paint(self) -> None:
        start = time.monotonic()
        if self._finished.wait(self._delay):
            return
        while True:
            stage, done, total = self._state
            share = f" {done * 100 // total}%" if total else ""
            line = f"[{time.monotonic() - start:.0f} s] {stage}{share}"
            self._show(line[: shutil.get_terminal_size().columns - 1])
            if self._finished.wait(self._interval):
                self._show("")
                return

    def _show(self, line: str) -> None:
        self._stream.write(_CLEAR_LINE + line)
        self._stream.flush()
