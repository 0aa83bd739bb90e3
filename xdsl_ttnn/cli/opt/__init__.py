"""The ttnn-opt command."""

from __future__ import annotations

import gc
import os
from collections.abc import Sequence

from xdsl_ttnn.cli.process import run_command


def main(argv: Sequence[str] | None = None) -> int:
    # A run builds millions of objects that stay: searching them for cycles is time lost.
    gc.set_threshold(500_000, 100, 100)
    # The planner multiplies no large matrices, and each of NumPy's threads reserves memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return run_command("ttnn-opt", lambda: _run(argv))
    finally:
        gc.freeze()


def _run(argv: Sequence[str] | None) -> int:
    # Imported late, so that Ctrl-C is quiet from the start.
    from xdsl_ttnn.cli.opt.arguments import parse_arguments
    from xdsl_ttnn.cli.opt.driver import run

    return run(parse_arguments(argv))
