"""The cost model's error on profiles left out of its fit, by report and by op family.

    python benchmarks/cost_error.py TIMINGS [--write-defaults]

TIMINGS holds `profile_*.csv` and, optionally, the sweeps that docs/cost-model.md lists. Every fit
starts from first principles, so nothing of a report reaches the model that is scored on it.
"""

import argparse
import csv
import json
import sys
import time
from pathlib import Path

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import BLACKHOLE, CHIPS, WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT, L1
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Kernel
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.constants import DEFAULT_PATH, KINDS, first_principles, to_json
from xdsl_ttnn.opmodel.cost.demand import COLLECTIVES, priced_as
from xdsl_ttnn.opmodel.cost.evaluate import Prediction, predictions, score
from xdsl_ttnn.opmodel.cost.fit import Sample, fit, samples_of
from xdsl_ttnn.opmodel.cost.profile import read_profile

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
# The swept functions that are one TTNN op and one kernel.
FUNCTIONS = {
    ("unary", 1): "abs acos asin atan cbrt ceil clamp cos erf erfc exp expm1 floor gelu hardsigmoid"
    " isfinite leaky_relu log log1p logical_not mish neg reciprocal relu relu6 rsqrt sigmoid sign"
    " silu sin sqrt tan tanh",
    ("binary", 2): "add atan2 divide eq ge gt le logical_and logical_or logical_xor lt maximum"
    " minimum multiply ne pow remainder subtract",
    ("ternary", 3): "where",
}
ELEMENTWISE_WEIGHT = 0.3  # the rows are much alike
DECODE_WEIGHT = 3.0  # the only evidence of how a matmul's time falls with its cores


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def elementwise_sweep(path):
    """The files don't give their shapes: one tile and 1024x1024, in bf16, fit their times."""
    chip = WORMHOLE if "n150" in path.name else BLACKHOLE
    side, cores = (1024, chip.cores) if "large" in path.name else (32, 1)
    x = Tensor((side, side), "bf16")
    results = json.loads(path.read_text())["results"]
    times = {row["operation_name"]: row["average_duration_ns"] / 1000 for row in results}
    for (kind, operands), names in FUNCTIONS.items():
        for name in filter(times.get, names.split()):
            kernel = Kernel(kind, cores, (x,) * operands, (x,), function=name)
            yield Sample(chip.arch, kernel, times[name], ELEMENTWISE_WEIGHT)


def decode_matmul_sweep(path):
    """One row of tiles times weights in DRAM. A file without shapes gives the weights' bytes."""
    for row in read_csv(path):
        if row["kernel"] != "mcast":  # the others have DRAM-sharded weights, which no plan makes
            continue
        dtype = "bfp_bf4" if row.get("dtype") == "bfp4" else "bfp_bf8"
        depth = int(row.get("K", 4096))
        tiles = float(row["us"]) * float(row["gbs"]) * 1000 / Tensor((), dtype).tile_bytes
        width = int(row.get("N", round(tiles / (depth // 32)) * 32))
        reads = Tensor((32, depth), "bf16", L1), Tensor((depth, width), dtype, DRAM)
        writes = (Tensor((32, width), "bf16", L1),)
        kernel = Kernel("matmul", int(row["cores"]), reads, writes, depth * width // 1024, "lofi")
        yield Sample(BLACKHOLE.arch, kernel, float(row["us"]), DECODE_WEIGHT)


def sharded_matmul_sweep(path):
    """Scored but not fitted, as its setup is a guess: bf16, HiFi2, weights and result in DRAM."""
    for row in read_csv(path):
        m, k, n, cores = (int(row[name]) for name in ("m_size", "k_size", "n_size", "num_cores"))
        left = Tensor((m, k), "bf16", shard((m, k), HEIGHT, (cores, 1), WORMHOLE))
        reads, writes = (left, Tensor((k, n), "bf16")), (Tensor((m, n), "bf16"),)
        kernel = Kernel("matmul", left.placement.core_count, reads, writes, m * k * n // 32**3)
        if float(row["duration"]) > 0:
            yield Sample(WORMHOLE.arch, kernel, float(row["duration"]) / 1000, weight=0)


def sweeps(folder):
    """Samples by sweep."""
    readers = {
        "sweep_eltwise_*.json": elementwise_sweep,
        "sweep_decode_matmul_*.csv": decode_matmul_sweep,
        "sweep_matmul_height_sharded.csv": sharded_matmul_sweep,
    }
    return {
        path.stem: list(reader(path))
        for pattern, reader in readers.items()
        for path in sorted(folder.glob(pattern))
    }


def print_row(name, found, extra=""):
    kernels, error, share, ratio = score(found)
    print(f"{name:36} {kernels:7} {error:12.2f} {share:13.2f} {ratio:11.2f}{extra}")


def print_heading(title):
    print(f"\n{title:36} kernels median_error covered_share total_ratio")


def report_left_out(profiles, swept):
    """Prints the tables, and returns whether every report meets the target."""
    print_heading("left out of the fit")
    pooled, met = [], True
    for profile in profiles:
        others = samples_of(other for other in profiles if other is not profile)
        found = predictions(CostModel(fit(others + swept, first_principles())), [profile])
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
        profiles = [read_profile(path) for path in sorted(args.timings.glob("profile_*.csv"))]
    except TTNNError as error:
        sys.exit(str(error))
    if len(profiles) < 2:
        parser.error(f"{args.timings} holds fewer than two profile_*.csv files")
    by_sweep = sweeps(args.timings)
    swept = [sample for samples in by_sweep.values() for sample in samples if sample.weight]
    if args.write_defaults:
        DEFAULT_PATH.write_text(to_json(fit(samples_of(profiles) + swept, first_principles())))
    met = report_left_out(profiles, swept)
    report_defaults(profiles, by_sweep)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
