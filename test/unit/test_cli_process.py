"""What lit cannot show: signals, pipes, terminals and disks that fail."""

import errno
import io
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import profile_reports
import pytest
from rewrite_inputs import fork_join

import xdsl_ttnn
from xdsl_ttnn import TTNNError
from xdsl_ttnn.cli.process import TRACEBACK_VARIABLE, run_command
from xdsl_ttnn.cli.progress import ProgressLine
from xdsl_ttnn.targets.files import write_files

TTNN_OPT = Path(__file__).resolve().parents[2] / "tools" / "ttnn-opt"


@pytest.fixture
def model(tmp_path):
    xdsl_ttnn.save(fork_join(), tmp_path / "model.mlir")
    return tmp_path / "model.mlir"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), TTNNError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_no_file_changes_unless_all_are_written(failure, raised, tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("old")
    outcomes = [None, failure]

    def fsync(descriptor):
        if outcome := outcomes.pop(0):
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        write_files({str(first): "new", str(second): "new"})
    assert (list(tmp_path.iterdir()), first.read_text()) == ([first], "old")


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(0o640)
    link.symlink_to(file)
    write_files({str(link): "new"})
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write_files({str(pipe): "text"})
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"text", True)
    os.close(reader)


def test_a_file_size_limit_leaves_the_input_that_is_also_the_output(model):
    before = model.read_bytes()
    script = 'ulimit -f 1; exec "$0" "$1" --ttnn-optimizer -o "$1"'
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    ran = subprocess.run(
        ["sh", "-c", script, TTNN_OPT, model], capture_output=True, env=environment
    )
    assert (ran.returncode, model.read_bytes()) == (1, before)
    assert ran.stderr.decode() == f"{model}: error: cannot write the file: File too large\n"
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize(
    "command",
    [
        "ttnn-opt model.mlir",
        "ttnn-run --help",
        "ttnn-calibrate --evaluate profile.csv --arch blackhole",
        "ttnn-library-setup --help",
    ],
)
def test_a_closed_pipe_is_quiet(command, model, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    row = profile_reports.row("Matmul", 9000, [(64, 64)] * 3, MATH_FIDELITY="HiFi2")
    profile_reports.write(model.with_name("profile.csv"), [row])
    name, *arguments = command.split()
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run(
        [TTNN_OPT.with_name(name), *arguments],
        cwd=model.parent,
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_a_closed_stderr_leaves_the_output_clean(model):
    command = ["sh", "-c", '"$0" "$1" --summary 2>&-', TTNN_OPT, model]
    ran = subprocess.run(command, capture_output=True)
    assert (ran.returncode, ran.stdout) == (0, model.read_bytes())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_standard_output_is_an_error_and_no_bug(model):
    for argument in (model, "--version"):
        with open("/dev/full", "w") as full:
            ran = subprocess.run([TTNN_OPT, argument], stdout=full, stderr=subprocess.PIPE)
        assert ran.returncode == 1
        assert ran.stderr.startswith(b"ttnn-opt: error: cannot write to standard output")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_is_quiet_and_writes_nothing(number, code, tmp_path):
    os.mkfifo(source := tmp_path / "source")
    process = subprocess.Popen(
        [TTNN_OPT, source, "-o", tmp_path / "out"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in the foreground
    )
    with open(source, "w"):  # returns once the command is reading
        process.send_signal(number)
    assert (process.communicate()[1], process.returncode) == (b"", code)
    assert list(tmp_path.iterdir()) == [source]


def test_a_terminal_gets_the_summary_unasked(model):
    command = [TTNN_OPT, model, "--ttnn-optimizer", "-o", os.devnull]
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True)
    assert b"estimated time" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_a_bug_is_reported_without_a_traceback(capsys, monkeypatch):
    monkeypatch.delenv(TRACEBACK_VARIABLE, raising=False)
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)
    assert run_command("tool", lambda: 1 // 0) == 1
    assert capsys.readouterr().err.startswith("tool: error: internal error: ZeroDivisionError")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_is_drawn_on_a_terminal_and_then_cleared():
    terminal = Terminal()
    with ProgressLine(terminal, delay=0, interval=0.01) as progress:
        progress("planning", 1, 4)
        deadline = time.monotonic() + 30
        while "25%" not in terminal.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert terminal.getvalue().endswith("planning 25%\r\x1b[K")


@pytest.mark.parametrize(("stream", "delay"), [(io.StringIO(), 0), (Terminal(), 60)])
def test_no_progress_in_a_log_or_for_a_short_run(stream, delay):
    with ProgressLine(stream, delay) as progress:
        progress("planning", 1, 4)
        time.sleep(0.05)
    assert stream.getvalue() == ""
