"""The programs of examples/mesh on 1, 2, 4 and 8 devices, and the Python interface."""

import itertools
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mesh_support import GRID, LINE, checked, collective_names, kinds, traffic

import xdsl_ttnn
from xdsl_ttnn import Builder, Mesh, TTNNError
from xdsl_ttnn.mesh.search.elimination import Table, cheapest_assignment

ROOT = Path(__file__).resolve().parents[2]
TRANSFORMER = ROOT / "examples" / "mesh" / "transformer_2x4.mlir"
REFEREE = ROOT.parent / "shared" / "referee" / "referee"


@pytest.mark.parametrize("d", [1, 2, 4, 8])
def test_linear_reduce_scatter(d):
    b, mesh = Builder(), Mesh.of({"d": d})
    operands = [b.input(shape, "f32") for shape in ((3, 5 * d, 7 * d), (7, 7 * d), (7,))]
    document = b.finish(b.op("linear", operands, (3, 5 * d, 7), transpose_b=True))
    splits = (None, None, "d"), (None, "d"), (None,), (None, "d", None)
    names = "%arg0", "%arg1", "%arg2", "return"
    result = checked(document, {n: mesh.split(*s) for n, s in zip(names, splits, strict=True)})
    assert kinds(result) == (["matmul", "ttmesh.reduce_scatter", "add"] if d > 1 else ["linear"])


@pytest.mark.parametrize("d", [2, 4, 8])
def test_reduction_and_allgather_on_two_axes(d):
    mesh, pairs = Mesh.of({"x": d // 2, "y": 2}), tuple((i, i + 1) for i in range(0, d, 2))
    b = Builder()
    x, given = b.input((d, 6), "f32"), {"%arg0": mesh.split("x", "y")}
    gathered = checked(b.finish(x), given | {"return": mesh.split("x", None)})
    assert traffic(gathered) == [("all_gather", pairs)]
    total = b.op("sum", [x], (d,), dim_arg=(1,), keep_dim=False)
    summed = checked(b.finish(total), given | {"return": mesh.split("x")})
    assert kinds(summed) == ["sum", "ttmesh.all_reduce"]
    assert traffic(summed) == [("all_reduce", pairs)]


@pytest.mark.parametrize(("data", "model"), [(1, 1), (1, 2), (2, 2), (2, 4)])
def test_transformer(data, model):
    text = TRANSFORMER.read_text().replace('"data"=2, "model"=4', f'"data"={data}, "model"={model}')
    document = xdsl_ttnn.parse(text)
    xdsl_ttnn.partition(document)
    assert collective_names(document) == ["all_reduce"] * (2 if model > 1 else 0)
    assert xdsl_ttnn.compare(xdsl_ttnn.parse(text), document)


@pytest.mark.skipif(not REFEREE.exists(), reason="the shared folder with the referee is absent")
def test_the_referee_accepts_the_planned_transformer(tmp_path):
    document, split, planned = xdsl_ttnn.load(TRANSFORMER), tmp_path / "a.mlir", tmp_path / "b.mlir"
    xdsl_ttnn.partition(document)
    xdsl_ttnn.save(document, split)
    xdsl_ttnn.optimize(document)
    xdsl_ttnn.save(document, planned)
    run = subprocess.run([REFEREE, planned, "--original", split], capture_output=True, text=True)
    assert run.returncode == 0 and "inherited_faults=0" in run.stdout, run.stdout + run.stderr


def perceptron(syntax=4):
    b = Builder(syntax=syntax)
    hidden = b.matmul(b.input((64, 256), name="x"), b.parameter((256, 256)), name="up")
    return b.finish(b.matmul(b.elementwise("relu", hidden), b.parameter((256, 64)), name="down"))


@pytest.mark.parametrize("syntax", [1, 2, 3, 4])
def test_an_annotation_in_the_middle_spreads_both_ways(syntax):
    shardings = {"up": GRID.split("x", "y"), "return": GRID.split("x", None)}
    result = checked(perceptron(syntax), shardings)
    shapes = [tensor.shape for tensor in xdsl_ttnn.programs(result)[0].arguments]
    assert shapes == [(32, 256), (256, 64), (64, 64)]
    assert collective_names(result) == ["all_reduce"]


def test_a_planned_function_is_partitioned_in_dram():
    document = perceptron()
    xdsl_ttnn.optimize(document)
    assert any(t.placement.in_l1 for t in xdsl_ttnn.programs(document)[0].tensors().values())
    result = checked(document, {"x": LINE.split("x", None)})
    assert not any(t.placement.in_l1 for t in xdsl_ttnn.programs(result)[0].tensors().values())


@pytest.mark.parametrize(("rows", "columns"), [(8, 512), (512, 8)])
def test_a_conflict_moves_the_smaller_operand(rows, columns):
    b = Builder()
    product = b.matmul(b.input((rows, 64), "f32"), b.input((64, columns), "f32"))
    shardings = {"%arg0": LINE.split("x", None), "%arg1": LINE.split(None, "x")}
    gather = xdsl_ttnn.programs(checked(b.finish(product), shardings))[0].steps[0].call
    assert (gather.kind, gather.results[0].shape) == (
        "ttmesh.all_gather",
        (8, 64) if rows == 8 else (64, 8),
    )


def test_readers_share_one_gather():
    b = Builder()
    x = b.input((64, 64), "f32")
    document = b.finish(*(b.matmul(x, b.input((64, 256), "f32")) for _ in range(3)))
    shardings = {f"%arg{index}": LINE.split(None, "x") for index in range(4)}
    assert collective_names(checked(document, shardings)) == ["all_gather"]


@pytest.mark.parametrize(
    ("shardings", "message"),
    [
        (
            {"x": LINE.split("x", None), "nobody": LINE.split("x")},
            "no argument, op or result named",
        ),
        ({"x": LINE.split("x", None), "up": LINE.split("y", None)}, 'the mesh has no axis "y"'),
    ],
)
def test_a_bad_annotation_changes_nothing(shardings, message):
    document = perceptron()
    before = xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match=message):
        xdsl_ttnn.annotate(document, shardings)
    assert xdsl_ttnn.to_text(document) == before


def test_no_annotation_is_a_warning():
    (warning,) = xdsl_ttnn.partition(perceptron())
    assert warning.severity == "warning" and "nothing to partition" in warning.message


@pytest.mark.parametrize("seed", range(10))
def test_elimination_finds_the_minimum(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    sizes = [rng.randint(1, 4) for _ in range(6)]
    pairs = rng.sample(list(itertools.combinations(range(6), 2)), 9)
    tables = [Table(pair, numbers.integers(100, size=[sizes[v] for v in pair])) for pair in pairs]

    def total(values):
        return sum(table.values[tuple(values[v] for v in table.variables)] for table in tables)

    every = itertools.product(*map(range, sizes))
    assert total(cheapest_assignment(sizes, tables)) == min(map(total, every))
