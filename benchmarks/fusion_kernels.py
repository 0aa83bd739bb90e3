"""Runs each fusion with real kernels beside its expansion, on a card or on a simulator.

Both get the same inputs, and each is compared with NumPy's values for the expansion. The error is
the root mean square of the differences over the spread of those values.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np

import xdsl_ttnn
from benchmarks.kernels.__main__ import PYTHON_VARIABLE
from benchmarks.planted.graph import draw, plants
from xdsl_ttnn.opmodel.library.home import interpreter

FUSIONS = ("attention", "formulas", "products")  # the modules of their plants
MOST_ERROR = 0.05  # or twice the expansion's, if that is more


def examples(plant, seeds=200):
    """Expanded and fused, all in bf16 and the newest syntax, which any `ttnn` can run."""
    for seed in range(seeds):
        before, tapped = draw(plant, seed)
        text = xdsl_ttnn.to_text(before)
        wide = "xf32" in text and plant.rewrite != "narrow-norm"
        if tapped or wide or before.syntax < 4:
            continue
        after = xdsl_ttnn.parse(text)
        (done,) = xdsl_ttnn.simplify(after)
        if plant.rewrite in {each.name for each in done.fired}:
            xdsl_ttnn.optimize(after)
            yield seed, before, after


def inputs_of(document, seed):
    """Weights are scaled so that products keep the size of their operands."""
    (program,) = xdsl_ttnn.api.programs(document)
    random, tensors = np.random.default_rng(seed), program.tensors()
    found = {}
    for index in range(len(program.arguments)):
        shape = tensors[index].shape
        is_weight = index in program.constant_arguments and len(shape) in (2, 4) and shape[0] > 1
        values = random.standard_normal(shape) * (0.125 if is_weight else 1)
        found[f"arg{index}"] = values.astype(np.float32)
    return found


def error(command, document, expected, folder, timeout):
    """Of the worst result, or None if the script fails."""
    script, output = folder / "plan.py", folder / "out.npz"
    script.write_text(xdsl_ttnn.to_python(document))
    line = [*command, script, "--inputs", folder / "in.npz", "--output", output]
    try:
        subprocess.run(line, capture_output=True, timeout=timeout, check=True)
    except subprocess.SubprocessError as failure:
        said = (failure.stdout or b"") + (failure.stderr or b"")
        print("   ", said.decode(errors="replace").strip()[-200:], file=sys.stderr)
        return None
    got = np.load(output)
    differences = ((got[f"result{i}"] - want, want) for i, want in enumerate(expected))
    return max(np.sqrt(np.mean(each**2)) / want.std() for each, want in differences)


def main():
    parser = argparse.ArgumentParser(prog="benchmarks.fusion_kernels", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="only the plants whose names hold one of these")
    add("--graphs", type=int, default=1, metavar="N", help="of each plant (default: 1)")
    add("--timeout", type=int, default=600, metavar="SECONDS", help="for each script")
    add(
        "--python",
        default=os.environ.get(PYTHON_VARIABLE),
        metavar="COMMAND",
        help=f"starts Python with ttnn, on a Wormhole (default: ${PYTHON_VARIABLE},"
        " or that of ttnn-library-setup)",
    )
    args = parser.parse_args()
    python = args.python or shlex.quote(interpreter())
    command, failures = shlex.split(python.replace("{arch}", "wormhole_b0")), 0
    print(f"{'plant':50} seed  expanded     fused")
    fusions = [each for each in plants() if each.draw.__module__.rpartition(".")[2] in FUSIONS]
    named = (each for word in args.words or [""] for each in fusions if word in each.name)
    for plant in dict.fromkeys(named):
        for seed, before, after in islice(examples(plant), args.graphs):
            inputs = inputs_of(before, seed)
            expected = xdsl_ttnn.run(before, inputs).results
            with tempfile.TemporaryDirectory() as name:
                np.savez(Path(name) / "in.npz", **inputs)
                errors = [
                    error(command, each, expected, Path(name), args.timeout)
                    for each in (before, after)
                ]
            old, new = errors
            failures += new is None or not new <= max(MOST_ERROR, 2 * (old or 0))
            shown = ("    failed" if each is None else f"{each:10.4f}" for each in errors)
            print(f"{plant.name:50} {seed:4}{''.join(shown)}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
