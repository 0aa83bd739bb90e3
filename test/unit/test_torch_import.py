"""Whole models from PyTorch: names, state, errors and the command."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from manual_pages import ROOT, blocks, link_checkout, shell

import xdsl_ttnn
from xdsl_ttnn.cli import import_torch

torch = pytest.importorskip("torch", reason="the PyTorch importer needs the `torch` extra")

from torch import nn  # noqa: E402
from torch_support import Function, assert_agrees, error, results_of  # noqa: E402

ARCHITECTURES = "resnet-50 vit-base bert-base distilgpt2 smollm2-prefill smollm2-decode"


def kinds(document):
    return [step.call.kind for step in xdsl_ttnn.programs(document)[0].steps]


@pytest.mark.parametrize("name", ARCHITECTURES.split())
def test_small_models_compile_to_torchs_values(name):
    pytest.importorskip("transformers", reason="the models come from the `reference` extra")
    from benchmarks.torch_models import build

    model, inputs = build(name, pretrained=False)
    document, weights = xdsl_ttnn.from_torch(model, inputs)
    xdsl_ttnn.compile(document)
    assert_agrees(document, weights, results_of(model, **inputs), tolerance=0.03)
    assert kinds(document).count("paged_update_cache") == 2 * name.endswith("decode")


@pytest.mark.parametrize(("channels", "packed"), [(16, False), (64, True)])
def test_a_deep_convolution_adds_its_partial_sums_in_l1(channels, packed):
    model = nn.Conv2d(channels, 32, 3).eval()
    document, _ = xdsl_ttnn.from_torch(model, (torch.randn(1, channels, 8, 8),))
    xdsl_ttnn.compile(document)
    assert ("packer_l1_acc = true" in xdsl_ttnn.to_text(document)) == packed


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.unused = nn.Linear(8, 8), nn.Linear(2, 2)

    def forward(self, x, positions):
        angles = positions[:, None] * torch.linspace(0.1, 1, 8)
        return self.fc(x) * angles.cos() + torch.arange(4.0)[:, None].exp()


def test_arguments_are_named_and_what_is_known_is_evaluated():
    model, inputs = Scaled().eval(), (torch.randn(4, 8), torch.tensor([1001, 2002, 3003, 4004]))
    document, weights = xdsl_ttnn.from_torch(model, inputs)
    (program,) = xdsl_ttnn.programs(document)
    assert list(weights) == ["x", "positions", "fc.weight", "fc.bias"]
    assert [each.dtype for each in program.arguments] == ["bf16", "si32", "bf16", "bf16"]
    assert program.constant_arguments == {2, 3}
    assert "ttnn.exp" not in xdsl_ttnn.to_text(document)
    assert [s.origin.name for s in program.steps if s.call.kind == "linear"] == ["fc"]
    assert_agrees(document, weights, results_of(model, *inputs), tolerance=0.005)
    with pytest.raises(xdsl_ttnn.TTNNError, match=r"did you mean 'fc\.bias'"):
        xdsl_ttnn.run(document, {"fc.bais": weights["fc.bias"]})
    with pytest.raises(xdsl_ttnn.TTNNError, match="'x' is given twice"):
        xdsl_ttnn.run(document, weights | {"arg0": weights["x"]})
    assert_agrees(
        *xdsl_ttnn.from_torch(model, inputs, dtype="f32"), results_of(model, *inputs), 1e-4
    )


class Cached(nn.Module):
    def __init__(self, known):
        super().__init__()
        self.known = known
        self.register_buffer("cache", torch.randn(2, 3, 64, 32))

    def forward(self, new, positions):
        self.cache[:, :, torch.arange(len(positions)) if self.known else positions] = new
        return self.cache.sum(2)


@pytest.mark.parametrize(
    ("known", "positions", "kind"),
    [(True, [0, 1, 2], "fill_cache"), (False, [7], "paged_update_cache"), (False, [9, 4], "copy")],
)
def test_a_buffer_is_updated_in_place(known, positions, kind):
    model, inputs = Cached(known), (torch.randn(2, 3, len(positions), 32), torch.tensor(positions))
    document, weights = xdsl_ttnn.from_torch(model, inputs)
    xdsl_ttnn.compile(document)
    assert kind in kinds(document)
    assert_agrees(document, weights, results_of(model, *inputs), tolerance=0.01)
    assert error(xdsl_ttnn.run(document, weights).updated[2], model.cache.numpy()) < 0.005


def test_all_unsupported_ops_are_reported_at_their_lines():
    def forward(x):
        y = torch.linalg.det(x)
        z = nn.functional.dropout(x + y, 0.5, training=True)
        return z + torch.rand(4)

    with pytest.raises(xdsl_ttnn.TTNNError) as raised:
        xdsl_ttnn.from_torch(Function(forward), torch.randn(4, 4))
    first, lines = forward.__code__.co_firstlineno, str(raised.value).splitlines()
    expected = "det", "training mode: call the model's eval()", "draws random numbers"
    for offset, (line, words) in enumerate(zip(lines, expected, strict=True), 1):
        assert words in line
        assert f"test_torch_import.py:{first + offset}:" in line


@pytest.mark.parametrize(
    ("model", "inputs", "options", "message"),
    [
        (nn.Linear(2, 2), None, {}, "needs example inputs"),
        (len, (), {}, "expected a torch.nn.Module"),
        (nn.Linear(2, 2), torch.ones(3), {}, "torch.export cannot trace the model"),
        (nn.Linear(2, 2), torch.ones(2), {"dtype": "f16"}, "choose bf16 or f32"),
        (nn.BatchNorm1d(2), torch.ones(3, 2), {}, "training mode"),
        (nn.ReLU(), torch.tensor([1 << 40]), {}, "more than 32 bits"),
    ],
)
def test_bad_requests(model, inputs, options, message):
    with pytest.raises(xdsl_ttnn.TTNNError, match=message):
        xdsl_ttnn.from_torch(model, inputs, **options)


def test_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    link_checkout(tmp_path)
    Path("ttir.mlir").symlink_to(ROOT / "test/lit/ttir/Inputs/network.mlir")
    exec(*blocks("docs/importing.md", "python"), names := {})
    shell(*blocks("docs/importing.md", "sh"))
    assert error(names["y"], *results_of(names["model"], names["x"])) < 0.01
    assert list(np.load("model.npz")) == ["input", "0.weight", "0.bias"]
    assert "known_as='0.weight'" in Path("plan.py").read_text()


def test_a_bad_file_writes_nothing(tmp_path, capsys):
    (bad := tmp_path / "model.pt2").write_text("not an archive")
    assert import_torch.main([str(bad), "-o", str(tmp_path / "out.mlir")]) == 1
    assert "model.pt2: error: this is no file from torch.export.save" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [bad]


def test_without_torch_the_error_says_what_to_install():
    hidden = "import sys; sys.modules['torch'] = None"
    code = f"{hidden}; from xdsl_ttnn.cli.import_torch import main; sys.exit(main(['m.pt2']))"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert (ran.returncode, "pip install torch" in ran.stderr) == (1, True)
