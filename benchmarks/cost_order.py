"""How often the cost model orders two measured configs of one op rightly.

    tools/launch benchmarks.cost_order TIMINGS [--show]

A pair is two rows of one sweep with the same op and shapes, whose times differ by 15% or more. It
is scored with constants fitted from first principles to everything but that sweep. A tie is wrong.
"""

import argparse
import sys
from itertools import combinations
from pathlib import Path

from benchmarks.measurements import fit_afresh, profiles_in, sweeps
from xdsl_ttnn.hardware.chip import CHIPS
from xdsl_ttnn.opmodel.cost import CostModel

TARGET_SHARE = 0.9
LEAST_RATIO = 1.15


def pairs_in(samples):
    """The pairs whose order is measured, the faster first."""
    alike = {}
    for sample in samples:
        kernel = sample.kernel
        shapes = tuple(tensor.shape for tensor in kernel.reads)
        alike.setdefault((kernel.kind, kernel.function, shapes), []).append(sample)
    return [
        (fast, slow)
        for group in alike.values()
        for fast, slow in combinations(sorted(group, key=lambda sample: sample.us), 2)
        if slow.us >= LEAST_RATIO * fast.us
    ]


def estimate(model, sample):
    return model.kernel_us(sample.kernel, CHIPS[sample.arch])


def misordered(model, pairs):
    return [(fast, slow) for fast, slow in pairs if estimate(model, fast) >= estimate(model, slow)]


def describe(model, sample):
    kernel = sample.kernel
    config = f"{kernel.cores} cores, depth {kernel.blocking.depth}, {kernel.fidelity}"
    times = f"{sample.us:.1f} us, estimated {estimate(model, sample):.1f}"
    return f"{kernel.reads[1].dtype}, {config}: {times}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("timings", type=Path)
    parser.add_argument("--show", action="store_true", help="print the pairs that are misordered")
    args = parser.parse_args()
    profiles, by_sweep = profiles_in(args.timings), sweeps(args.timings)
    total = right = 0
    print(f"{'left out of the fit':36} pairs right")
    for name, samples in by_sweep.items():
        if not (pairs := pairs_in(samples)):
            continue
        others = [other for other in by_sweep.values() if other is not samples]
        model = CostModel(fit_afresh(profiles, others))
        wrong = misordered(model, pairs)
        print(f"{name:36} {len(pairs):5} {len(pairs) - len(wrong):5}", flush=True)
        for fast, slow in wrong if args.show else ():
            shapes = " by ".join(str(tensor.shape) for tensor in fast.kernel.reads)
            print(f"  {shapes}\n    {describe(model, fast)}\n    {describe(model, slow)}")
        total, right = total + len(pairs), right + len(pairs) - len(wrong)
    if not total:
        parser.error(f"{args.timings} holds no sweep with such a pair")
    print(f"{'all':36} {total:5} {right:5}  {right / total:.1%}")
    return 0 if right >= TARGET_SHARE * total else 1


if __name__ == "__main__":
    sys.exit(main())
