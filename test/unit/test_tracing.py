"""`--ttnn-trace`, and the scripts of traced functions."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from script_inputs import one_op, spelled

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError
from xdsl_ttnn.hardware.placement import HOST, L1
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.targets.script.bundle import Bundle

ROOT = Path(__file__).parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"
TRACE, UNTRACE = "ttnn-trace", "ttnn-trace{remove=true}"


def after(document, pipeline):
    """Goes through text, so that what is written must also be read."""
    document = xdsl_ttnn.parse(xdsl_ttnn.to_text(document))
    xdsl_ttnn.run_pipeline(document, pipeline)
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(document))


def values(document):
    outcome = xdsl_ttnn.run(document)
    return [np.asarray(array).tobytes() for array in (*outcome.results, *outcome.updated.values())]


def kinds(document):
    """Of the ops of each function that runs on every inference, frees aside."""
    return {
        program.name: [s.call.kind for s in program.steps if s.call.kind != "deallocate"]
        for program in xdsl_ttnn.programs(document)
    }


def network(syntax=4):
    b = Builder(syntax=syntax)
    x, w = b.input((64, 64), name="x"), b.parameter((64, 64), name="w")
    y = b.elementwise("relu", b.matmul(x, w, name="fc"))
    return b.finish(
        b.elementwise("add", y, b.op("full", [], (64, 64), shape=(64, 64), fill_value=2.0)), y
    )


@pytest.mark.parametrize("syntax", [1, 2, 3, 4])
def test_a_trace_holds_the_device_work_and_changes_no_bit(syntax):
    planned = after(network(syntax), "ttnn-optimizer")
    traced = after(planned, TRACE)
    found = kinds(traced)
    assert found["main"] == ["get_device", "full", "from_device", "capture_or_execute_trace"]
    assert {"matmul", "relu", "add"} <= set(found["trace_0_main"])
    assert ("@allocate_slots_trace_0_main" in xdsl_ttnn.to_text(traced)) == (syntax == 4)
    x, w = xdsl_ttnn.programs(traced)[-1].arguments
    assert (x.placement.memory, w.placement.memory) == ("system_memory", "dram")
    untraced = after(traced, UNTRACE)
    assert "trace" not in xdsl_ttnn.to_text(untraced)
    assert {*kinds(untraced)["main"], "to_memory_config"} == {
        *kinds(planned)["main"],
        "to_memory_config",
    }
    assert xdsl_ttnn.programs(untraced)[0].arguments == xdsl_ttnn.programs(planned)[0].arguments
    assert values(planned) == values(traced) == values(untraced)
    assert xdsl_ttnn.check(traced) == xdsl_ttnn.check(untraced) == []


@pytest.mark.parametrize("example", ["fork_join", "transformer_block"])
def test_the_examples_keep_every_bit(example):
    document = runpy.run_path(ROOT / "examples" / f"{example}.py")["build"]()
    traced = after(document, TRACE)
    assert values(document) == values(traced) == values(after(traced, UNTRACE))


def cache_update(read_back):
    b = Builder()
    cache, new = b.input((1, 2, 64, 32), name="cache"), b.input((1, 2, 32, 32), name="new")
    on_host = Tensor(cache.shape, "bf16", HOST._replace(tiled=True))
    early = [b.op("from_device", [cache], on_host)] if read_back else []
    b.multi_op("fill_cache", [cache, b.elementwise("neg", new)], [], batch_offset=0)
    return b.finish(b.elementwise("abs", cache), *early)


def test_an_updated_argument_stays_on_the_device():
    document = cache_update(False)
    traced = after(document, TRACE)
    assert xdsl_ttnn.programs(traced)[-1].arguments[0].placement.memory == "dram"
    assert len(values(traced)) == 2 and values(traced) == values(document)


def test_a_read_is_not_moved_past_an_update():
    with pytest.raises(TTNNError, match="a trace would change its turn"):
        after(cache_update(True), TRACE)


def test_what_cannot_be_traced_is_refused():
    with pytest.raises(TTNNError, match="results must be outside L1"):
        after(xdsl_ttnn.parse(one_op("ttnn.relu", result=spelled((64, 64), L1))), TRACE)


@pytest.mark.skipif(not CORPUS.exists(), reason="the shared folder is absent")
def test_work_before_a_trip_to_the_host_stays_outside():
    document = xdsl_ttnn.load(CORPUS / "plain" / "mnist_cnn.mlir")
    expected = values(document)
    outside, _ = xdsl_ttnn.run_pipeline(document, TRACE).diagnostics
    assert "ops stay outside the trace" in outside.message
    assert "conv2d" in kinds(document)["main"] and "conv2d" not in kinds(document)["trace_0_main"]
    assert expected == values(document) == values(after(document, UNTRACE))


def test_a_pass_with_nothing_to_do_says_so():
    document = network()
    (warning,) = xdsl_ttnn.run_pipeline(document, UNTRACE).diagnostics
    assert warning.message == "there is no trace to remove"
    (warning,) = xdsl_ttnn.run_pipeline(document, f"{TRACE},{TRACE}").diagnostics
    assert warning.message == "@main is traced already"


def test_the_oldest_syntax_is_traced_with_a_warning():
    (warning,) = xdsl_ttnn.run_pipeline(network(1), TRACE).diagnostics
    assert "no traces in syntax generation 1" in warning.message


@pytest.mark.skipif(not CORPUS.exists(), reason="the shared folder is absent")
def test_one_of_tt_mlirs_traces_comes_off_and_goes_on_again():
    document = xdsl_ttnn.load(CORPUS / "optimized" / "qwen_2_5_0_5b_1layer_decode.mlir")
    body, main = xdsl_ttnn.programs(document)
    xdsl_ttnn.run_pipeline(document, f"{UNTRACE},{TRACE}")
    new_body, new_main = xdsl_ttnn.programs(document)
    assert new_main.arguments == main.arguments
    assert new_body.arguments == body.arguments
    old, new = ([s.call for s in p.steps if s.call.kind != "deallocate"] for p in (body, new_body))
    assert new == old


class Library:
    """Logs the library's trace calls: the mock device cannot replay, and ttsim cannot capture."""

    def __init__(self):
        self.log, self.StorageType = [], SimpleNamespace(DEVICE="device")
        self.Tensor = lambda tensor: tensor

    def to_device(self, tensor, device, memory_config):
        self.log.append("to_device")
        return tensor_in("device", 7)

    def __getattr__(self, name):
        return lambda *arguments, **options: self.log.append(name)


def tensor_in(storage, address=0):
    fields = {"storage_type": storage, "buffer_address": address, "memory_config": "dram"}
    return SimpleNamespace(layout="tile", **{k: lambda v=v: v for k, v in fields.items()})


@pytest.fixture
def runtime(monkeypatch):
    monkeypatch.delenv("TT_METAL_SLOW_DISPATCH_MODE", raising=False)
    bundle, library = Bundle(), Library()
    code = bundle.take("xdsl_ttnn.targets.script.runtime.traces", ["replayed", "start_tracing"])
    names = {"ttnn": library, "__name__": __name__}
    exec(f"from __future__ import annotations\n{bundle.imports()}\n{code}", names)

    def run(address=1):
        library.log.clear()
        operands = [tensor_in("host"), tensor_in("device", address)]
        names["replayed"](function, None, operands, ["dram"])
        return " ".join(library.log)

    def function(device, *inputs):
        library.log.append("function")
        return []

    def start(no_trace=False):
        names["start_tracing"](SimpleNamespace(no_trace=no_trace, dry_run=False))

    return start, run


CAPTURING = "to_device function begin_trace_capture function end_trace_capture"


def test_a_script_captures_once_and_then_replays(runtime):
    start, run = runtime
    start()
    assert run() == CAPTURING
    assert run() == run() == "copy_host_to_device_tensor execute_trace"
    assert run(address=2) == f"release_trace {CAPTURING}"


def test_a_script_calls_plainly_if_it_is_imported_or_told_to_or_on_ttsim(runtime, monkeypatch):
    start, run = runtime
    assert run() == "to_device function"
    start(no_trace=True)
    assert run() == run() == "to_device function"
    start()
    monkeypatch.setenv("TT_METAL_SLOW_DISPATCH_MODE", "1")
    assert run() == run() == "to_device function"
