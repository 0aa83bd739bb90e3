"""Times reading, verifying and writing each file beside a yardstick, as whole processes.

    python benchmarks/read_speed.py YARDSTICK.py FILE...

The yardstick is a script that takes a file. Times are CPU seconds, the best of three runs.
"""

import os
import subprocess
import sys
from pathlib import Path

RUNS = 3
ROUND_TRIP = (
    "import sys; from xdsl_ttnn.syntax import read, write; "
    "write(read(open(sys.argv[1], 'rb').read(), sys.argv[1]))"
)


def measure(*arguments):
    """CPU seconds and peak MB of one Python process."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(arguments)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    yardstick, *files = sys.argv[1:]
    print(f"{'file':32} {'ours s':>7} {'yardstick s':>12} {'ratio':>6} {'ours MB':>8}")
    for file in files:
        runs = [(measure("-c", ROUND_TRIP, file), measure(yardstick, file)) for _ in range(RUNS)]
        (ours, memory), (theirs, _) = map(min, zip(*runs, strict=True))
        print(f"{Path(file).stem:32} {ours:7.2f} {theirs:12.2f} {ours / theirs:6.2f} {memory:8.0f}")


if __name__ == "__main__":
    main()
