"""Where the library's interpreter and our files for it live."""

from __future__ import annotations

import os
from pathlib import Path

from xdsl_ttnn.errors import TTNNError

VERSION = "0.75.0"  # later releases compile kernels even for a dry run
INTERPRETER_VARIABLE = "XDSL_TTNN_LIBRARY_PYTHON"
HOW_TO_GET_IT = (
    f"run tools/ttnn-library-setup (or python -m {__package__}.install) to install ttnn {VERSION};"
    " it needs no card and no kernel compiler",
    f"or set {INTERPRETER_VARIABLE} to the Python of a virtual environment that has it",
)


def home() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(cache).absolute() / "xdsl-ttnn" / f"ttnn-{VERSION}"


def own_interpreter() -> Path:
    return home() / "venv" / "bin" / "python"


def install_stamp() -> Path:
    """Exists once an installation has finished."""
    return home() / "installed"


def interpreter() -> str:
    """The Python that has ttnn."""
    if named := os.environ.get(INTERPRETER_VARIABLE):
        return named
    if not install_stamp().exists():
        raise TTNNError("the ttnn library is not installed", notes=HOW_TO_GET_IT)
    return str(own_interpreter())
