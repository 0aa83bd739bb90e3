"""Chooses pretrained models' precision by budget, and scores it on inputs that it has not seen."""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import xdsl_ttnn
from xdsl_ttnn.sim import executable_of

BUDGET, MOST_SECONDS = 0.99, 600


class Case(NamedTuple):
    batch: int
    tuning: tuple[int, ...]  # the seeds of inputs
    scoring: tuple[int, ...]
    most_share: float = 1.0  # of the bf16 plan's estimated time
    most_us: float = float("inf")


CASES = {
    "smollm2-decode": Case(1, (0, 3, 6, 9), (17, 22, 27, 32, 37, 42), most_share=0.75),
    "vit-base": Case(1, (0, 1), (2, 3, 4, 5), most_share=0.75),
    "resnet-50": Case(16, (0,), (1,), most_us=3400),
}


def export(name, case, folder):
    """Writes the model, its weights and a file for each seed's inputs, unless they are there."""
    from benchmarks.torch_models import build

    folder.mkdir(parents=True, exist_ok=True)
    for seed in (*case.tuning, *case.scoring):
        model, inputs = build(name, batch=case.batch, seed=seed)
        if not (folder / "model.mlir").exists():
            document, arrays = xdsl_ttnn.from_torch(model, inputs)
            np.savez(folder / "model.npz", **arrays)
            xdsl_ttnn.save(document, folder / "model.mlir")
        inputs |= {key: each for key, each in model.named_buffers() if "_cache_" in key}
        np.savez(folder / f"{seed}.npz", **{key: each.numpy() for key, each in inputs.items()})


def measure(name, case, folder, max_runs):
    weights = dict(np.load(folder / "model.npz"))
    plain, narrow = (xdsl_ttnn.load(folder / "model.mlir") for _ in range(2))
    (before,) = xdsl_ttnn.compile(plain)
    xdsl_ttnn.simplify(narrow)
    first, *others = (dict(np.load(folder / f"{seed}.npz")) for seed in case.tuning)
    began = time.process_time()
    samples, save = [weights | first, *others], folder / "precision.txt"
    (chosen,) = xdsl_ttnn.set_precision(
        narrow, min_pcc=BUDGET, inputs=samples, max_runs=max_runs, save=save
    )
    seconds = time.process_time() - began
    (after,) = xdsl_ttnn.optimize(narrow)
    xdsl_ttnn.save(narrow, folder / "plan.mlir")
    estimate, share = after.after.estimated_us, after.after.estimated_us / before.after.estimated_us
    print(f"{name}: {before.after.estimated_us:,.0f} -> {estimate:,.0f} µs ({share:.2f})")
    print(f"  search: {seconds:.0f} CPU s, {chosen.runs} runs, PCC {chosen.pcc:.4f}", flush=True)
    reference, narrowed, pccs, same = executable_of(plain), executable_of(narrow), [], []
    for seed in case.scoring:
        inputs = weights | dict(np.load(folder / f"{seed}.npz"))
        expected = xdsl_ttnn.run(reference, inputs, checked=False).results[0]
        found = xdsl_ttnn.run(narrowed, inputs, fidelity=True).results[0]
        pccs.append(np.corrcoef(expected.ravel(), found.ravel())[0, 1])
        same += list((expected.argmax(-1) == found.argmax(-1)).flat)
    print(f"  other inputs: PCC {min(pccs):.4f} to {max(pccs):.4f}, top-1 {sum(same)}/{len(same)}")
    fast = share <= case.most_share and estimate <= case.most_us
    return fast and min(pccs) >= BUDGET and seconds < MOST_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the imported models, and the choices")
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(CASES)}")
    parser.add_argument("--max-runs", type=int, help="of each search")
    options, status = parser.parse_args(), 0
    for name in options.models or CASES:
        case, folder = CASES[name], options.folder / name
        if not (folder / f"{case.scoring[-1]}.npz").exists():
            export(name, case, folder)
        status |= not measure(name, case, folder, options.max_runs)
    return status


if __name__ == "__main__":
    sys.exit(main())
