"""The manual's examples, run as written. Those on spills need a browser: see test_report_page."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from manual_pages import ROOT, blocks, link_checkout, shell
from precision_models import mlp
from profile_reports import timed_by
from rewrite_inputs import fork_join

import xdsl_ttnn
from xdsl_ttnn.opmodel.cost.model import CostModel

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    return names


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    link_checkout(tmp_path)
    xdsl_ttnn.save(fork_join(), "model.mlir")


def test_the_readmes_commands_write_a_plan_a_report_and_a_script():
    on_a_model, _ = blocks("README.md", "sh")  # the second is CI's own `make demo` and `make test`
    shell(on_a_model)
    assert "<html" in Path("plan.html").read_text("utf-8")
    assert "def forward(" in Path("run_on_card.py").read_text("utf-8")


def test_the_readmes_pytorch_model(capsys):
    pytest.importorskip("torch", reason="the PyTorch importer needs the `torch` extra")
    python("README.md")
    assert "estimated time" in capsys.readouterr().out
    assert "src" in np.load("model.npz")


def test_the_walkthrough():
    pytest.importorskip("torch", reason="the PyTorch importer needs the `torch` extra")
    printed = shell(*blocks("docs/walkthrough.md", "sh")).stderr
    times = re.findall(r"^  estimated time .* ([\d,.]+) µs$", printed, re.MULTILINE)
    compiled, narrow, split = (float(each.replace(",", "")) for each in times)
    assert compiled > narrow > split
    assert "ttnn.all_" in Path("run_on_card.py").read_text("utf-8")


def test_the_python_api(capsys):
    python("docs/python-api.md")
    assert "estimated time" in capsys.readouterr().out
    assert "#l1" in Path("planned.mlir").read_text()


def test_the_commands():
    assert 'ttnn.gelu "gelu" in @main' in shell(*blocks("docs/commands.md", "sh")).stderr
    assert json.loads(Path("stats.json").read_text())["after"]["ops_in_l1"]


def test_the_overrides_steer():
    printed = shell(*blocks("docs/steering.md", "sh")).stderr
    assert "forced by override-output-layout=gelu=l1:width_sharded" in printed
    assert "forced by override-output-layout=fork=l1:height_sharded" in printed
    assert "forced by override-matmul-config=mlp.up=config#2d" in printed


def test_tracing():
    shell(*blocks("docs/traces.md", "sh"))
    assert "replayed(traced_0" in Path("plan.py").read_text("utf-8")
    assert "trace" not in Path("plain.mlir").read_text("utf-8")


def test_precision():
    xdsl_ttnn.save(mlp(), "model.mlir")
    assert "The precision of 3 layers saves" in shell(*blocks("docs/precision.md", "sh")).stderr
    assert Path("searched.mlir").read_text() == Path("repeated.mlir").read_text()
    assert python("docs/precision.md")["report"].layers[-1].weights == "bfp_bf8"


def test_partitioning():
    shell(*blocks("docs/meshes.md", "sh"))
    assert Path("planned.mlir").read_text().count('"ttnn.all_reduce"') == 2
    assert '"ttnn.all_reduce"' in xdsl_ttnn.to_text(python("docs/meshes.md")["document"])


def test_the_simulator():
    np.savez("in.npz", arg0=np.ones((2048, 512), np.float32))
    shell(blocks("docs/simulator.md", "sh")[0])
    (written,) = np.load("out.npz").values()
    (result,) = python("docs/simulator.md")["results"]
    assert written.shape == result.shape


def test_calibration():
    for name, heights in ("first", (1, 8, 64)), ("second", (2, 16, 128)), ("third", (4, 32)):
        timed_by(CostModel.default(), Path(f"{name}.csv"), heights)
    printed = shell(blocks("docs/cost-model.md", "sh")[0]).stdout
    assert "median_error" in printed
    assert "#l1" in printed


def test_the_script_begins_as_quoted():
    (commands,), (quoted,) = (blocks("docs/running.md", each) for each in ("sh", "python"))
    shell(commands.split("\n\n")[0])  # the rest needs the library: see test_script_device
    assert quoted in Path("plan.py").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
