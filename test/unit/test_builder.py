import json
import runpy
import subprocess
from pathlib import Path

import pytest
from rewrite_inputs import computing_steps, fork_join, lifted, reread

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError
from xdsl_ttnn.hardware.chip import BLACKHOLE
from xdsl_ttnn.rewrite.emit import emit_module

ROOT = Path(__file__).resolve().parents[2]
REFEREE = ROOT.parent / "shared" / "referee" / "referee"
EXAMPLES = ("fork_join", "transformer_block", "resnet50")


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["build"]()


@pytest.mark.parametrize("syntax", [1, 2, 3, 4])
def test_helpers_infer_shapes_in_every_generation(syntax):
    b = Builder(syntax=syntax)
    image = b.flatten_image(b.input((2, 16, 16, 32)))
    pooled = b.max_pool2d(b.conv2d(image, 64, 3, padding=1, activation="relu"), 2, stride=2)
    x = b.reshape(b.to_layout(pooled, tiled=True), (2, 64, 64))
    y = b.matmul(b.permute(x, (0, 2, 1)), b.parameter((64, 96)), b.parameter((96,)))
    y = b.rms_norm(b.concat([x, y], -1), b.parameter((160,)))
    y = b.elementwise("subtract", b.softmax(y), b.reduce("max", y, -1))
    assert (pooled.shape, pooled.image, y.shape) == ((1, 1, 128, 64), (2, 8, 8), (2, 64, 160))
    module = lifted(reread(b.finish(y)))
    assert module.scope.syntax.generation == syntax
    assert [program.name for program in module.programs] == ["main"]


def test_an_op_with_no_operand_gets_the_device():
    b = Builder()
    document = b.finish(b.op("full", [], (32, 32), shape=(32, 32), fill_value=1.5))
    assert '"ttnn.full"(%0) <{fill_value = 1.5' in xdsl_ttnn.to_text(reread(document))


def test_the_module_describes_its_chip():
    assert lifted(reread(fork_join(arch="blackhole"))).scope.chip == BLACKHOLE


def test_each_intermediate_is_freed_after_its_last_use():
    (program,) = xdsl_ttnn.programs(fork_join())
    kinds = " ".join(step.call.kind for step in program.steps)
    assert kinds == "relu exp gelu deallocate add deallocate deallocate"


def test_a_program_is_emitted_as_it_is():
    (plan,) = xdsl_ttnn.optimize(fork_join())
    (program,) = xdsl_ttnn.programs(reread(emit_module([plan.program])))
    assert [step.call for step in program.steps] == [step.call for step in plan.program.steps]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda b, x: b.elementwise("add", x, b.input((64, 48)), name="sum"), "'sum'.*broadcast"),
        (lambda b, x: b.op("no_such_op", [x], x.shape), "no such op"),
        (lambda b, x: b.conv2d(x, 32, 3), "flatten_image"),
        (lambda b, x: b.softmax(x, 2), "dimension 2 is outside rank 2"),
        (lambda b, x: b.input((4,), "f64"), "unknown data type 'f64'"),
        (lambda b, x: b.input((4, 0)), "a dimension below 1"),
    ],
)
def test_mistakes_are_named(build, message):
    b = Builder()
    with pytest.raises(TTNNError, match=message):
        b.finish(build(b, b.input((64, 64))))


def test_the_resnet_is_a_resnet_50():
    (program,) = xdsl_ttnn.programs(example("resnet50"))
    calls = [step.call for step in computing_steps(program) if step.call.kind == "conv2d"]
    weights = sum(call.operands[1].shape[2] * call.operands[1].shape[3] for call in calls)
    assert (len(calls), weights) == (53, 23_454_912)


@pytest.mark.skipif(not REFEREE.exists(), reason="the shared referee is absent")
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_referee_accepts_each_example_before_and_after(name, tmp_path):
    document, before, after = example(name), tmp_path / "before.mlir", tmp_path / "after.mlir"
    xdsl_ttnn.save(document, before)
    xdsl_ttnn.optimize(document)
    xdsl_ttnn.save(document, after)
    ran = subprocess.run([REFEREE, after, "--original", before, "--json"], capture_output=True)
    verdict = json.loads(ran.stdout.splitlines()[-1])
    assert (verdict["faults"], verdict["inherited_faults"]) == ([], 0)
    assert subprocess.run([REFEREE, before], capture_output=True).returncode == 0
    assert verdict["dram_bytes"] < verdict["original"]["dram_bytes"] / 2
