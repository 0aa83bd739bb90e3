"""The ttnn back end around the library: failing workers, the disk cache and the set-up."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from xdsl_ttnn.cli import library_setup
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Opaque, Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, HEIGHT, L1
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Answer, Event
from xdsl_ttnn.opmodel.library import LibraryModel
from xdsl_ttnn.opmodel.library.comparison import compare
from xdsl_ttnn.opmodel.library.home import INTERPRETER_VARIABLE, install_stamp
from xdsl_ttnn.opmodel.library.process import Worker
from xdsl_ttnn.opmodel.library.recording import Recorded, read_recording, write_recording
from xdsl_ttnn.opmodel.library.store import Store
from xdsl_ttnn.opmodel.library.wire import decode_call, encode_call

X = Tensor((64, 64), "bf16")
# Logs each op that it is asked about, misbehaves if the op's name says so, and accepts the rest.
FAKE_WORKER = """
import json, os, signal, sys, time
print(json.dumps({"version": sys.argv[1]}), flush=True)
for line in sys.stdin:
    call = json.loads(line)
    with open(sys.argv[2], "a") as log:
        print(call["kind"], call["room"], file=log)
    if call["kind"] == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if call["kind"] == "exit":
        sys.exit("out of patience")
    if call["kind"] == "hang":
        time.sleep(600)
    program = {"name": "MatmulOp", "cores": 64, "reads": call["operands"], "writes": []}
    reply = {"results": call["results"], "buffers": [len(call["operands"])],
             "events": [["run", 0, 4096]], "programs": [program], "dram_temporaries": 0}
    print("no JSON" if call["kind"] == "babble" else json.dumps(reply), flush=True)
"""


def op(kind):
    return Call(kind, EMPTY, (X,), (X,))


@pytest.fixture(autouse=True)
def empty_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv(INTERPRETER_VARIABLE, raising=False)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def fake(log):
    def model(version="1.0", chip=WORMHOLE, seconds=30):
        command = [sys.executable, "-c", FAKE_WORKER, version, str(log)]
        return LibraryModel(chip, Worker(command, seconds))

    return model


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("crash", "crashed (Killed"),
        ("exit", "exited: out of patience"),
        ("babble", "gave a garbled answer"),
    ],
)
def test_a_failing_worker_costs_one_query(fake, kind, reason):
    model = fake()
    answer = model.ask(op(kind))
    assert answer.verdict == "unknown"
    assert reason in answer.reason
    assert model.ask(op("fine")).legal


def test_a_hanging_worker_costs_one_query(fake):
    model = fake(seconds=2)
    assert model.ask(op("hang")).reason == "the ttnn library gave no answer in 2 s"
    assert model.ask(op("fine")).legal


def test_answers_outlive_the_run_but_failures_do_not(fake, log):
    first, second = ([model.ask(op("fine")), model.ask(op("crash"))] for model in (fake(), fake()))
    assert first == second
    assert log.read_text().splitlines() == ["fine None", "crash None", "crash None"]


def test_the_cache_tells_versions_chips_and_room_apart(fake, log):
    fake().ask(op("fine"))
    fake(version="2.0").ask(op("fine"))
    fake(chip=BLACKHOLE).ask(op("fine"))
    fake().ask(op("fine"), 4096)
    assert log.read_text().splitlines() == ["fine None"] * 3 + ["fine 4096"]


def test_pools_are_asked_with_l1_empty(fake, log):
    fake().reply(op("max_pool2d"), 4096)
    assert log.read_text() == "max_pool2d None\n"


def test_a_damaged_cache_is_begun_again(fake):
    path = Store("1.0").path
    path.parent.mkdir(parents=True)
    path.write_bytes(b"not a database" * 100)
    assert fake().ask(op("fine")).legal
    store = Store("1.0")
    store.put("question", {"illegal": "no"})
    assert store.get("question") == {"illegal": "no"}


def test_a_cache_that_cannot_be_written_is_done_without(fake, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert fake().ask(op("fine")).legal


def test_overlapping_runs_share_the_cache():
    def run(first):
        store = Store("1.0")
        for number in range(first, first + 100):
            store.put(str(number), {"number": number})

    Store("1.0").put("0", {"number": 0})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, (0, 50, 100, 150)))
    store = Store("1.0")
    assert [store.get(str(n)) for n in range(250)] == [{"number": n} for n in range(250)]


def test_programs_that_the_rules_do_not_foresee_are_still_priced(fake):
    a, b, result = Tensor((64, 256), "bf16"), Tensor((256, 96), "bf16"), Tensor((64, 96), "bf16")
    answer = fake().ask(Call("matmul", EMPTY, (a, b), (result,)))
    (kernel,) = answer.kernels
    assert (kernel.kind, kernel.cores, kernel.products) == ("matmul", 6, 2 * 3 * 8)
    assert kernel.writes == (result,)
    assert answer.adaptive


def test_without_the_library_the_error_says_how_to_get_it():
    with pytest.raises(TTNNError, match=r"(?s)not installed.*ttnn-library-setup"):
        LibraryModel(WORMHOLE)


@pytest.mark.parametrize(
    ("python", "cause"), [(sys.executable, "No module named 'ttnn'"), ("no-python", "No such file")]
)
def test_an_interpreter_without_the_library_is_reported(monkeypatch, python, cause):
    monkeypatch.setenv(INTERPRETER_VARIABLE, python)
    with pytest.raises(TTNNError, match=f"(?s)cannot start.*{cause}.*ttnn-library-setup"):
        LibraryModel(WORMHOLE).ask(op("relu"))


def test_a_chip_with_no_mock_device_is_reported():
    with pytest.raises(TTNNError, match="no mock device for wormhole_b0 with 3x8 cores"):
        LibraryModel(WORMHOLE._replace(rows=3))


def test_setup_refuses_an_unsuitable_python(capsys):
    assert library_setup.main(["--python", "no-python"]) == 1
    assert "is not Python 3.12 or 3.10" in capsys.readouterr().err


def test_setup_says_what_is_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path))
    assert library_setup.main([]) == 1
    assert "--python" in capsys.readouterr().err


def test_a_failed_setup_does_not_pass_for_an_installation(tmp_path, capsys):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\n[ "$1" = -c ] && echo 3.12 && exit\necho no venv here\nexit 1\n')
    python.chmod(0o755)
    assert library_setup.main(["--python", str(python)]) == 1
    assert "note: no venv here" in capsys.readouterr().err
    assert not install_stamp().exists()


def test_calls_survive_the_pipe():
    activation = Record("unary_with_param", op_type="relu", params=(0.5,))
    attrs = Record(config=Record("config", activation=activation, grid=(8, 8)), blob=Opaque("<>"))
    call = Call("op", attrs, (X.at(shard(X.shape, HEIGHT, (2, 1), WORMHOLE)),), (X,))
    assert decode_call(json.loads(json.dumps(encode_call(call)))) == call


def legal(placement=L1, buffer=1, circular=1000):
    events = Event("allocate", 7, 1000), Event("run", 0, circular)
    return Answer("legal", "", (X.at(placement),), (buffer,), events)


def test_recordings_are_read_back_and_have_no_timestamp(tmp_path):
    entries = [
        Recorded(BLACKHOLE, op("relu"), 4096, legal()),
        Recorded(WORMHOLE, op("relu"), None, Answer("illegal", "no")),
    ]
    path = tmp_path / "family.jsonl.gz"
    write_recording(path, entries)
    assert list(read_recording(path)) == entries
    assert path.read_bytes()[4:8] == bytes(4)


@pytest.mark.parametrize(
    ("ours", "library", "faults"),
    [
        (legal(), Answer("illegal"), ["false_accept"]),
        (legal(), Answer("unknown", "it crashed"), ["false_accept"]),
        (Answer("illegal"), legal(), ["false_illegal"]),
        (Answer("unknown"), legal(), []),
        (legal(DRAM), legal(), ["wrong_placement"]),
        (legal(buffer=0), legal(), ["wrong_placement"]),
        (legal(circular=999), legal(), ["under_estimate"]),
        (legal(buffer=5, circular=9000), legal(), []),
    ],
)
def test_comparison_names_the_fault(ours, library, faults):
    assert compare(op("relu"), ours, library).faults == faults


def test_comparison_grades_the_l1_need():
    grades = (compare(op("relu"), legal(circular=size), legal()) for size in (1000, 1200, 1201))
    found = [(grade.identical, grade.within_tenth) for grade in grades]
    assert found == [(True, True), (False, True), (False, False)]
