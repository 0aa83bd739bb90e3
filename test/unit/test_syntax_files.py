"""Files as people save them, and the messages for those that cannot be read."""

import re
from pathlib import Path

import pytest
from ttnn_op_cases import Case, function_text, spell_type

from xdsl_ttnn.dialects import limits
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.syntax import encoding, read, write

ROOT = Path(__file__).parents[2]
MODEL = (ROOT / "test/lit/syntax/Inputs/model.mlir").read_text()
CORPUS = ROOT.parent / "shared" / "corpus"
BANNER = "// -----// IR Dump After TTNNLayout (ttnn-layout) //----- //\n"
LOG = '12:00:01 | INFO | compiling "tiny (1 of 2 { module\n'
TTIR = 'module {\n  func.func @f(%a: tensor<4xf32>) {\n    %0 = "ttir.abs"(%a)\n  }\n}\n'
STABLEHLO = TTIR.replace('"ttir.abs"(%a)', "stablehlo.abs %a : tensor<4xf32>")


def round_trip(data):
    return write(read(data, "t.mlir"))


def wrapped(text):
    for mark in (" <{", " : (", " -> ", " loc(#loc5", " attributes ", " memref<", " transpose_a"):
        text = text.replace(mark, "\n    " + mark[1:])
    return text


SAVED_AS = {
    "clean": MODEL,
    "crlf": MODEL.replace("\n", "\r\n"),
    "byte-order mark": MODEL.encode("utf-8-sig"),
    "powershell": MODEL.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": MODEL.encode("utf-16-be"),
    "big-endian utf-16": ("\ufeff" + MODEL).encode("utf-16-be"),
    "a comment from Windows": ("// größe\n" + MODEL).encode("cp1252"),
    "no final newline": MODEL.rstrip(),
    "tabs": MODEL.replace("        %", "\t\t%", 9).replace(" = #ttnn.", "\t=\t#ttnn."),
    "blank lines": MODEL.replace("loc(#loc5)\n", "loc(#loc5)  \n\n"),
    "comments": "// RUN: x {\n"
    + re.sub(r"(?m)^(#.*|.*\"ttnn\..*)$", r'\1 // } "odd <', MODEL).replace(
        "transpose_a = false,", "transpose_a = false // why >\n,"
    ),
    "wrapped": wrapped(MODEL),
    "log after the module": MODEL.replace("} loc(#loc)\n#loc2", "} loc(#loc)\n=== END ===\n#loc2")
    .replace("\n#loc3", '\n{"took": 3}\n#loc3')
    .replace("\n#loc4", "\n-> saved\n#loc4"),
    "log that names an op": "func.func count: 3\nINFO: module @tiny is ready\n" + MODEL,
    "label on the first line": "12:00 | INFO | TTNN IR: " + MODEL,
    "log": LOG + BANNER + MODEL + "done }\n" + LOG,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_each_form_gives_the_clean_file(form):
    assert round_trip(SAVED_AS[form]) == MODEL


def test_inlined_attributes_get_tt_mlirs_aliases():
    text = MODEL
    for name, value in reversed(re.findall(r"(?m)^(#(?!loc)\w+) = (.*)\n", MODEL)):
        text = re.sub(rf"{name}\b", value, text.replace(f"{name} = {value}\n", ""))
    assert "#ttnn_layout" not in text
    assert sorted(round_trip(text).splitlines()) == sorted(MODEL.splitlines())


def test_names_that_are_not_ascii_stay():
    text = MODEL.replace('"weights"', '"größe 重み"').replace('"x"', '"é"')
    assert round_trip(text.encode()) == text


def test_a_bare_function_gets_a_module():
    text = round_trip(function_text(Case("relu", "4x8", "4x8")))
    assert "\nmodule {\n  func.func @f(%arg0: tensor<4x8xbf16, #ttnn_layout>) {\n" in text
    assert round_trip(text) == text


def test_a_dump_keeps_all_but_its_ttnn_modules_as_text():
    second = MODEL.replace("2x2x!", "3x3x!").replace("@tiny", "@second")
    dump = LOG + STABLEHLO + BANNER + "#loc = loc(unknown)\n" + TTIR + MODEL + BANNER + second
    document = read(dump, "t.mlir")
    assert [module.sym_name.data for module in document.modules] == ["tiny", "second"]
    assert write(document) == dump


def test_dumps_of_one_function_are_separate_modules():
    function = function_text(Case("relu", "4x8", "4x8"))
    document = read(BANNER + function + BANNER + function, "t.mlir")
    assert len(document.modules) == 2
    assert write(document).count("#ttnn_layout =") == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "1:1: error: the file is empty"),
        (LOG, "1:1: error: the file holds no module"),
        (STABLEHLO.replace("\n", " "), "holds StableHLO and no TTNN"),
        (STABLEHLO, "holds StableHLO and no TTNN: lower it with"),
        (b"ML\xefR\x0b\x00\x01", "MLIR bytecode: convert it to text"),
        (b"\x40\x10\x00\x00\x18\x00\x00\x00TTNN\x00\x00", "compiled flatbuffer"),
        (re.sub(r"(?m)^", "[rank0] ", MODEL), "IR has other text at the start of its lines"),
        (b"\x1f\x8b\x08\x00", "compressed: unpack it"),
        (b"\x7fELF\x02\x01\x00", "1:7: error: the file is binary"),
        (MODEL.replace("<64x64xbf16, #", "<?x64xbf16, #"), "dynamic shape: compile the model"),
        (MODEL.replace("wormhole_b0", "quasar"), "10:5: error: unknown chip 'quasar'"),
        (MODEL[: MODEL.index("%values")], "24:.* unexpected end of file: the file is truncated"),
        (MODEL[: MODEL.index("#loc4 =")], "undefined location alias '#loc5': is the file trunc"),
        (MODEL[: MODEL.index("l1_size")], "5:.* never closed: the file is truncated"),
        (MODEL[MODEL.index("%values") :], "1:1: error: expected a module"),
        (MODEL.replace("module @tiny", "modul @tiny", 1), "8:1: error: expected a module"),
        (MODEL.replace("(%2) <{max", "(%9) <{max"), "23:34: error: use of undefined value %9"),
        (MODEL.replace("%3 =", "%2 ="), "23:9: error: SSA value %2 is already defined"),
        (MODEL.replace("hifi4", "hifi9"), "20:.* math_fidelity: expected one of lofi"),
        (MODEL.replace("#l1 =", "#dram ="), "2:1: error: redefinition of alias '#dram'"),
        (MODEL.replace("call @on_host", "call @gone"), "calls '@gone', which is not a function"),
        (MODEL.replace('b }"}', "x" * 99 + "}"), "26:9: error: a string is not closed"),
        (MODEL.replace("= true}>", "= true>"), "20:9: error: the braces of this op are not"),
        (MODEL.replace("= true}>", "= true}}>"), "20:9: error: the braces of this op are not"),
    ],
    ids=lambda each: each[-24:] if isinstance(each, str) and len(each) < 80 else "",
)
def test_messages_name_the_cause_and_the_place(data, message):
    with pytest.raises(TTNNError, match=message):
        read(data, "t.mlir")


def doubling_aliases(count):
    return "#a0 = [1]\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(count))


@pytest.mark.parametrize(
    "text",
    [
        MODEL.replace("front.end = []", "deep = " + "[" * 5000 + "]" * 5000),
        MODEL.replace('"weights"', '"a"(' * 5000 + "unknown" + ")" * 5000),
        "module {\n" * 5000 + "}\n" * 5000,
        MODEL.replace("() -> !ttnn.device", "(" * 5000 + ")" * 5000),
        doubling_aliases(50) + MODEL,
        function_text(Case("relu", "x".join("1" * 17), "1")),
        function_text(Case("relu", "4x2147483648", "1")),
        function_text(Case("relu", "1048576x1048576x1048576", "1")),
        MODEL.replace("meshShape = 1x1", "meshShape = 128x128"),
        MODEL.replace("mesh_shape 1x1", "mesh_shape 1x5000"),
        MODEL.replace("(1,0)>", "(1,99999)>"),
        MODEL.replace("front.end = []", "wide = 1 : i4294967296"),
    ],
    ids=range(12),
)
def test_limits(text):
    with pytest.raises(TTNNError, match=r"^t.mlir:\d+:\d+: error: .* the limit of"):
        read(text, "t.mlir")


def test_file_size_limit(monkeypatch):
    assert limits.MAX_FILE_BYTES > 50 * 3_400_000
    monkeypatch.setattr(encoding, "MAX_FILE_BYTES", len(MODEL) - 1)
    with pytest.raises(TTNNError, match="past the limit"):
        read(MODEL, "t.mlir")


def test_a_huge_splat_is_never_expanded():
    value = "dense<1.0> : tensor<1000000x1000000xbf16>"
    text = MODEL.replace("dense_resource<blob> : tensor<64x64xbf16>", value)
    assert round_trip(text) == text


def test_long_chains_of_ops_and_locations_need_no_recursion():
    count, type = 3000, "tensor<4x8xbf16, #layout>"
    lines = [f"#layout = {spell_type('4x8').partition(', ')[2][:-1]}"]
    lines.append(f"func.func @f(%0: {type}) {{")
    lines += [f'%{n + 1} = "ttnn.abs"(%{n}) : ({type}) -> {type} loc(#l{n})' for n in range(count)]
    lines += ["return }", '#l0 = loc("first")']
    lines += [f"#l{n + 1} = loc(callsite(#l{n} at #l{n}))" for n in range(count)]
    assert round_trip("\n".join(lines)).count("ttnn.abs") == count


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the shared corpus is absent")
def test_the_corpus_comes_back_byte_for_byte():
    paths = sorted(CORPUS.glob("*/*.mlir"))
    assert paths
    for path in paths:
        text = path.read_text()
        without_log = re.sub(r"\A.*MLIR Module.*\n|-+ END OF MLIR MODULE -+\n*\Z", "", text)
        same = round_trip(text).rstrip() == without_log.rstrip()
        assert same, path.name
