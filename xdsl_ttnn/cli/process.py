"""How a command ends: with a message and an exit code, and never with a traceback."""

from __future__ import annotations

import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from xdsl_ttnn.errors import Diagnostic, TTNNError

TRACEBACK_VARIABLE = "XDSL_TTNN_TRACEBACK"
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def run_command(name: str, command: Callable[[], int]) -> int:
    if sys.stderr is None:  # closed, and `print` would then put messages among the output
        sys.stderr = io.StringIO()
    # Unwinding, unlike the default action, removes unfinished output files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _reporting_errors(name, command)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        silence_stdout()
        return PIPE_CLOSED


def silence_stdout() -> None:
    """Python flushes stdout as it exits, and would complain again of what has just failed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def write_stdout(data: bytes) -> None:
    if not data:
        return
    if sys.stdout is None:
        raise TTNNError("cannot write to standard output: it is closed")
    with _writing_stdout():
        rest = memoryview(data)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()


@contextmanager
def _writing_stdout() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        silence_stdout()
        raise TTNNError(f"cannot write to standard output: {error.strerror}") from None


def report(name: str, diagnostic: Diagnostic) -> None:
    print(diagnostic if diagnostic.position else f"{name}: {diagnostic}", file=sys.stderr)


def _reporting_errors(name: str, command: Callable[[], int]) -> int:
    try:
        try:
            return command()
        finally:  # what is still buffered, such as --help, must fail here and not as Python exits
            if sys.stdout is not None:
                with _writing_stdout():
                    sys.stdout.flush()
    except BrokenPipeError:
        raise
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        report(name, _diagnostic(error))
        return 1


def _diagnostic(error: Exception) -> Diagnostic:
    if isinstance(error, TTNNError):
        return error.diagnostic
    if isinstance(error, MemoryError):
        return Diagnostic("error", "out of memory")
    note = f"this is a bug in xdsl-ttnn; set {TRACEBACK_VARIABLE}=1 to see where"
    return Diagnostic("error", f"internal error: {type(error).__name__}: {error}", notes=(note,))
