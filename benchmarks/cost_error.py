"""The cost model's error on profiles left out of its fit, by report and by op family.

    tools/launch benchmarks.cost_error TIMINGS [--write-defaults]

TIMINGS holds `profile_*.csv` and, optionally, the sweeps that docs/cost-model.md lists. Every fit
starts from first principles, so nothing of a report reaches the model that is scored on it.
"""

import argparse
import sys
import time
from pathlib import Path

from benchmarks.measurements import GALAXY, fit_afresh, launch_us, profiles_in, sweeps
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import CHIPS, WORMHOLE
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.collectives import COLLECTIVES
from xdsl_ttnn.opmodel.cost.constants import DEFAULT_PATH, KINDS, to_json
from xdsl_ttnn.opmodel.cost.demand import priced_as
from xdsl_ttnn.opmodel.cost.evaluate import Prediction, predictions, score

TARGET_ERROR, TARGET_SHARE = 0.30, 0.8
FAMILIES = {
    "convolution": "conv2d halo move",
    "matmul": "matmul minimal_matmul",
    "pool and resampling": "pool upsample grid_sample",
    "elementwise": "unary binary ternary typecast",
    "norm and reduction": "layernorm groupnorm batchnorm softmax reduce scan argmax",
    "attention": "sdpa sdpa_decode rotary create_heads concat_heads update_cache embedding",
    "moves": "interleaved_to_sharded sharded_to_interleaved reshard copy tilize untilize",
    "data movement": "reshape transpose permute concat slice slice_write pad fill_pad repeat",
    "collectives": " ".join(COLLECTIVES),
}


def print_row(name, found, extra=""):
    kernels, error, share, ratio = score(found)
    print(f"{name:36} {kernels:7} {error:12.2f} {share:13.2f} {ratio:11.2f}{extra}")


def print_heading(title):
    print(f"\n{title:36} kernels median_error covered_share total_ratio")


def report_left_out(profiles, by_sweep):
    """Prints the tables, and returns whether every report meets the target."""
    print_heading("left out of the fit")
    pooled, met = [], True
    for profile in profiles:
        others = [other for other in profiles if other is not profile]
        found = predictions(CostModel(fit_afresh(others, by_sweep.values())), [profile])
        result = score(found)
        good = result.median_error <= TARGET_ERROR and result.covered_share >= TARGET_SHARE
        print_row(Path(profile.name).stem, found, "" if good else "  misses the target")
        pooled, met = pooled + found, met and good
    print_families("the same, by family", pooled)
    return met


def print_families(title, found):
    print_heading(title)
    for family, kinds in FAMILIES.items():
        if members := [p for p in found if p.kind in kinds.split()]:
            print_row(family, members)


def report_defaults(profiles, by_sweep):
    model = CostModel.default()
    print_heading("shipped constants")
    for profile in profiles:
        print_row(Path(profile.name).stem, predictions(model, [profile]))
    for name, samples in by_sweep.items():
        times = [(s.kernel.kind, model.kernel_us(s.kernel, CHIPS[s.arch]), s.us) for s in samples]
        print_row(name, [Prediction(*row) for row in times])
    print_families("the same, by family", predictions(model, profiles))
    kernels = [timing.kernel for profile in profiles for timing in profile.timings]
    seen = {s.kernel.kind for samples in by_sweep.values() for s in samples}
    seen |= {"collective" if k.kind in COLLECTIVES else priced_as(k) for k in kernels}
    print("\nkinds without a measurement:", ", ".join(sorted(KINDS - seen)))
    fresh, distinct = CostModel(model.constants), list(dict.fromkeys(kernels))
    for occasion in ("first", "repeated"):
        start = time.process_time()
        for kernel in distinct:
            fresh.kernel_us(kernel, WORMHOLE)
        each = (time.process_time() - start) / len(distinct)
        print(f"a {occasion} estimate takes {each * 1e6:.1f} us")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("timings", type=Path)
    parser.add_argument("--write-defaults", action="store_true", help="refit the shipped constants")
    args = parser.parse_args()
    try:
        profiles = profiles_in(args.timings)
    except TTNNError as error:
        sys.exit(str(error))
    if len(profiles) < 2:
        parser.error(f"{args.timings} holds fewer than two profile_*.csv files")
    by_sweep = sweeps(args.timings)
    if args.write_defaults:
        constants = fit_afresh(profiles, by_sweep.values())
        constants["launch_us"] = launch_us(args.timings / GALAXY)
        DEFAULT_PATH.write_text(to_json(constants))
    met = report_left_out(profiles, by_sweep)
    report_defaults(profiles, by_sweep)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
