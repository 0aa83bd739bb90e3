"""Holds the simulator's model of fidelity and accumulation to real kernels, on a card or ttsim.

An error is the root mean square of the distance from the plain bf16 result, over that result's.
"""

import argparse
import hashlib
import itertools
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import xdsl_ttnn
from benchmarks.kernels.__main__ import PYTHON_VARIABLE
from xdsl_ttnn import Builder
from xdsl_ttnn.opmodel.library.home import own_interpreter

FACTOR, BUDGET = 2, 0.99
OPTIONS = "weights", "fidelity", "activations", "fp32_accumulation"
CASES = [
    *itertools.product(
        ("bf16", "bfp_bf8", "bfp_bf4"), ("lofi", "hifi2", "hifi3", "hifi4"), ["bf16"], [False]
    ),
    ("bf16", "hifi3", "bf16", True),
    ("bfp_bf8", "hifi2", "bfp_bf8", False),
    (None, None, None, None),  # the library's defaults
]


def matmuls(b, names):
    x, weight = b.input((32, 1024)), b.parameter((1024, 32))
    return [b.matmul(x, weight, name=name) for name in names]


def convolutions(b, names):
    x = b.flatten_image(b.input((1, 4, 8, 64)))
    return [b.conv2d(x, 32, 3, padding=1, name=name) for name in names]


def layers(build):
    """A layer for each case. Adding zeros gives its result the type that the function returns."""
    b = Builder()
    made = build(b, [f"case{number}" for number in range(len(CASES))])
    zeros = b.input(made[0].shape, name="zeros")
    return b.finish(*(b.elementwise("add", zeros, each) for each in made)), made[0].shape


class Kernels:
    def __init__(self, command, folder):
        self.command, self.folder = shlex.split(command), folder

    def run(self, document, inputs):
        """The script's results. Those of the same script and inputs are read from the folder."""
        text = xdsl_ttnn.to_python(document)
        stem = hashlib.sha256(text.encode() + b"".join(x.tobytes() for x in inputs)).hexdigest()
        script, given, saved = (self.folder / (stem[:12] + end) for end in (".py", "i.npz", ".npz"))
        if not saved.exists():
            script.write_text(text, encoding="utf-8")
            np.savez(given, **{f"arg{index}": each for index, each in enumerate(inputs)})
            command = [*self.command, script, "--inputs", given, "--output", saved]
            ran = subprocess.run(command, capture_output=True, text=True, timeout=1800)
            if ran.returncode:
                sys.exit(f"error: {script} failed:\n{(ran.stdout + ran.stderr)[-2000:]}")
        arrays = np.load(saved)
        return [arrays[f"result{index}"] for index in range(len(arrays))]


def error(found, exact):
    return np.linalg.norm(found.ravel() - exact.ravel()) / np.linalg.norm(exact)


def single_layers(build, kernels):
    document, shape = layers(build)
    plain = xdsl_ttnn.run(document, {"zeros": np.zeros(shape)})
    given = plain.inputs
    settings = {option: {} for option in OPTIONS}
    for number, case in enumerate(CASES[:-1]):
        for option, value in zip(OPTIONS, case, strict=True):
            settings[option][f"case{number}"] = value
    xdsl_ttnn.set_precision(document, **settings)
    modelled = xdsl_ttnn.run(document, given, fidelity=True).results
    rows = zip(CASES, plain.results, modelled, kernels.run(document, given), strict=True)
    ratios = []
    for case, right, ours, theirs in rows:
        ratios.append(error(ours, right) / error(theirs, right))
        errors = f"{error(theirs, right):8.4f}{error(ours, right):8.4f}{ratios[-1]:7.2f}"
        print(f"{build.__name__:13}", *(f"{cell!s:8}" for cell in case), errors, flush=True)
    return all(1 / FACTOR <= ratio <= FACTOR for ratio in ratios)


def within_budget(path, kernels):
    """Lowers, searches on seeded inputs, plans, and runs the plan with real kernels."""
    document = xdsl_ttnn.load(path)
    reference = xdsl_ttnn.run(document)
    options = f"min-pcc={BUDGET} seeded=true constants=*weight"
    (plan,) = xdsl_ttnn.compile(document, precision=options)
    found = kernels.run(document, reference.inputs)
    pcc = np.corrcoef(found[0].ravel(), reference.results[0].ravel())[0, 1]
    print(xdsl_ttnn.summary([plan]), f"With real kernels, the PCC is {pcc:.5f}.", sep="")
    return pcc >= BUDGET


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("models", nargs="*", metavar="FILE", help="run these within a budget, and no single layers")
    add("--python", default=os.environ.get(PYTHON_VARIABLE), help="starts Python with ttnn")
    add("--keep", type=Path, metavar="FOLDER", help="keeps the kernels' results between runs")
    options = parser.parse_args()
    command = (options.python or str(own_interpreter())).replace("{arch}", "wormhole_b0")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        kernels = Kernels(command, folder)
        if options.models:
            passed = [within_budget(path, kernels) for path in options.models]
        else:
            print(f"{'':14}weights  fidelity result   f32 sums   kernel   model  ratio")
            passed = [single_layers(build, kernels) for build in (matmuls, convolutions)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
