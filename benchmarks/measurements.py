"""Reads the sweeps and the Galaxy's report in a folder of timings, as samples for the cost model.

The files leave out much of their set-up. What is filled in here comes from the scripts that made
them, or is marked as a guess.
"""

import csv
import json
import statistics

from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT, WIDTH
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Kernel, Unknown
from xdsl_ttnn.opmodel.cost.collectives import farthest_hops
from xdsl_ttnn.opmodel.cost.constants import first_principles
from xdsl_ttnn.opmodel.cost.fit import Sample, fit, samples_of
from xdsl_ttnn.opmodel.cost.profile import read_profile
from xdsl_ttnn.opmodel.matmul.automatic import automatic_config
from xdsl_ttnn.opmodel.matmul.config import WIDE, Config, divisors
from xdsl_ttnn.opmodel.matmul.kernel import dram_sharded_kernel, product_kernel
from xdsl_ttnn.opmodel.matmul.problem import Precision, Product, sizes_of

# The swept functions that are one TTNN op and one kernel.
FUNCTIONS = {
    ("unary", 1): "abs acos asin atan cbrt ceil clamp cos erf erfc exp expm1 floor gelu hardsigmoid"
    " isfinite leaky_relu log log1p logical_not mish neg reciprocal relu relu6 rsqrt sigmoid sign"
    " silu sin sqrt tan tanh",
    ("binary", 2): "add atan2 divide eq ge gt le logical_and logical_or logical_xor lt maximum"
    " minimum multiply ne pow remainder subtract",
    ("ternary", 3): "where",
}
DTYPES = {"bfp4": "bfp_bf4", "bfp8": "bfp_bf8"}
ALIKE_WEIGHT = 0.3  # for a sweep whose rows are much alike
FITTED_EVERY = 13  # of the height-sharded sweep's thousands of rows
MATMUL_WEIGHT = 2.0  # the only evidence of one matmul under several configs
GALAXY = "ops_wormhole_galaxy_decode.csv"
GALAXY_WEIGHT = 10.0  # the only evidence of these kinds, and most rows repeat six times
QUEUED_GAP_US = 10  # after a longer gap, the chip was waiting for the host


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
            yield Sample(chip.arch, kernel, times[name], ALIKE_WEIGHT)


def problem(a, b, result, fidelity):
    sizes = sizes_of(a.shape, b.shape, False, False)
    return Product(a, b, None, result, False, sizes, Precision(fidelity, False, True, 8))


def widest_subblock(block):
    return 1, next(width for width in divisors(block[1]) if width <= 8)


def in_columns(shape, cores, chip):
    return Tensor(shape, "bf16", shard(shape, WIDTH, (1, cores), chip))


def dram_sharded(chip, shape, dtype, fidelity, cores, depth):
    m, k, n = shape
    banks = shard((k, n), WIDTH, (1, chip.dram_banks), chip)._replace(memory="dram")
    a, result = in_columns((m, k), cores, chip), in_columns((m, n), cores, chip)
    product = problem(a, Tensor((k, n), dtype, banks), result, fidelity)
    return dram_sharded_kernel(product, depth, chip)


def multicast(chip, a, n, dtype, fidelity, cores, depth, subblock=None):
    """A 1-D multicast into width shards."""
    m, k = a.shape
    share = m // TILE, ceil_div(n // TILE, cores)
    subblock = subblock or widest_subblock(share)
    config = Config(WIDE, (chip.rows, chip.columns), depth, share, share, subblock)
    product = problem(a, Tensor((k, n), dtype), in_columns((m, n), cores, chip), fidelity)
    return product_kernel(product, config, chip)


def decode_matmul_sweep(path):
    """The file without shapes multiplies 23040 by 3072 at HiFi2; the other runs at LoFi."""
    for row in read_csv(path):
        k, n = int(row.get("K", 23040)), int(row.get("N", 3072))
        kind = DTYPES[row.get("dtype", "bfp8")], "lofi" if "K" in row else "hifi2"
        cut = int(row["cores"]), int(row["in0_block_w"])
        if row["kernel"] == "mcast":
            kernel = multicast(BLACKHOLE, Tensor((TILE, k), "bf16"), n, *kind, *cut, (1, 1))
        else:
            kernel = dram_sharded(BLACKHOLE, (TILE, k, n), *kind, *cut)
        yield Sample(BLACKHOLE.arch, kernel, float(row["us"]), MATMUL_WEIGHT)


def dram_sharded_sweep(path):
    """A file that doesn't name them runs at HiFi2, from eight cores."""
    for row in read_csv(path):
        shape, dtype = (TILE, int(row["K"]), int(row["N"])), DTYPES[row["dtype"]]
        cut = int(row.get("in0_cores", 8)), int(row["in0_block_w"])
        times = {"lofi": row.get("lofi_us"), "hifi2": row.get("hifi2_us", row.get("us"))}
        for fidelity, us in times.items():
            if us:
                kernel = dram_sharded(BLACKHOLE, shape, dtype, fidelity, *cut)
                yield Sample(BLACKHOLE.arch, kernel, float(us), 1.0)


def wormhole_matmul_sweep(path):
    """The depths match whole width shards of the first operand, so that is taken for a blank."""
    for row in read_csv(path):
        m, k, n, cores = (int(row[name]) for name in ("M", "K", "N", "cores"))
        depth, kind = (
            int(row["in0_block_w"] or k // TILE // cores),
            (row["weights"], row["fidelity"]),
        )
        if row["kernel"] == "ds":
            kernel = dram_sharded(WORMHOLE, (m, k, n), *kind, cores, depth)
        elif row["kernel"] == "mcast":
            kernel = multicast(
                WORMHOLE, in_columns((m, k), cores, WORMHOLE), n, *kind, cores, depth
            )
        else:
            a, b, result = Tensor((m, k), "bf16"), Tensor((k, n), kind[0]), Tensor((m, n), "bf16")
            product, chip = problem(a, b, result, kind[1]), WORMHOLE._replace(rows=9)
            kernel = product_kernel(
                product, automatic_config(product, chip, chip.l1_capacity), chip
            )
        yield Sample(WORMHOLE.arch, kernel, float(row["us"]), MATMUL_WEIGHT)


def height_sharded_sweep(path):
    """The file gives no set-up, but its times tell most of it.

    They follow one core's share whatever the count of cores, so the result is sharded too. They
    jump where the library's own config falls back to subblocks of one tile. bf16 is a guess.
    """
    for number, row in enumerate(read_csv(path)):
        m, k, n, cores = (int(row[name]) for name in ("m_size", "k_size", "n_size", "num_cores"))
        a, result = (
            Tensor(shape, "bf16", shard(shape, HEIGHT, (cores, 1), WORMHOLE))
            for shape in ((m, k), (m, n))
        )
        product = problem(a, Tensor((k, n), "bf16"), result, "hifi2")
        try:
            config = automatic_config(product, WORMHOLE, WORMHOLE.l1_capacity)
        except Unknown:
            continue
        kernel = product_kernel(product, config, WORMHOLE)
        if float(row["duration"]) > 0:
            weight = ALIKE_WEIGHT if number % FITTED_EVERY == 0 else 0
            yield Sample(WORMHOLE.arch, kernel, float(row["duration"]) / 1000, weight)


def galaxy_report(path):
    """Its argmax and collectives. It gives shapes only for matmuls, so these follow from those.

    A row is known by its op and those before it. The mesh is 4 by 8, and is taken to be closed
    into rings. A collective's time includes waiting for other chips: the least of its kind counts.
    """

    def collective(kind, shape, group):
        hops = 1 if kind == "point_to_point" else farthest_hops(group, ring=True)
        return Kernel(kind, 1, (Tensor(shape, "bf16"),), (), window=group, hops=hops)

    logits = Tensor((32, 201088), "bf16", DRAM._replace(tiled=False))
    known = {
        ("Untilize", "ArgMax"): Kernel("argmax", 72, (logits,), (Tensor((32, 1), "u32"),)),
        ("Matmul 32 x 512", "AllGather"): collective("all_gather", (32, 2880), 8),
        ("AllGather", "AllGather"): collective("all_gather", (32, 4), 4),
        ("Matmul b={16}", "ReduceScatter"): collective("reduce_scatter", (16, 128, 5760), 4),
        ("Matmul b={16}", "ReduceScatter", "AllGather"): collective(
            "all_gather", (16, 128, 1440), 4
        ),
        ("Slice", "ReduceScatter"): collective("reduce_scatter", (128, 1, 720), 8),
        ("Slice", "ReduceScatter", "AllGather"): collective("all_gather", (16, 1, 720), 8),
        ("Copy", "PointToPoint"): collective("point_to_point", (32, 720), 2),
    }
    rows = read_csv(path)
    names = [row["op"].replace("DeviceOperation", "") for row in rows]
    for run, kernel in known.items():
        times = [
            float(rows[end - 1]["device_us"])
            for end in range(len(run), len(rows) + 1)
            if all(map(str.startswith, names[end - len(run) : end], run))
        ]
        yield Sample(WORMHOLE.arch, kernel, min(times), GALAXY_WEIGHT)
    # The sends come in two sizes, of which the greater takes hundreds of microseconds.
    sends = [float(row["device_us"]) for row in rows if row["op"].startswith("PointToPoint")]
    large = collective("point_to_point", (32, 1, 720), 2)
    yield Sample(WORMHOLE.arch, large, min(us for us in sends if us > 100), GALAXY_WEIGHT)


def launch_us(path):
    """The mean gap between ops, where the next one was already queued."""
    gaps = [float(row["gap_us"]) for row in read_csv(path) if row["gap_us"]]
    return round(statistics.mean(gap for gap in gaps if gap < QUEUED_GAP_US), 2)


def sweeps(folder):
    """Samples by file, for all but the profiler's full reports."""
    readers = {
        "sweep_eltwise_*.json": elementwise_sweep,
        "sweep_decode_matmul_*.csv": decode_matmul_sweep,
        "sweep_dram_sharded_*.csv": dram_sharded_sweep,
        "sweep_matmul_wormhole.csv": wormhole_matmul_sweep,
        "sweep_matmul_height_sharded.csv": height_sharded_sweep,
        GALAXY: galaxy_report,
    }
    return {
        path.stem: list(reader(path))
        for pattern, reader in readers.items()
        for path in sorted(folder.glob(pattern))
    }


def profiles_in(folder):
    return [read_profile(path) for path in sorted(folder.glob("profile_*.csv"))]


def fit_afresh(profiles, by_sweep):
    """Constants from first principles and these measurements alone."""
    swept = [sample for samples in by_sweep for sample in samples if sample.weight]
    return fit(samples_of(profiles) + swept, first_principles())
