"""What the estimate sees of a matmul's or convolution's config, and what plans make of it."""

from pathlib import Path

import pytest
from planning_inputs import Planned, convolutions
from profile_reports import row, write

import xdsl_ttnn
from benchmarks import cost_order, measurements
from xdsl_ttnn import Builder
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, WIDTH
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.convolution import configured
from xdsl_ttnn.opmodel.convolution.proposals import DOUBLE_BUFFERS
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.profile import read_profile
from xdsl_ttnn.opmodel.matmul.config import DRAM_SHARDED, GRID, WIDE, Config, record_from
from xdsl_ttnn.opmodel.model import AnalyticalModel

MODEL = CostModel.default()
TIMINGS = Path(__file__).parents[2].parent / "shared" / "timings"
needs_timings = pytest.mark.skipif(not TIMINGS.is_dir(), reason="needs the timings in ../shared")
chips = pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)


def time(call, chip=WORMHOLE):
    answer = AnalyticalModel(chip).ask(call)
    return MODEL.call_us(answer, chip) if answer.legal else MODEL.unmodelled_us(call, chip)


def matmul(a, b, result, config, fidelity="hifi2", fp32=False, packer=True):
    compute = Record(
        "device_compute_kernel_config",
        math_fidelity=fidelity,
        fp32_dest_acc_en=fp32,
        packer_l1_acc=packer,
    )
    attrs = Record(compute_config=compute, matmul_program_config=config)
    return Call("matmul", attrs, (a, b), (result,))


def decode(depth, weights="bfp_bf8", in_banks=False, chip=WORMHOLE, **precision):
    """One row of tiles on eight cores, by weights in DRAM."""
    a, result = (measurements.in_columns((32, width), 8, chip) for width in (2048, 6144))
    b = Tensor((2048, 6144), weights)
    config = record_from(Config(WIDE, (8, 8), depth, (1, 24), (1, 24), (1, 4)))
    if in_banks:
        b = b.at(shard(b.shape, WIDTH, (1, chip.dram_banks), chip)._replace(memory="dram"))
        config = Record(DRAM_SHARDED, in0_block_w=depth, per_core_m=1, per_core_n=24)
    return time(matmul(a, b, result, config, **precision), chip)


def square(block=(8, 8), subblock=(2, 2), depth=4, **precision):
    x = Tensor((2048, 2048), "bf16")
    config = record_from(Config(GRID, (8, 8), depth, (8, 8), block, subblock))
    return time(matmul(x, x, x, config, **precision))


@chips
def test_shallow_steps_along_k_cost_more(chip):
    times = [decode(depth, chip=chip) for depth in (1, 2, 4)]
    assert times[0] > times[1] > times[2]
    assert times[0] > 1.1 * decode(8, chip=chip)


@chips
def test_weights_sharded_in_dram_come_near_its_peak_rate(chip):
    peak = {WORMHOLE: 288, BLACKHOLE: 512}[chip]
    fast = decode(8, in_banks=True, chip=chip, fidelity="lofi")
    assert 0.7 * peak < Tensor((2048, 6144), "bfp_bf8").bytes / fast / 1000 < peak
    assert fast < decode(8, in_banks=True, chip=chip) < decode(8, chip=chip)
    assert decode(1, in_banks=True, chip=chip, fidelity="lofi") > 1.2 * fast


@chips
def test_narrower_weights_cost_less(chip):
    times = [decode(4, dtype, chip=chip) for dtype in ("bfp_bf4", "bfp_bf8", "bf16")]
    assert times[0] < times[1] < times[2]


def test_small_blocks_and_subblocks_cost_more():
    assert square() < square(block=(4, 4)) < square(block=(2, 2))
    assert square(subblock=(2, 4)) < square() < square(subblock=(1, 1))


def test_wide_or_reloaded_partial_sums_cost_more():
    assert square() < square(fp32=True) < square(fp32=True, packer=False)


def convolution(**fields):
    b = Builder()
    x = b.flatten_image(b.input((2, 32, 32, 256)))
    (program,) = xdsl_ttnn.programs(b.finish(b.conv2d(x, 256, 3, padding=1)))
    call = next(step.call for step in program.steps if step.call.kind == "conv2d")
    call = configured(call, {"shard_layout": BLOCK, **fields})
    assert AnalyticalModel(WORMHOLE).ask(call).legal
    return time(call)


def test_each_double_buffer_and_taller_blocks_speed_a_convolution_up():
    both = convolution(**dict.fromkeys(DOUBLE_BUFFERS, True))
    for field in DOUBLE_BUFFERS:
        assert both < convolution(**{field: True}) < 1.01 * convolution()
    assert (
        convolution() < convolution(act_block_h_override=128) < convolution(act_block_h_override=32)
    )


def test_plans_double_buffer_convolutions_that_fit():
    config = Planned(convolutions()).step("first").call.attrs["conv2d_config"]
    assert all(config[field] for field in DOUBLE_BUFFERS)


@pytest.mark.parametrize("width", [2048, 23 * 32])
def test_plans_take_deep_steps_along_k(width):
    b = Builder()
    x = b.elementwise("relu", b.input((32, width)))
    y = b.matmul(x, b.parameter((width, 2048), "bfp_bf8"), name="mm")
    config = Planned(b.finish(b.elementwise("relu", y))).step("mm").call.attrs
    assert config["matmul_program_config"]["in0_block_w"] > 1


def test_a_profile_gives_its_blocks(tmp_path):
    config = (
        "MatmulMultiCoreReuseMultiCast1DProgramConfig(in0_block_w=4;out_subblock_h=1;"
        "out_subblock_w=2;out_block_h=1;out_block_w=2;per_core_M=1;per_core_N=4;mcast_in0=1)"
    )
    cells = row("Matmul", 9000, [(32, 1024), (1024, 2048), (32, 2048)], 16, ATTRIBUTES=config)
    (timing,) = read_profile(write(tmp_path / "p.csv", [cells])).timings
    blocking = timing.kernel.blocking
    assert (blocking.blocks, blocking.steps, blocking.depth) == (2, 8, 4)
    assert (blocking.first.receivers, blocking.second.receivers) == (16, 1)


@needs_timings
def test_the_shipped_constants_order_the_measured_configs():
    samples = measurements.wormhole_matmul_sweep(TIMINGS / "sweep_matmul_wormhole.csv")
    pairs = cost_order.pairs_in(samples)
    for path in TIMINGS.glob("sweep_decode_matmul_*.csv"):
        pairs += cost_order.pairs_in(measurements.decode_matmul_sweep(path))
    assert len(cost_order.misordered(MODEL, pairs)) < 0.1 * len(pairs)


@needs_timings
def test_argmax_and_the_launch_are_a_galaxys():
    argmax, *_ = measurements.galaxy_report(TIMINGS / measurements.GALAXY)
    assert MODEL.kernel_us(argmax.kernel, WORMHOLE) == pytest.approx(argmax.us, rel=0.1)
    assert MODEL.launch_us == measurements.launch_us(TIMINGS / measurements.GALAXY)
