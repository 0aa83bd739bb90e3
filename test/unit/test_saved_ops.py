"""A script's --save-ops, and ttnn-run --check-ops. The simulator stands in for the device."""

import re

import numpy as np
import pytest
from sim_programs import Sketch

import xdsl_ttnn
from xdsl_ttnn import Builder, sim
from xdsl_ttnn.cli.run import main
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.sim.running import complete_inputs, execute
from xdsl_ttnn.sim.saved_ops import (
    FINISHED,
    entry_name,
    judge_ops,
    local_error,
    written_operand,
)
from xdsl_ttnn.targets.script import python_script
from xdsl_ttnn.targets.script.runtime.saving import save_entry, start_saving


def device_run(executable, faulty="", fault=lambda values: values):
    """What a device saves, if its kernel for the op `faulty` has this fault."""
    inputs = complete_inputs(executable, None, 3)
    saved = {f"arg{index}": values for index, values in enumerate(inputs)}

    def watch(program, index, operands, results):
        call = program.steps[index].call
        written = written_operand(call)
        for place, held in enumerate(results if written is None else [operands[written]]):
            if call.kind == faulty:
                held.shards = (fault(held.shards[0].copy()),)
            saved[entry_name(program, index, place)] = np.stack(held.shards)

    execute(executable, inputs, False, watch)
    return saved | {FINISHED: np.array(True)}


def spoil_a_row(values):
    values[70, 32:64] = values[71, 32:64]
    return values


@pytest.fixture
def plan(tmp_path):
    b = Builder()
    product = b.matmul(b.elementwise("relu", b.input((128, 64))), b.parameter((64, 96)))
    document = xdsl_ttnn.parse(xdsl_ttnn.to_text(b.finish(b.softmax(product))))
    xdsl_ttnn.optimize(document)
    xdsl_ttnn.save(document, tmp_path / "plan.mlir")
    return sim.executable_of(xdsl_ttnn.load(tmp_path / "plan.mlir"))


@pytest.fixture
def check(tmp_path, capsys):
    def checked(saved, *flags):
        start_saving(str(tmp_path / "ops.npz"))
        for name, values in saved.items():
            save_entry(name, lambda values=values: values)
        start_saving(None)
        files = tmp_path / "plan.mlir", "--check-ops", tmp_path / "ops.npz"
        status = main([*map(str, files), *flags])
        return status, "".join(capsys.readouterr())

    return checked


def test_the_script_names_what_the_check_reads(plan):
    named = re.findall(r"""["'](main\.[\d.]+)["']""", python_script(plan))
    assert named == [name for name in device_run(plan) if name.startswith("main.")]


def test_a_right_run_passes(plan, check):
    status, printed = check(device_run(plan))
    assert status == 0
    assert "results are right; the largest error is 0" in printed


def test_only_the_op_that_is_wrong_is_named(plan, check):
    saved = device_run(plan, "matmul", spoil_a_row)
    status, printed = check(saved)
    assert status == 1
    assert re.search(r"plan.mlir:\d+:\d+: error: %\d+ ttnn.matmul is the first op whose", printed)
    assert "at [70, " in printed
    assert "1 of the" in printed  # the softmax is right, given what it read
    assert check(saved, "--tolerance", "5")[0] == 0


def test_a_run_that_stopped_names_the_op_under_way(plan, check):
    index = next(i for i, step in enumerate(plan.entry.steps) if step.call.kind == "matmul")
    saved = device_run(plan)
    before = list(saved)[: list(saved).index(f"main.{index}")]
    status, printed = check({name: saved[name] for name in before})
    assert status == 1
    assert re.search(r"the run stopped at %\d+ ttnn.matmul", printed)


def test_another_plans_file_is_refused(plan, check):
    saved = device_run(plan)
    last = list(saved)[-2]
    for other, message in (
        (saved | {"main.99": saved[last]}, "no op has the saved result main.99"),
        (saved | {last: saved[last][:, :5]}, "has another shape"),
        ({"result0": saved[last]}, "no arg0 was saved"),
        ({name: saved[name] for name in ("arg0", "arg1", FINISHED)}, "proves nothing"),
    ):
        status, printed = check(other)
        assert status == 1
        assert message in printed


def test_inputs_cannot_be_given_twice(plan, check):
    with pytest.raises(SystemExit):
        check(device_run(plan), "--seed", "0")


def test_an_update_in_place_is_judged():
    sketch = Sketch(Tensor((2, 1, 32, 32), "bf16"), Tensor((1, 1, 32, 32), "bf16"))
    sketch.op("fill_cache", [0, 1], batch_offset=1)
    executable = sim.of_program(sketch.returning())
    assert 'offer(arg0, "main.0")' in python_script(executable).replace("'", '"')
    for fault, off in (np.copy, False), (np.flipud, True):
        (verdict,) = judge_ops(executable, device_run(executable, "fill_cache", fault)).verdicts
        assert verdict.off == off


def test_an_argmax_may_name_any_of_equal_elements():
    sketch = Sketch(Tensor((1, 4), "bf16"))
    result = sketch.op("argmax", [0], Tensor((1,), "u32"), dim=1, keep_dim=False)
    executable = sim.of_program(sketch.returning(result))
    for place, off in (3, False), (2, True), (9, True):
        saved = {"arg0": np.float32([[0, 5, 1, 5]]), "main.0": np.uint32([[place]])}
        assert judge_ops(executable, saved, checked=False).verdicts[0].off == off


def test_the_error_sees_one_element_and_forgives_rounding():
    random = np.random.default_rng(0)
    right = random.standard_normal((1, 500, 300))
    assert local_error(right * random.normal(1, 0.03, right.shape), right)[0] < 0.05
    for value in 4, np.nan, np.inf:
        found = right.copy()
        found[0, 499, 7] += value
        error, at = local_error(found, right)
        assert error > 0.3
        assert at == (0, 499, 7)


def test_rows_that_were_tile_padding_are_not_judged():
    rows, table = Tensor((1, 2, 7, 64), "bf16"), Tensor((1, 1, 7, 64), "bf16")
    sketch = Sketch(rows, table, table)
    result = sketch.op("rotary_embedding", [0, 1, 2], Tensor((1, 2, 32, 64), "bf16"))
    executable = sim.of_program(sketch.returning(result))
    for row, off in (7, False), (6, True):
        saved = device_run(executable)
        saved["main.0"][..., row, :] = 999
        assert judge_ops(executable, saved).verdicts[0].off == off
