"""Precision by budget."""

import numpy as np
import pytest
from precision_models import convolutions, forms, mlp

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError, api, set_precision
from xdsl_ttnn.cli import opt
from xdsl_ttnn.precision.search import FEWEST_RUNS
from xdsl_ttnn.precision.spills import savings_in_spills


def branches():
    """Two equal layers, of which one hardly reaches the result."""
    b = Builder()
    x, scale = b.input((32, 512), name="x"), b.parameter((1, 512), name="scale")
    loud, quiet = (b.matmul(x, b.parameter((512, 512)), name=name) for name in ("loud", "quiet"))
    return b.finish(b.elementwise("add", loud, b.elementwise("multiply", quiet, scale)))


@pytest.fixture(scope="module")
def arrays():
    given = xdsl_ttnn.run(branches(), {"scale": np.full((1, 512), 0.01)}).inputs
    return {f"arg{index}": values for index, values in enumerate(given)}


def pcc(original, changed, inputs=None):
    (expected,) = xdsl_ttnn.run(original, inputs).results
    (found,) = xdsl_ttnn.run(changed, inputs, fidelity=True).results
    return np.corrcoef(expected.ravel(), found.ravel())[0, 1]


def test_the_budget_goes_to_the_layer_that_matters_least(arrays):
    document, stages = branches(), set()
    (report,) = set_precision(
        document, min_pcc=0.999, inputs=arrays, progress=lambda stage, *_: stages.add(stage)
    )
    assert [form[0] for form in forms(document).values()] == ["bfp_bf8", "bfp_bf4"]
    assert 0.999 < report.pcc == pytest.approx(pcc(branches(), document, arrays), abs=1e-7)
    assert sum(layer.pcc_cost for layer in report.layers) == pytest.approx(1 - report.pcc, abs=1e-7)
    assert all(layer.saved_us > 0 for layer in report.layers)
    assert "probing layers" in stages


def test_a_looser_budget_buys_more_and_settings_by_hand_stay(arrays):
    free, pinned = branches(), branches()
    set_precision(free, min_pcc=0.9, inputs=arrays)
    set_precision(pinned, min_pcc=0.9, inputs=arrays, weights="quiet=bf16")
    assert [form[0] for form in forms(free).values()] == ["bfp_bf4", "bfp_bf4"]
    assert [form[0] for form in forms(pinned).values()] == ["bfp_bf4", "bf16"]


@pytest.mark.parametrize(("rows", "spilled"), [(64, set()), (65536, {(65536, 1024)})])
def test_only_activations_that_spill_get_credit_for_shorter_trips(rows, spilled):
    b = Builder()
    wide = b.matmul(b.input((rows, 32)), b.parameter((32, 1024)))
    (module,) = api.lifted(b.finish(b.matmul(wide, b.parameter((1024, 32)))))
    assert {shape for shape, us in savings_in_spills(module).items() if us > 0} == spilled


def test_the_worst_of_several_inputs_counts(arrays):
    others = [{"x": np.random.default_rng(seed).normal(size=(32, 512))} for seed in (1, 2)]
    document = branches()
    (report,) = set_precision(document, min_pcc=0.999, inputs=[arrays, *others])
    samples = [arrays, *(arrays | {"arg0": each["x"]} for each in others)]
    worst = min(pcc(branches(), document, sample) for sample in samples)
    assert report.pcc == pytest.approx(worst, abs=1e-7)


@pytest.mark.parametrize("build", [mlp, convolutions])
def test_runs_are_bounded(build):
    document = build()
    (report,) = set_precision(document, min_pcc=0.995, seeded=True, max_runs=FEWEST_RUNS)
    assert report.runs <= FEWEST_RUNS
    assert 0.995 < report.pcc == pytest.approx(pcc(build(), document), abs=1e-7)


def test_a_file_with_no_setting_is_warned_of(tmp_path):
    (file := tmp_path / "empty.txt").write_text("# nothing yet\n")
    (report,) = xdsl_ttnn.set_precision(branches(), file=file)
    assert [each.message for each in report.warnings] == ["the precision file sets nothing"]


def test_the_command_prints_its_choice_and_writes_a_file_that_repeats_it(
    arrays, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    xdsl_ttnn.save(branches(), "model.mlir")
    np.savez("model.npz", **arrays)
    search = "--ttnn-precision=min-pcc=0.999 inputs=model.npz"
    assert opt.main(["model.mlir", search, "-o", "searched.mlir"]) == 0
    assert "1 x bfp_bf4 weights" in capsys.readouterr().err
    assert opt.main(["model.mlir", "--ttnn-precision=file=model.precision.txt", "-o", "b"]) == 0
    assert (tmp_path / "b").read_text() == (tmp_path / "searched.mlir").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_pcc": 0.99}, "needs real values, and inputs= has none for 'x' and 3 more"),
        ({"min_pcc": 1}, "min-pcc must lie between 0 and 1"),
        ({"min_pcc": 0.9, "margin": 1}, "margin must be"),
        ({"min_pcc": 0.9, "max_runs": 3}, "max-runs must be at least"),
        ({"min_pcc": 0.9, "inputs": "a.npz", "save": "a.npz"}, "would overwrite"),
        ({"min_pcc": 0.9, "save": "no/such/folder"}, "save cannot write"),
        ({"weights": "bf16", "inputs": "a.npz"}, "are for a search: give min-pcc"),
        ({"min_pcc": 0.9999, "seeded": True, "weights": "bfp_bf4"}, "out of reach: the most"),
        (
            {"min_pcc": 0.9, "seeded": True, "inputs": [{}, {"up.weight": np.ones((64, 128))}]},
            "input file 2 has other values for the weight arg1",
        ),
    ],
)
def test_refusals(options, message):
    document = mlp()
    with pytest.raises(TTNNError, match=message):
        set_precision(document, **options)
    assert xdsl_ttnn.compare(mlp(), document)
