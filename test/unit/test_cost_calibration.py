import csv
import json
from pathlib import Path

import pytest
from profile_reports import DURATION, row, timed_by, write

from xdsl_ttnn.cli.calibrate import main
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.kernel_names import function_of, kind_of
from xdsl_ttnn.opmodel.cost.profile import read_profile

TIMINGS = Path(__file__).parents[2].parent / "shared" / "timings"
SQUARE = (256, 256)


def small_report(new=True):
    return [
        row("UnaryDeviceOperation", 4200, [(19, 512), (19, 512)], new=new),
        row("Matmul", 31000, [(64, 256), (256, 96), (64, 96)], new=new, MATH_FIDELITY="HiFi2"),
        row("(torch) add", "", [SQUARE], new=new),
    ]


def run(capsys, *arguments):
    code = main([str(argument) for argument in arguments])
    return code, *capsys.readouterr()


def evaluate(capsys, *arguments):
    code, out, _ = run(capsys, "--evaluate", "--json", *arguments)
    assert code == 0
    return json.loads(out)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("conv2d", "OptimizedConvNew Conv2dDeviceOperation"),
        ("binary", "BinaryDeviceOperation BinaryNgDeviceOperation"),
        ("tilize", "Tilize TilizeWithValPaddingDeviceOperation"),
        ("untilize", "Untilize ttnn::prim::UntilizeWithUnpadding"),
        ("concat_heads", "NLPConcatHeadsDeviceOperation"),
        ("sdpa_decode", "ScaledDotProductAttentionDecode SdpaDecodeDeviceOperation"),
        ("sort", "Sort TopK"),
        ("other", "Sampling Dropout"),
    ],
)
def test_old_and_new_names(kind, names):
    assert {kind_of(name) for name in names.split()} == {kind}


def test_functions_go_by_their_op_names():
    assert function_of("{'act': 'UnaryOpType::RELU'; 'type': 'BinaryOpType::MUL'}") == "multiply"


def test_rows_become_kernels(tmp_path):
    rows = [
        *small_report(),
        row("Total", 35200, [SQUARE]),
        row("Slice", 900, [(4096, 64), (32, 64)]),
        row("Move", 900, [SQUARE] * 3),
        row("Pool2D", 900, [SQUARE] * 2, ATTRIBUTES="Config(window_hw=(3;2); stride_hw=(2;2))"),
    ]
    timings = read_profile(write(tmp_path / "p.csv", rows)).timings
    unary, matmul, cut, move, pool = (timing.kernel for timing in timings)
    assert (unary.reads[0].shape, timings[0].us) == ((1, 1, 19, 512), 4.2)
    assert (matmul.products, matmul.cores, matmul.fidelity) == (2 * 8 * 3, 2 * 3, "hifi2")
    assert cut.reads == cut.writes
    assert (len(move.reads), pool.window) == (1, 6)


@pytest.mark.parametrize(
    "saved",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"lineterminator": "\r\n"},
        {"delimiter": ";", "before": "sep=;\n"},
        {"quoting": csv.QUOTE_ALL, "before": "My model, run 3\n\n"},
    ],
    ids=str,
)
@pytest.mark.parametrize("new", [True, False])
def test_reports_read_the_same_however_saved(tmp_path, saved, new):
    plain = read_profile(write(tmp_path / "plain.csv", small_report()))
    other = read_profile(write(tmp_path / "other.csv", small_report(new), **saved))
    assert other.timings == plain.timings


@pytest.mark.parametrize("text", ["1,234,000", "1.234.000", "1 234 000", "1234000,0", "1.234E+06"])
def test_spellings_of_a_number(tmp_path, text):
    path = write(tmp_path / "p.csv", [row("Unary", text, [SQUARE] * 2)], delimiter=";")
    assert read_profile(path).timings[0].us == 1234


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({DURATION: "fast"}, "p.csv:2:1: error: `fast` in column DEVICE KERNEL"),
        ({DURATION: "-5"}, "not a number of zero or more"),
        ({DURATION: "4.200"}, "ambiguous"),
        ({DURATION: ""}, "no row with a device kernel duration"),
        ({"CORE COUNT": "NaN"}, "no CORE COUNT"),
        ({"INPUT_0_DATATYPE": "FLOAT64"}, "unknown data type"),
        ({"DEVICE ARCH": "grayskull"}, "grayskull; choose .* with --arch"),
    ],
)
def test_bad_rows_get_clear_errors(tmp_path, change, message):
    with pytest.raises(TTNNError, match=message):
        read_profile(write(tmp_path / "p.csv", [small_report()[0] | change]))


def test_a_report_cut_short_is_an_error(tmp_path):
    path = write(tmp_path / "p.csv", small_report()[:2])
    path.write_text(path.read_text()[:-60])
    with pytest.raises(TTNNError, match=r"p\.csv:3:1: error: the row has"):
        read_profile(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "no OP CODE"), (b"\x89PNG\0\xff", "not a text"), (b"OP CODE,x\n", "lacks columns")],
)
def test_other_files_get_clear_errors(tmp_path, capsys, data, message):
    (path := tmp_path / "p.csv").write_bytes(data)
    code, out, err = run(capsys, path, "-o", tmp_path / "costs.json")
    assert (code, out) == (1, "")
    assert message in err
    assert not (tmp_path / "costs.json").exists()


CLOCK = {"DEVICE FW START CYCLE": 100, "DEVICE FW END CYCLE": 1450, "DEVICE FW DURATION [ns]": 1000}


@pytest.mark.parametrize(
    ("cells", "options", "arch", "source"),
    [
        ({"DEVICE ARCH": "blackhole"}, [], "blackhole", "named"),
        ({"DEVICE ARCH": "blackhole"}, ["--arch", "wormhole"], "wormhole_b0", "given"),
        ({"CORE COUNT": 110}, [], "blackhole", "core count"),
        (CLOCK, [], "blackhole", "clock"),
        ({}, [], "wormhole_b0", "assumed"),
    ],
)
def test_the_chip_is_inferred(tmp_path, capsys, cells, options, arch, source):
    path = write(tmp_path / "p.csv", [small_report()[0] | cells])
    (report,) = evaluate(capsys, path, *options)["reports"]
    assert (report["arch"], report["arch_from"]) == (arch, source)


def test_scores(tmp_path, capsys):
    rows = [row(op, 1, [SQUARE] * 2) for op in ("Unary", "Typecast", "Sampling")]
    kernels = [timing.kernel for timing in read_profile(write(tmp_path / "p.csv", rows)).timings]
    estimates = [CostModel.default().kernel_us(kernel, WORMHOLE) for kernel in kernels]
    times = [estimate * factor for estimate, factor in zip(estimates, (1, 2, 4), strict=True)]
    rows = [cells | {DURATION: round(1000 * us)} for cells, us in zip(rows, times, strict=True)]
    scores = evaluate(capsys, write(tmp_path / "p.csv", rows))
    assert scores["median_error"] == pytest.approx(0.5, abs=0.001)
    assert scores["covered_share"] == pytest.approx(1 - times[2] / sum(times), abs=0.001)
    assert scores["total_ratio"] == pytest.approx(sum(estimates) / sum(times), abs=0.001)


@pytest.mark.parametrize(
    "factors",
    [
        {"dram_gbps": 0.5, "interleaved_gbps": 0.6, "softmax.tile_us": 2},
        {"_gbps": 0.2, ".pace": 5},
    ],
    ids=["slow memory and softmax", "slow throughout"],
)
def test_a_fit_predicts_another_report_of_the_same_card(tmp_path, capsys, factors):
    constants = dict(CostModel.default().constants)
    for ending, factor in factors.items():
        constants |= {name: x * factor for name, x in constants.items() if name.endswith(ending)}
    seen = timed_by(CostModel(constants), tmp_path / "seen.csv", (64, 512, 4096))
    unseen = timed_by(CostModel(constants), tmp_path / "unseen.csv", (256, 2048))
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    assert run(capsys, seen, "-o", first)[0] == run(capsys, seen, "-o", second)[0] == 0
    assert first.read_bytes() == second.read_bytes()
    assert evaluate(capsys, unseen)["median_error"] > 0.3
    assert evaluate(capsys, unseen, "--cost-model", first)["median_error"] < 0.1
    for name in ("launch_us", "blackhole.dram_gbps", "conv2d.tile_us"):
        assert CostModel.load(first).constants[name] == CostModel.default().constants[name]


def test_a_fit_keeps_dram_the_slowest_memory(tmp_path, capsys):
    constants = CostModel.default().constants | {"wormhole_b0.dram_gbps": 600}
    report = timed_by(CostModel(constants), tmp_path / "p.csv", (1024, 2048, 4096))
    assert run(capsys, report, "-o", tmp_path / "costs.json")[0] == 0
    fitted = CostModel.load(tmp_path / "costs.json").constants
    assert fitted["wormhole_b0.dram_gbps"] < fitted["wormhole_b0.interleaved_gbps"]


def test_the_output_never_replaces_a_report(tmp_path, capsys):
    path = write(tmp_path / "p.csv", small_report())
    before = path.read_bytes()
    code, _, err = run(capsys, path, "-o", path)
    assert (code, path.read_bytes()) == (1, before)
    assert "would overwrite" in err


@pytest.mark.skipif(not TIMINGS.is_dir(), reason="needs the timings in ../shared")
def test_the_shipped_constants_fit_real_reports(capsys):
    reports = sorted(TIMINGS.glob("profile_*.csv"))
    assert reports
    for report in reports:
        scores = evaluate(capsys, report)
        assert scores["median_error"] <= 0.30
        assert scores["covered_share"] == 1
