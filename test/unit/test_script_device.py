"""Scripts on the mock device. Skipped where the ttnn library is not installed, except in CI."""

import os
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest
from script_inputs import HOISTED, hoisted_module, on_mesh, one_op, spelled
from test_pool_padding import pool_and_reshape
from ttnn_op_cases import CASES, CONV, Case, function_text

import xdsl_ttnn
from xdsl_ttnn import TTNNError, api
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import HEIGHT, HOST, L1
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.mesh.model.record import Part, Recorded, record
from xdsl_ttnn.mesh.model.sharding import Mesh
from xdsl_ttnn.opmodel.library.home import interpreter
from xdsl_ttnn.ops.calls import WRITERS

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
EXAMPLES = sorted(p for p in (ROOT / "examples").glob("*.py") if "def build(" in p.read_text())
MESH_EXAMPLES = sorted((ROOT / "examples" / "mesh").glob("*.mlir"))
CORPUS = sorted((ROOT.parent / "shared" / "corpus" / "optimized").glob("*.mlir"))
NO_CORPUS = pytest.param(None, marks=pytest.mark.skip(reason="the shared folder is absent"))


@pytest.fixture(scope="module")
def python():
    try:
        found = interpreter()
    except TTNNError as error:
        if os.environ.get("CI") == "true":
            pytest.fail(str(error))
        pytest.skip("the ttnn library is not installed; run tools/ttnn-library-setup")
    return lambda *arguments, **options: subprocess.run(
        [found, "-I", *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


@pytest.fixture
def written(tmp_path):
    def write(text, name="plan.py", edit=lambda source: source):
        (tmp_path / name).write_text(edit(xdsl_ttnn.to_python(xdsl_ttnn.parse(text))))
        return tmp_path / name

    return write


def assert_dry_runs(python, folder, source, *passes):
    command = [ROOT / "tools" / "ttnn-opt", source, *passes, "-t", "python", "-o", "plan.py"]
    compiled = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr
    done = python("plan.py", "--dry-run", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split(", ")[-1].split()[0]) > 0  # results were checked


def test_a_pool_of_channels_that_do_not_fill_its_shards(python, tmp_path):
    xdsl_ttnn.save(pool_and_reshape(40), tmp_path / "pool.mlir")
    assert_dry_runs(python, tmp_path, "pool.mlir", "--ttnn-strip-placement")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples(python, tmp_path, example):
    xdsl_ttnn.save(runpy.run_path(example)["build"](), tmp_path / "in.mlir")
    assert_dry_runs(python, tmp_path, "in.mlir", "--ttnn-optimizer")


@pytest.mark.parametrize("example", MESH_EXAMPLES, ids=lambda path: path.stem)
def test_mesh_examples(python, tmp_path, example):
    assert_dry_runs(python, tmp_path, example, "--ttnn-partition", "--ttnn-optimizer")


@pytest.mark.parametrize("path", CORPUS or [NO_CORPUS], ids=lambda path: path and path.stem)
def test_corpus(python, tmp_path, path):
    assert_dry_runs(python, tmp_path, path, "--ttnn-optimizer")


def test_a_refused_call_fails_at_its_op(python, written):
    text = one_op("ttnn.softmax", "dimension = 1 : si32", location='loc("scores")')
    done = python(written(text.replace("bf16", "si32")), "--dry-run")
    assert (done.returncode, done.stdout) == (1, "")
    assert "error: %y ttnn.softmax 'scores' on line 2: TT_FATAL" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_result_in_another_memory_fails(python, written):
    def edit(source):
        return source.replace("memory_config=L1)", "memory_config=DRAM)")

    path = written(one_op("ttnn.relu", result=spelled((64, 64), L1)), edit=edit)
    done = python(path, "--dry-run")
    assert done.returncode == 1
    assert "in L1 INTERLEAVED, but the library gave [64, 64] BFLOAT16 TILE in DRAM" in done.stderr


def test_a_result_on_other_cores_fails(python, written):
    """The op takes no notice of the cores that it is asked for."""
    cores = shard((1, 1, 32, 256), HEIGHT, (1, 1), WORMHOLE)
    text = one_op(
        "ttnn.nlp_concat_heads_decode",
        "num_heads = 4 : ui32",
        (1, 1, 32, 64),
        spelled((1, 1, 32, 256), cores),
    )
    operand = spelled((1, 1, 32, 64), shard((1, 1, 32, 64), HEIGHT, (1, 1), WORMHOLE))
    done = python(written(text.replace(spelled((1, 1, 32, 64)), operand)), "--dry-run")
    assert done.returncode == 1
    assert "HEIGHT_SHARDED [32, 256] on" in done.stderr and "WIDTH_SHARDED [32, 64]" in done.stderr


def test_a_use_after_a_deallocation_fails(python, written):
    t = spelled((64, 64))
    rest = f'"ttnn.deallocate"(%y) : ({t}) -> ()\n%z = "ttnn.exp"(%y) : ({t}) -> {t}\nreturn %z'
    done = python(written(one_op("ttnn.relu").replace("return %y", rest)), "--dry-run")
    assert done.returncode == 1 and "error: %z ttnn.exp on line 4" in done.stderr


def test_another_chip_is_refused(python, written):
    def edit(source):
        return source.replace("main(OPTIONS, MACHINE", "main(OPTIONS, MACHINE._replace(rows=7)")

    done = python(written(one_op("ttnn.relu"), edit=edit), "--dry-run")
    assert done.returncode == 1
    assert "for wormhole_b0 with 7x8 cores, but the device is wormhole_b0 with 8x8" in done.stderr


def test_const_eval_runs_once_and_a_freed_view_leaves_its_weight(python, written):
    t, flat = spelled((64, 64)), spelled((1, 64, 64))
    text = f"""
        func.func private @prepare(%w: {t}) -> {t} {{
          %p = "ttnn.exp"(%w) : ({t}) -> {t}
          "ttnn.deallocate"(%w) <{{force = false}}> : ({t}) -> ()
          return %p : {t}
        }}
        func.func @main(%w: {t}) -> {flat} {{
          %p = ttcore.load_cached(@prepare, [%w]) : ({t}) -> {t}
          %v = "ttnn.reshape"(%p) <{{shape = [1 : i32, 64 : i32, 64 : i32]}}> : ({t}) -> {flat}
          "ttnn.deallocate"(%p) <{{force = false}}> : ({t}) -> ()
          %y = "ttnn.relu"(%v) : ({flat}) -> {flat}
          "ttnn.deallocate"(%v) <{{force = false}}> : ({flat}) -> ()
          return %y : {flat}
        }}"""

    def edit(source):
        for op in ("exp", "relu"):
            source = source.replace(f"= ttnn.{op}(", f"= print('{op}') or ttnn.{op}(")
        return source

    done = python(written(text, edit=edit), "--dry-run", "--runs", 3)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split()[:5] == ["exp", "relu", "relu", "relu", "dry"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arg0": np.ones((2, 2))}, "arg0 has the shape (2, 2), but must have (64, 64)"),
        ({"weight": np.ones(1)}, "holds 'weight', which is not the name of an argument"),
        ({"arg0": np.full((64, 64), None)}, "allow_pickle"),
        (None, "cannot read"),
    ],
)
def test_bad_inputs(python, written, tmp_path, arrays, message):
    if arrays:
        np.savez(tmp_path / "in.npz", **arrays)
    done = python(written(one_op("ttnn.relu")), "--dry-run", "--inputs", "in.npz", cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def assert_agrees_with_the_simulator(python, path, text, given):
    """Arguments that are not given are seeded alike in both."""
    np.savez(path.with_name("in.npz"), **given)
    flags = "--inputs", path.with_name("in.npz"), "--output", path.with_name("out.npz")
    done = python(HERE / "script_driver.py", "card", path, *flags, "--seed", 5, "--runs", 2)
    assert done.returncode == 0, done.stderr
    wanted = xdsl_ttnn.run(xdsl_ttnn.parse(text), given, seed=5, checked=False).outputs()
    with np.load(path.with_name("out.npz")) as found:
        assert list(found) == list(wanted)
        for name, values in wanted.items():
            np.testing.assert_allclose(found[name], values, rtol=1e-5, atol=1e-6, err_msg=name)


def test_hoisted_functions_give_the_simulator_s_values(python, written):
    text, given = hoisted_module(HOISTED), np.linspace(0.5, 3.5, 32).reshape(4, 8)
    assert_agrees_with_the_simulator(python, written(text), text, {"arg0": given})


def mesh_shard(direction, dims, kind="devices"):
    return (
        f"<{{shard_dims = array<i64: {dims}>, shard_shape = array<i64: 2, 4>, "
        f"shard_direction = #ttcore.shard_direction<{direction}>, "
        f"shard_type = #ttcore.shard_type<{kind}>}}>"
    )


def test_a_mesh_splits_and_joins_as_the_simulator_does(python, written):
    whole, piece, turned = (spelled(shape, HOST) for shape in ((4, 8), (2, 2), (8, 4)))
    text = on_mesh(f"""
        func.func @main(%x: {whole}) -> ({turned}, {piece}) {{
          %d = "ttnn.get_device"() : () -> !ttnn.device
          %p = "ttnn.mesh_shard"(%x, %d) {mesh_shard("full_to_shard", "0, 1")}
              : ({whole}, !ttnn.device) -> {piece}
          %y = "ttnn.mesh_shard"(%p, %d) {mesh_shard("shard_to_full", "1, 0")}
              : ({piece}, !ttnn.device) -> {turned}
          return %y, %p : {turned}, {piece}
        }}""")
    assert_agrees_with_the_simulator(python, written(text), text, {})


def test_an_identity_mesh_shard_means_that_the_argument_comes_split(python, written):
    whole, piece = (spelled(shape, HOST, "f32") for shape in ((8, 4), (1, 4)))
    wide = spelled((8, 4), HOST)
    text = on_mesh(f"""
        func.func @main(%x: {wide}) -> ({piece}, {whole}) {{
          %d = "ttnn.get_device"() : () -> !ttnn.device
          %c = "ttnn.typecast"(%x) : ({wide}) -> {whole}
          %p = "ttnn.mesh_shard"(%c, %d) {mesh_shard("full_to_shard", "0, 0", "identity")}
              : ({whole}, !ttnn.device) -> {piece}
          %y = "ttnn.mesh_shard"(%p, %d) {mesh_shard("shard_to_full", "0, 0", "identity")}
              : ({piece}, !ttnn.device) -> {whole}
          return %p, %y : {piece}, {whole}
        }}""")
    assert_agrees_with_the_simulator(python, written(text), text, {})


def test_a_partitioned_function_takes_and_gives_whole_tensors(python, written):
    """Seven rows go unevenly over four of the eight devices."""
    local = spelled((2, 3), HOST)
    document = xdsl_ttnn.parse(
        on_mesh(f"""
        func.func @main(%x: {local}) -> ({local}, {local}) {{
          %d = "ttnn.get_device"() : () -> !ttnn.device
          return %x, %x : {local}, {local}
        }}""")
    )
    rows = Part(Mesh.of({"x": 4}, (1, 3, 5, 7)).split("x", None), (7, 3))
    columns = Part(Mesh.of({"x": 2}, (5, 1)).split(None, "x"), (2, 6))
    (function,) = api.lifted(document)[0].functions
    record(function, Recorded((2, 4), (rows,), (rows, columns)))
    text = xdsl_ttnn.to_text(document)
    assert_agrees_with_the_simulator(python, written(text), text, {})


def test_all_to_all_splits_and_joins_the_dimensions_that_it_names(python, written):
    properties = "split_dim = 2 : si32, concat_dim = 3 : si32, cluster_axis = 1 : ui32"
    text = one_op("ttnn.all_to_all", properties, (1, 1, 256, 64), spelled((1, 1, 64, 256)))
    done = python(written(on_mesh(text)), "--dry-run")
    assert done.returncode == 0, done.stderr


def test_a_transposed_convolution_takes_its_prepared_weights(python, written):
    x, y = spelled((1, 1, 128, 16)), spelled((1, 1, 512, 32))
    raw, ready = spelled((16, 32, 3, 3), HOST), spelled((1, 1, 144, 32))
    shared = f"{CONV}, output_padding = array<i32: 1, 1>"
    text = f"""
        func.func @main(%x: {x}, %w: {raw}) -> {y} {{
          %d = "ttnn.get_device"() : () -> !ttnn.device
          %p = "ttnn.prepare_conv_transpose2d_weights"(%w, %d) <{{{shared}, has_bias = false,
              input_memory_config = #ttnn.memory_config<#ttnn.buffer_type<dram>, <interleaved>>,
              input_tensor_layout = #ttnn.layout<tile>, weights_format = "IOHW"}}>
              : ({raw}, !ttnn.device) -> {ready}
          %y = "ttnn.conv_transpose2d"(%x, %p, %d) <{{{shared}}}>
              : ({x}, {ready}, !ttnn.device) -> {y}
          return %y : {y}
        }}"""
    done = python(written(text), "--dry-run")
    assert done.returncode == 0, done.stderr


def test_the_library_has_every_function_and_keyword_that_is_written(python, written):
    """The cases are valid IR, but many are not legal on a chip, or not on only one."""
    mended = {
        "point_to_point": "sender_coord = array<i64: 0, 0>, receiver_coord = array<i64: 0, 0>",
        "sparse_matmul": "program_config = #ttnn.matmul_multi_core_reuse_multi_cast_dram_sharded"
        "_program_config<in0_block_w = 1, per_core_m = 1, per_core_n = 1>",
    }
    cases = [Case(*c[:3], mended.get(c.op, c.properties)) for c in CASES if c.op in WRITERS]
    paths = [written(function_text(case), f"{i}_{case.op}.py") for i, case in enumerate(cases)]
    done = python(HERE / "script_driver.py", "calls", *paths)
    outcomes = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert len(outcomes) == len(cases), done.stderr
    understood = "passed", "RuntimeError", "ValueError"
    assert {k: v for k, v in outcomes.items() if not v.startswith(understood)} == {}
