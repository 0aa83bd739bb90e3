"""The worker's loop: a JSON request on each line of stdin, a JSON reply on each line of stdout."""

from __future__ import annotations

import json
import os
import resource
import sys
from pathlib import Path

from . import board


def main() -> None:
    # The library prints to stdout, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    home, arch, *sizes = sys.argv[1:]
    rows, columns, l1_small = map(int, sizes)
    board.prepare(Path(home), arch, rows, columns, l1_small)
    from .dry_run import MockDevice

    device = MockDevice(l1_small)
    print(json.dumps({"version": device.version}), file=replies)
    for line in sys.stdin:
        print(json.dumps(device.dry_run(**json.loads(line))), file=replies)
    os._exit(0)  # closing a mock device takes long and achieves nothing
