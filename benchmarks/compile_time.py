"""Whole-process time and memory of `ttnn-opt --ttnn-optimizer`, and how it grows with the input.

With --baseline SCRIPT, each file is also timed under that script, which only parses it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from xdsl_ttnn import Builder, save

TTNN_OPT = Path(__file__).resolve().parent.parent / "tools" / "ttnn-opt"


def measure(command, repeats, cpu=False):
    """The least wall-clock seconds of several runs, and the peak memory in MiB.

    With `cpu`, it counts the process's own seconds, which a busy machine distorts less.
    """
    best, peak = float("inf"), 0
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(map(str, command))}")
        seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - start
        best, peak = min(best, seconds), max(peak, usage.ru_maxrss // 1024)
    return best, peak


def deep(ops):
    """Residual blocks of four ops."""
    builder = Builder()
    x, weight = builder.input((2048, 512)), builder.parameter((512, 512))
    for _ in range(ops // 4):
        hidden = builder.elementwise("relu", builder.matmul(x, weight))
        x = builder.elementwise("add", x, builder.matmul(hidden, weight))
    return builder.finish(x)


def wide(ops):
    """One fork whose consumers all come before the first of the joins."""
    builder = Builder()
    fork = builder.elementwise("relu", builder.input((2048, 512)))
    weight = builder.parameter((512, 512))
    total, *branches = [builder.matmul(fork, weight) for _ in range(ops // 2)]
    for branch in branches:
        total = builder.elementwise("add", total, branch)
    return builder.finish(total)


def image(side):
    """Convolutions that must be sliced, around a norm by groups and a reshape of odd sizes."""
    builder = Builder()
    x = builder.flatten_image(builder.input((1, side, side, 64)))
    for channels in (64, 128, 32):
        x = builder.conv2d(x, channels, 3, padding=1, activation="relu")
    groups = builder.reshape(x, (32, side * side))
    centred = builder.elementwise("subtract", groups, builder.reduce("mean", groups, 1))
    odd = builder.reshape(builder.input((side + 1, side + 3)), (side + 3, side + 1))
    return builder.finish(centred, odd)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--ops", type=int, nargs="*", default=[1000, 10_000], help="graph sizes")
    parser.add_argument(
        "--sides", type=int, nargs="*", default=[1024, 3264], help="of images, in pixels"
    )
    parser.add_argument("--simplify", action="store_true", help="run --ttnn-simplify first")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, not wall time")
    arguments = parser.parse_args()
    passes = ["--ttnn-simplify"] * arguments.simplify + ["--ttnn-optimizer"]
    with tempfile.TemporaryDirectory() as scratch:

        def optimize(file):
            command = [TTNN_OPT, file, *passes, "-o", Path(scratch, "out.mlir")]
            return measure(command, arguments.repeats, arguments.cpu)

        for file in arguments.files:
            seconds, peak = optimize(file)
            line = f"{file.stem:32} {seconds:6.2f} s {peak:5} MiB"
            if arguments.baseline:
                command = [sys.executable, arguments.baseline, file]
                parsing, _ = measure(command, arguments.repeats, arguments.cpu)
                line += f"   parsing {parsing:6.2f} s   ratio {seconds / parsing:.2f}"
            print(line, flush=True)
        series = [(deep, arguments.ops, "{} ops"), (wide, arguments.ops, "{} ops")]
        for shape, sizes, unit in [*series, (image, arguments.sides, "{0}x{0}")]:
            last = None
            for size in sizes:
                save(shape(size), file := Path(scratch, "graph.mlir"))
                seconds, peak = optimize(file)
                growth = f"   {seconds / last:.1f} times the last" if last else ""
                label = f"{shape.__name__}, {unit.format(size)}"
                print(f"{label:32} {seconds:6.2f} s {peak:5} MiB{growth}")
                last = seconds


if __name__ == "__main__":
    main()
