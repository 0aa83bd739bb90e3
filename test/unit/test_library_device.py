"""The ttnn back end with the real library. Skipped where it is not installed, except in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import xdsl_ttnn
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR, HEIGHT, L1
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Event
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.library import LibraryModel, store
from xdsl_ttnn.opmodel.library.comparison import l1_events
from xdsl_ttnn.opmodel.library.home import interpreter
from xdsl_ttnn.opmodel.library.recording import read_recording
from xdsl_ttnn.opmodel.model import AnalyticalModel
from xdsl_ttnn.rewrite.builder import ModuleBuilder

HERE = Path(__file__).parent
X = Tensor((256, 256), "bf16")
RELU = Call("relu", EMPTY, (X,), (X.at(L1),))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    try:
        interpreter()
    except TTNNError as error:
        if os.environ.get("CI") == "true":
            pytest.fail(str(error))
        pytest.skip("the ttnn library is not installed; run tools/ttnn-library-setup")
    folder = tmp_path_factory.mktemp("answers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "home", lambda: folder)  # so that the library is really asked
        opened = {chip: LibraryModel(chip) for chip in (WORMHOLE, BLACKHOLE)}
        yield opened
    for model in opened.values():
        model.close()


@pytest.fixture
def model(models):
    return models[WORMHOLE]


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE])
def test_events_and_kernels_of_a_simple_op(models, chip):
    answer = models[chip].ask(RELU)
    assert answer.events == (Event("allocate", 1, 2048), Event("run", 0, 8192))
    assert (answer.results, answer.buffers) == (RELU.results, (1,))
    assert [kernel.kind for kernel in answer.kernels] == ["unary"]
    assert not answer.adaptive


def test_a_view_names_its_operand(model):
    view = X._replace(shape=(1, 256, 256))
    answer = model.ask(Call("reshape", Record(shape=view.shape), (X,), (view,)))
    assert (answer.buffers, answer.events) == ((0,), ())


def test_a_refusal_has_the_librarys_reason_but_no_path(model):
    answer = model.ask(Call("matmul", EMPTY, (X, Tensor((64, 64), "bf16")), (X,)))
    assert answer.verdict == "illegal"
    assert "width" in answer.reason
    assert "/" not in answer.reason


def test_what_cannot_be_put_to_the_library_is_unknown(model):
    assert model.ask(RELU._replace(kind="no_such_op")).verdict == "unknown"
    assert model.ask(RELU._replace(kind="permute")).verdict == "unknown"  # it has no permutation


def test_room_is_really_taken_and_given_back(model):
    big = Tensor((2048, 2048), "bf16")
    call = Call("matmul", EMPTY, (big, big), (big,))
    crowded, empty = model.ask(call, 200_000), model.ask(call)
    assert crowded.l1_need <= 200_000 < empty.l1_need
    assert empty.adaptive


def test_a_convolution_prepares_its_weights_and_may_free_its_input(model):
    x = Tensor((1, 1, 1024, 32), "bf16")
    x = x.at(shard(x.shape, HEIGHT, (32, 1), WORMHOLE))
    attrs = Record(
        **{"batch_size": 1, "input_height": 32, "input_width": 32, "groups": 1},
        **{"in_channels": 32, "out_channels": 32, "kernel_size": (3, 3)},
        **{"stride": (1, 1), "padding": (1, 1), "dilation": (1, 1)},
        conv2d_config=Record("conv2d_config", deallocate_activation=True),
    )
    answer = model.ask(Call("conv2d", attrs, (x, Tensor((1, 1, 288, 32), "bf16")), (x,)))
    assert answer.kernels[-1].kind == "conv2d"
    assert Event("free", 0, 0) in answer.events


def test_upsample(model):
    x = Tensor((1, 8, 8, 32), "bf16", DRAM_ROW_MAJOR)
    result = x._replace(shape=(1, 16, 24, 32))
    assert model.ask(Call("upsample", Record(scale_factor=(2, 3)), (x,), (result,))).results == (
        result,
    )


def test_an_op_with_no_rules_gets_the_l1_that_the_library_needs_for_it(model):
    call = Call("cumprod", Record(dim=0), (X,), (X,))
    assert Pricer(AnalyticalModel(WORMHOLE), CostModel.default()).assume(call).barrier
    measured = Pricer(model, CostModel.default()).assume(call)
    assert (measured.barrier, measured.answer.l1_need) == (False, 20480)


def test_only_the_library_lets_a_tensor_stay_in_l1_across_an_op_with_no_rules(model):
    def planned(op_model):
        b = ModuleBuilder()
        x = b.argument(X)
        held = b.op("exp", x)
        document = b.document(b.op("add", held, b.op("cumprod", b.op("neg", held), dim=0)))
        xdsl_ttnn.optimize(document, device=xdsl_ttnn.Device(op_model=op_model))
        return document

    def warnings(document, op_model):
        device = xdsl_ttnn.Device(op_model=op_model)
        return [each.message for each in xdsl_ttnn.check(document, device=device)]

    assert warnings(planned("ttnn"), "ttnn") == []
    assert any("may need all of L1" in each for each in warnings(planned("ttnn"), "analytical"))


def test_a_real_crash_costs_one_query(model):
    q = Tensor((1, 1, 32, 32), "bf16")
    chunks = {"q_chunk_size": 0, "k_chunk_size": 0}
    config = Record("sdpa_program_config", compute_with_storage_grid_size=(8, 8), **chunks)
    call = Call("scaled_dot_product_attention", Record(program_config=config), (q, q, q), (q,))
    assert "crashed" in model.ask(call).reason
    assert model.ask(RELU._replace(kind="abs")).legal


@pytest.mark.parametrize("path", sorted(HERE.glob("recorded/*.gz")), ids=lambda path: path.name)
def test_recordings_still_hold(models, path):
    for chip, call, room, recorded in list(read_recording(path))[:20]:
        answer = models[chip].ask(call, room)
        assert (answer.legal, answer.results) == (recorded.legal, recorded.results), str(call)
        assert l1_events(call, answer) == l1_events(call, recorded), str(call)


def test_the_agreement_benchmark_runs(models):
    script = HERE.parent.parent / "benchmarks" / "agreement.py"
    options = "--family", "attention", "--queries", "50", "--arch", "wormhole_b0"
    done = subprocess.run([sys.executable, script, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[1].split()[:2] == ["attention", "50"]
