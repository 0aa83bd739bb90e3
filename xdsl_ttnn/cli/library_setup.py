"""Installs the ttnn library in an interpreter of its own, for `op-model=ttnn`.

It takes about 600 MB in your cache folder, and needs no card and no kernel compiler.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from xdsl_ttnn.cli.process import run_command
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.opmodel.library.home import VERSION, home
from xdsl_ttnn.opmodel.library.install import WHICH_PYTHONS, install


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command("ttnn-library-setup", lambda: _run(arguments))


def _run(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(prog="ttnn-library-setup", description=__doc__)
    parser.add_argument("--python", help=f"the {WHICH_PYTHONS} to build on (default: find one)")
    parser.add_argument("--force", action="store_true", help="install it afresh")
    options = parser.parse_args(arguments)
    try:
        install(options.python, options.force)
    except OSError as error:
        raise TTNNError(str(error)) from None
    print(f"ttnn {VERSION} is ready in {home()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
