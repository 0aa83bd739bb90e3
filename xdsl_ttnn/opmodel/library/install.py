"""Installs the ttnn library in an interpreter of its own."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.library.home import VERSION, home, install_stamp, own_interpreter
from xdsl_ttnn.opmodel.library.process import Worker, worker_command

PYTHON_VERSIONS = "3.12", "3.10"  # that ttnn has wheels for
WHICH_PYTHONS = f"Python {' or '.join(PYTHON_VERSIONS)}"


def install(python: str | None = None, force: bool = False) -> None:
    """Does nothing if it was done before, and waits if another process is doing it."""
    home().mkdir(parents=True, exist_ok=True)
    with open(home() / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not force and install_stamp().exists() and _is_suitable(str(own_interpreter())):
            return
        base = _base_python(python)
        print(f"Installing ttnn {VERSION} in {home()} ...", file=sys.stderr)
        install_stamp().unlink(missing_ok=True)
        _run("make a virtual environment", base, "-m", "venv", "--clear", home() / "venv")
        pip = own_interpreter(), "-m", "pip", "--disable-pip-version-check"
        _run(f"install ttnn {VERSION}", *pip, "install", f"ttnn=={VERSION}")
        for chip in CHIPS.values():
            worker = Worker(worker_command(chip, str(own_interpreter())))
            worker.start()
            worker.stop()
        install_stamp().touch()


def _base_python(named: str | None) -> str:
    if named is not None:
        if not _is_suitable(named):
            raise TTNNError(f"{named} is not {WHICH_PYTHONS}, which ttnn needs")
        return named
    if found := next(filter(_is_suitable, _installed_pythons()), None):
        return found
    if manager := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None):
        prefix, wanted = home() / "python", f"python={PYTHON_VERSIONS[0]}"
        channel = "--override-channels", "--channel", "conda-forge"
        _run("get Python", manager, "create", "--yes", "--prefix", prefix, *channel, wanted)
        return str(prefix / "bin" / "python")
    raise TTNNError(
        f"ttnn needs {WHICH_PYTHONS}, and neither was found",
        notes=("install one, and name it with --python if it is not on the PATH",),
    )


def _installed_pythons() -> Iterator[str]:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for version in PYTHON_VERSIONS:
        yield f"python{version}"
        yield from map(str, sorted(pyenv.glob(f"versions/{version}.*/bin/python")))


def _is_suitable(python: str) -> bool:
    question = "import sys; print('%d.%d' % sys.version_info[:2])"
    try:
        answer = subprocess.run([python, "-c", question], capture_output=True, text=True)
    except OSError:
        return False
    return answer.stdout.strip() in PYTHON_VERSIONS


def _run(purpose: str, *command: str | Path) -> None:
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if done.returncode:
        raise TTNNError(f"cannot {purpose}", notes=tuple(done.stdout.strip().splitlines()[-5:]))
