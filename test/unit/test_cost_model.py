import itertools
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT, HOST, L1, WIDTH, dram, l1_interleaved
from xdsl_ttnn.hardware.sharding import shard, shardings
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Answer, Kernel
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.constants import KINDS, SINCE_VERSION_2, to_json

MODEL = CostModel.default()
SHAPE = (4096, 2048)
X = Tensor(SHAPE, "bf16")
ROWS = shard(SHAPE, HEIGHT, (64, 1), WORMHOLE)
COLUMNS = shard(SHAPE, WIDTH, (1, 64), WORMHOLE)
chips = pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)


def add(*placements, cores=64, function="add"):
    *reads, result = (X.at(placement) for placement in placements)
    kernel = Kernel("binary", cores, tuple(reads), (result,), function=function)
    return MODEL.kernel_us(kernel, WORMHOLE)


def test_rates_are_those_measured_on_cards():
    def gbps(us, tensors):
        return tensors * X.bytes / us / 1000

    reshard = MODEL.kernel_us(Kernel("reshard", 64, (X.at(ROWS),), (X.at(COLUMNS),)), WORMHOLE)
    assert 160 < gbps(add(DRAM, DRAM, DRAM), 3) < gbps(add(L1, L1, L1), 3) < 260
    assert 600 < gbps(reshard, 1) < 1000
    assert gbps(add(ROWS, ROWS, ROWS), 3) > 2000


def test_a_shard_on_other_cores_costs_between_a_local_one_and_an_interleaved_tensor():
    assert add(ROWS, ROWS, ROWS) < add(ROWS, COLUMNS, ROWS) < add(ROWS, L1, ROWS)


def test_a_sharded_result_limits_the_working_cores():
    few = shard(SHAPE, HEIGHT, (16, 1), WORMHOLE)
    assert add(few, few, few, cores=64) == add(few, few, few, cores=16) > add(ROWS, ROWS, ROWS)


def test_dear_functions_cost_more_and_unknown_ones_something():
    times = [add(ROWS, ROWS, ROWS, function=name) for name in ("add", "novel", "pow")]
    assert times[0] < times[1] < times[2]


@chips
@pytest.mark.parametrize("kind", sorted(KINDS))
def test_nearer_memory_is_always_cheaper(kind, chip):
    for shape, tiled in itertools.product([(32, 64), (200, 72), (8192, 512)], (True, False)):
        local = shard(shape, HEIGHT, (chip.cores, 1), chip, tiled)
        homes = local, l1_interleaved(tiled), dram(tiled)
        products = 500 if "matmul" in kind or kind in ("conv2d", "sdpa") else 0
        times = {}
        for choice in itertools.product(range(3), repeat=3):
            a, b, c = (Tensor(shape, "bf16", homes[i]) for i in choice)
            kernel = Kernel(kind, local.core_count, (a, b), (c,), products, "hifi2")
            times[choice] = MODEL.kernel_us(kernel, chip)
        for near, far in itertools.permutations(times, 2):
            if all(i <= j for i, j in zip(near, far, strict=True)):
                assert times[near] < times[far]


@chips
def test_matmul_time_follows_fidelity_and_cores(chip):
    def time(cores, fidelity):
        a = Tensor((2048, 2048), "bf16")
        return MODEL.kernel_us(Kernel("matmul", cores, (a, a), (a,), 64**3, fidelity), chip)

    assert time(64, "lofi") < time(64, "hifi2") < time(64, "hifi4")
    by_cores = [time(cores, "hifi2") for cores in (1, 2, 3, 4, 8, 12, 16, 32, 48, 64)]
    assert by_cores == sorted(by_cores, reverse=True)


def test_a_call_pays_a_launch_for_each_kernel_and_a_view_nothing():
    kernel = Kernel("copy", 64, (X,), (X.at(L1),))
    each = MODEL.launch_us + MODEL.kernel_us(kernel, WORMHOLE)
    assert MODEL.call_us(Answer("legal", kernels=(kernel, kernel)), WORMHOLE) == 2 * each
    assert MODEL.call_us(Answer("legal"), WORMHOLE) == 0


@pytest.mark.parametrize("kind", [*sorted(KINDS), "all_gather", "novel"])
def test_empty_kernels_have_a_time(kind):
    empty = Tensor((0, 0), "bf16")
    assert MODEL.kernel_us(Kernel(kind, 0, (), ()), WORMHOLE) > 0
    assert MODEL.kernel_us(Kernel(kind, 1, (empty, empty), (empty,), 1), WORMHOLE) > 0


def move_kinds(source, target):
    if source.tiled != target.tiled:
        return ["tilize" if target.tiled else "untilize"]
    names = {(0, 1): "interleaved_to_sharded", (1, 0): "sharded_to_interleaved", (1, 1): "reshard"}
    return ["copy", names.get((source.sharded, target.sharded), "copy")]


@chips
def test_the_move_floor_is_a_bound_that_depends_only_on_the_class_of_each_side(chip):
    rng, floors = random.Random(0), {}

    def draw(shape):
        tiled = rng.random() < 0.6
        sharded = rng.choice(shardings(shape, chip, tiled))
        in_dram = sharded._replace(memory="dram")
        return rng.choice([dram(tiled), l1_interleaved(tiled), sharded, sharded, in_dram])

    for _ in range(3000):
        shape = rng.choice([(1, 7), (32, 64), (3, 50, 768), (12544, 256), (32, 8192)])
        dtype, ends = rng.choice(["bf16", "f32"]), (draw(shape), draw(shape))
        source, target = (Tensor(shape, dtype, placement) for placement in ends)
        floor = MODEL.move_floor_us(source, target, chip)
        classes = [(p.memory, p.tiled, p.in_l1 and p.sharded) for p in ends]
        assert floors.setdefault((shape, dtype, *classes), floor) == floor
        for kind in move_kinds(*ends):
            cores = rng.choice([chip.cores, rng.randint(1, chip.cores)])
            answer = Answer("legal", kernels=(Kernel(kind, cores, (source,), (target,)),))
            assert floor <= MODEL.call_us(answer, chip)


@pytest.mark.parametrize("ends", [(DRAM, ROWS), (ROWS, COLUMNS), (L1, DRAM)])
def test_a_move_on_every_core_reaches_the_floor(ends):
    source, target = map(X.at, ends)
    kernel = Kernel(move_kinds(*ends)[-1], 64, (source,), (target,))
    time = MODEL.call_us(Answer("legal", kernels=(kernel,)), WORMHOLE)
    assert MODEL.move_floor_us(source, target, WORMHOLE) == pytest.approx(time, rel=0.01)


def unmodelled(kind, operand=X, result=X):
    return MODEL.unmodelled_us(Call(kind, Record(), (operand,), (result,)), WORMHOLE)


@pytest.mark.parametrize(
    "kind", ["get_device", "ttcore.load_cached", "func.call", "execute_trace", "mesh_shard"]
)
def test_ops_that_launch_nothing_are_free(kind):
    assert unmodelled(kind) == 0


def test_unmodelled_ops_go_by_bytes_links_or_pcie():
    assert unmodelled("sort", X.at(L1), X.at(L1)) < unmodelled("sort")
    assert unmodelled("from_device", X, X.at(HOST)) == pytest.approx(
        MODEL.launch_us + X.bytes / 12e3
    )
    assert unmodelled("to_layout", X.at(HOST), X.at(HOST)) == 0
    gathered = unmodelled("all_gather", X, Tensor((4096, 8 * 2048), "bf16"))
    assert gathered == MODEL.collective_us("all_gather", X.bytes, 8, WORMHOLE)


def test_an_all_reduce_is_a_scatter_and_a_gather_with_one_start():
    def time(kind, size, group=4):
        return MODEL.collective_us(kind, size, group, BLACKHOLE)

    apart = time("reduce_scatter", 4 << 20) + time("all_gather", 1 << 20)
    start = MODEL.collective_us("all_gather", 0, 4, BLACKHOLE, hops=0)
    assert time("all_reduce", 4 << 20) == pytest.approx(apart - start)
    assert time("all_reduce", 4 << 20, group=1) == 0


def test_a_collective_pays_for_its_hops():
    def gather(**attrs):
        call = Call("all_gather", Record(**attrs), (X,), (Tensor((4096, 8 * 2048), "bf16"),))
        return MODEL.unmodelled_us(call, WORMHOLE)

    def send(receiver):
        attrs = Record(sender_coord=(0, 0), receiver_coord=receiver)
        return MODEL.unmodelled_us(Call("point_to_point", attrs, (X,), (X,)), WORMHOLE)

    ring = MODEL.collective_us("all_gather", X.bytes, 8, WORMHOLE, hops=4)
    assert gather(topology="ring") == ring < 0.6 * gather()
    assert (
        send((0, 1))
        < send((3, 2))
        == MODEL.collective_us("point_to_point", X.bytes, 2, WORMHOLE, 5)
    )


def test_estimates_need_no_numpy():
    code = (
        "import sys; from xdsl_ttnn.opmodel.cost import CostModel; CostModel.default();"
        "sys.exit('numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_saved_model_loads_the_same(tmp_path):
    (path := tmp_path / "costs.json").write_text(to_json(MODEL.constants), encoding="utf-8-sig")
    assert CostModel.load(path).constants == MODEL.constants


def test_a_file_of_version_1_keeps_its_constants_and_gains_the_shipped_new_ones():
    path = Path(__file__).parent / "stored" / "costs_version_1.json"  # of a slow Wormhole
    stored, model = json.loads(path.read_text())["constants"], CostModel.load(path)
    assert model.constants == stored | {name: MODEL.constants[name] for name in SINCE_VERSION_2}
    assert SINCE_VERSION_2.isdisjoint(stored)
    kernel = Kernel(
        "matmul", 64, (X, Tensor((2048, 32), "bf16")), (Tensor((4096, 32), "bf16"),), 8192
    )
    assert model.kernel_us(kernel, WORMHOLE) > 1.2 * MODEL.kernel_us(kernel, WORMHOLE)


def changed(**fields):
    return json.dumps(json.loads(to_json(MODEL.constants)) | fields)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ('{\n"format": }', r"costs.json:2:11: error: .*not valid JSON"),
        ("[]", "not a cost model"),
        (changed(version=3), "version 3"),
        (changed(constants=[]), 'no "constants"'),
        (changed(constants={}), "lacks the constant"),
        (to_json(MODEL.constants | {"lunch_us": 1}), "unknown constant, `lunch_us`"),
        (to_json(MODEL.constants | {"launch_us": "2"}), "must be a number"),
        (to_json(MODEL.constants | {"launch_us": float("nan")}), "must be a number"),
        (to_json(MODEL.constants | {"blackhole.dram_gbps": 0}), "must be a number"),
        (to_json(MODEL.constants | {"blackhole.dram_gbps": 9000}), "must not exceed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_get_clear_errors(tmp_path, text, message):
    path = tmp_path / "costs.json"
    if text is not None:
        path.write_text(text)
    with pytest.raises(TTNNError, match=message):
        CostModel.load(path)
