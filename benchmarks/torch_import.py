"""Imports and compiles pretrained models, and holds their values to PyTorch's.

Each model runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

import xdsl_ttnn
from benchmarks.torch_models import MODELS, build
from xdsl_ttnn.opmodel.library.home import own_interpreter

LEAST_PCC, MOST_SECONDS, MOST_MEMORY = 0.99, 30, 2
COLUMNS = (
    "model",
    "weights MB",
    "import s",
    "compile s",
    "added MB",
    "in DRAM µs",
    "compiled µs",
    "PCC",
    "faults",
)


def resident_megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000


def faults(document, folder, referee):
    plan, script = folder / "plan.mlir", folder / "plan.py"
    xdsl_ttnn.save(document, plan)
    script.write_text(xdsl_ttnn.to_python(document))
    judges = [[own_interpreter(), script, "--dry-run"], *([[referee, plan]] if referee else [])]
    ran = [subprocess.run(judge, capture_output=True, text=True) for judge in judges]
    return [(each.stdout + each.stderr).strip()[-400:] for each in ran if each.returncode]


def measure(name, referee, keep):
    model, inputs = build(name)
    with torch.no_grad():
        program = torch.export.export(model, (), inputs)
    size = sum(each.numel() * each.element_size() for each in model.parameters()) / 1e6
    Path("/proc/self/clear_refs").write_text("5")  # the peak counts from here
    before, began = resident_megabytes("VmRSS"), time.process_time()
    document, weights = xdsl_ttnn.from_torch(program)
    imported = time.process_time()
    (plan,) = xdsl_ttnn.compile(document)
    times = imported - began, time.process_time() - imported
    added = resident_megabytes("VmHWM") - before
    results = xdsl_ttnn.run(document, weights).results
    with torch.no_grad():
        pairs = zip(results, tree_leaves(model(**inputs)), strict=True)
    pcc = min(np.corrcoef(ours.ravel(), theirs.numpy().ravel())[0, 1] for ours, theirs in pairs)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(keep or scratch, name)).mkdir(parents=True, exist_ok=True)
        found = faults(document, folder, referee)
    passed = pcc >= LEAST_PCC and sum(times) < MOST_SECONDS and added <= MOST_MEMORY * size
    figures = f"{size:,.0f}", *(f"{t:.1f}" for t in times), f"{added:,.0f}"
    estimates = (f"{each.estimated_us:,.0f}" for each in (plan.before, plan.after))
    row = name, *figures, *estimates, f"{pcc:.4f}", len(found)
    return row, found, passed and not found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--referee", help="a judge that each plan must pass too")
    parser.add_argument("--keep", metavar="FOLDER", help="write each plan and script here")
    options, status = parser.parse_args(), 0
    print(*(f"{title:>16}" for title in COLUMNS))
    for name in options.models or MODELS:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            row, found, passed = pool.submit(measure, name, options.referee, options.keep).result()
        print(*(f"{cell:>16}" for cell in row), *(f"\n{fault}" for fault in found), flush=True)
        status |= not passed
    return status


if __name__ == "__main__":
    sys.exit(main())
