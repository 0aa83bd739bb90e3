"""`--diff` and `--ttnn-retarget`."""

import re
from pathlib import Path

import pytest
from manual_pages import blocks, shell
from rewrite_inputs import fork_join, lifted, reread

import xdsl_ttnn
from xdsl_ttnn import Builder, Device, Settings, TTNNError
from xdsl_ttnn.cli.opt import main
from xdsl_ttnn.hardware.chip import BLACKHOLE


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def diff(capfd, first, second):
    xdsl_ttnn.save(first, "a.mlir")
    xdsl_ttnn.save(second, "b.mlir")
    assert main(["a.mlir", "--diff", "b.mlir"]) == 0
    return capfd.readouterr().out


def planned(document, **settings):
    return document, xdsl_ttnn.optimize(document, Settings(**settings))[0]


def test_the_changes_add_up_and_the_largest_comes_first(capfd):
    (a, first), (b, second) = planned(fork_join()), planned(fork_join(), max_legal_layouts=0)
    printed = diff(capfd, a, b)
    changes = [float(n.replace(",", "")) for n in re.findall(r"^([+-]\S+) µs", printed, re.M)]
    total = second.after.estimated_us - first.after.estimated_us
    assert total > 1
    assert sum(changes) == pytest.approx(total, abs=0.05 * len(changes))
    assert changes == sorted(changes, key=abs, reverse=True)
    assert re.search(r"result 0: .*sharded.* -> .*interleaved", printed)
    assert "only in" not in printed


def branches(*kinds):
    builder = Builder()
    x = builder.input((64, 64))
    made = {kind: builder.elementwise("relu", builder.elementwise(kind, x)) for kind in kinds}
    return builder.finish(*(made[kind] for kind in sorted(kinds)))


def test_ops_pair_by_what_they_compute(capfd):
    assert "0 of 4 ops differ" in diff(capfd, branches("exp", "neg"), branches("neg", "exp"))
    printed = diff(capfd, branches("exp", "neg"), branches("exp", "abs"))
    assert re.search(r"ttnn.neg .*\n  only in a.mlir", printed)
    assert re.search(r"ttnn.abs .*\n  only in b.mlir", printed)


@pytest.mark.parametrize("syntax", [1, 2, 3, 4])
def test_a_retargeted_plan_is_that_of_a_file_made_for_the_chip(syntax):
    document, _ = planned(reread(fork_join(syntax)))
    xdsl_ttnn.run_pipeline(document, "ttnn-retarget{arch=blackhole}")
    assert "wormhole" not in xdsl_ttnn.to_text(document)
    assert re.search(r"workerGrid = #\w+.grid<10x11", xdsl_ttnn.to_text(document))
    document = reread(document)
    assert lifted(document).scope.chip == BLACKHOLE
    assert planned(document)[1].after == planned(fork_join(syntax, "blackhole"))[1].after


def test_a_smaller_grid_leaves_no_shard_outside_it():
    builder = Builder("blackhole")
    x = builder.conv2d(builder.flatten_image(builder.input((2, 56, 56, 64))), 64, 3, padding=1)
    document, _ = planned(builder.finish(builder.conv2d(x, 64, 3, padding=1)))
    xdsl_ttnn.run_pipeline(document, "ttnn-retarget{arch=wormhole_b0 grid=4x5}")
    document = reread(document)
    assert xdsl_ttnn.check(document) == []
    tensors = planned(document)[1].program.tensors().values()
    assert 0 < max(t.placement.core_count for t in tensors if t.placement.sharded) <= 20


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "needs arch="), ("grid=8", "ROWSxCOLUMNS"), ("grid=11x11", "at most"), ("arch=x", "'x'")],
)
def test_a_bad_target_changes_nothing(options, message):
    before = xdsl_ttnn.to_text(document := fork_join())
    with pytest.raises(TTNNError, match=message):
        xdsl_ttnn.run_pipeline(document, f"ttnn-retarget{{{options}}}")
    assert xdsl_ttnn.to_text(document) == before


@pytest.mark.parametrize("name", ["ttnn-optimizer", "ttnn-simplify", "ttnn-compile"])
def test_a_mock_chip_that_the_file_overrules_is_warned_of_once(name):
    found = xdsl_ttnn.run_pipeline(fork_join(), f"{name}{{mock-system-desc-arch=blackhole}}")
    (warning,) = found.diagnostics
    assert "--ttnn-retarget=arch=blackhole" in warning.notes[0]


def test_a_mock_chip_sets_the_worker_grid():
    document = fork_join()
    del document.modules[0].attributes["ttcore.system_desc"]
    xdsl_ttnn.optimize(document, device=Device(mock_system_desc_arch="blackhole"))
    assert "workerGrid = #ttcore.grid<10x11" in xdsl_ttnn.to_text(document)


def test_the_manual():
    xdsl_ttnn.save(fork_join(), "model.mlir")
    assert shell(*blocks("docs/comparing.md", "sh")).stdout.count("ops differ") == 2
    assert "arch = <blackhole>" in Path("blackhole.mlir").read_text()
