"""What `-t python` writes and refuses. Nothing here needs the ttnn library."""

import ast
import subprocess
import sys

import pytest
from rewrite_inputs import fork_join, function_text
from script_inputs import HOISTED, hoisted_module, one_op, spelled
from ttnn_op_cases import CONV, Case
from ttnn_op_cases import function_text as case_text

import xdsl_ttnn
from xdsl_ttnn import TTNNError

# As MLIR spells them in a string.
HOSTILE = [
    r"x\0AHOSTILE()\0A",
    r"x\0DHOSTILE()",
    r"\22\22\22; HOSTILE(); \22\22\22",
    r"'); HOSTILE(); ('",
    r"{HOSTILE()}\5C",
    r"\00\0C\E2\80\A8HOSTILE()",
    "HOSTILE",
    "ttnn",
]


def script(text, **options):
    return xdsl_ttnn.to_python(xdsl_ttnn.parse(text, "in.mlir"), **options)


def plan(source):
    return source[source.index("# ---- The plan") : source.index("# ---- Options")]


def without_strings(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = ""
    return ast.dump(tree)


def matmul(activation):
    return case_text(Case("matmul", "32x32 32x32", "32x32", f'activation = "{activation}"'))


def test_a_script_is_for_python_3_10_and_imports_only_the_library_and_numpy():
    tree = ast.parse(script(hoisted_module(HOISTED)), feature_version=(3, 10))
    modules = [n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    modules += [a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names]
    assert {m.partition(".")[0] for m in modules} - sys.stdlib_module_names == {"numpy", "ttnn"}


def test_a_script_explains_itself_without_the_library(tmp_path):
    (tmp_path / "plan.py").write_text(script(one_op("ttnn.relu")))

    def run(*flags):
        command = [sys.executable, tmp_path / "plan.py", *flags]
        return subprocess.run(command, capture_output=True, text=True)

    assert "--dry-run" in run("--help").stdout
    assert "computes nothing" in run("--dry-run", "--output", "out.npz").stderr
    assert run("--dry-run").stderr.startswith("error: this Python has no ttnn")


def test_a_memory_config_is_defined_once_and_says_what_it_is():
    document = fork_join()
    xdsl_ttnn.optimize(document)
    (program,) = xdsl_ttnn.programs(document)
    source, shard = xdsl_ttnn.to_python(document), program.steps[0].call.results[0].placement.shard
    relu = next(line for line in source.splitlines() if "ttnn.relu(" in line)
    name = relu.partition("memory_config=")[2].rstrip(")")
    assert "_{}x{}_ON_".format(*shard) in name
    assert source.count(f"\n{name} = ttnn.MemoryConfig(") == 1
    assert "ttnn.relu 'fork'" in source


def test_with_no_deallocations_a_last_use_frees_but_never_an_argument():
    body = '%a = "ttnn.relu"(%x) : (T) -> T\n%r = "ttnn.exp"(%a) : (T) -> T'
    lines = [line.strip() for line in plan(script(function_text(body))).splitlines()]
    assert [line for line in lines if "dealloc" in line] == [lines[lines.index("return [v1]") - 1]]
    assert "ttnn.deallocate(v0, force=False); del v0" in lines


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_op("ttnn.frobnicate"), "ttnn.frobnicate cannot be written as Python: no call"),
        (one_op("ttir.relu") + one_op("ttnn.relu", name="other"), "ttir.relu cannot be written"),
        (one_op("ttnn.relu", "slope = 2"), "ttnn.relu .* the meaning of its slope is unknown"),
        (one_op("ttnn.typecast", result=spelled((64, 64), dtype="f16")), "no data type 'f16'"),
        (
            one_op("ttnn.all_reduce", "reduce_type = #ttcore.reduce_type<max>"),
            "ttnn.all_reduce .* only by summing",
        ),
        (
            one_op(
                "ttnn.softmax",
                "dimension = 1 : si32, compute_config = #ttnn.device_compute_kernel_config<x = 1>",
            ),
            r"device_compute_kernel_config\.x is unknown",
        ),
    ],
)
def test_an_op_that_cannot_be_written_is_an_error_at_that_op(text, message):
    with pytest.raises(TTNNError, match=rf"^in\.mlir:2:3: error: .*{message}"):
        script(text)


@pytest.mark.parametrize(
    "op",
    [
        ("frobnicate", "a", "", (4, 8)),
        ("permute", "a", "", (8, 4)),
        ("matmul", "a", "", (4, 4)),
        ("permute", "a", "permutation = #odd.thing<HOSTILE()>", (8, 4)),
    ],
)
def test_a_hoisted_op_that_cannot_be_written(op):
    with pytest.raises(TTNNError, match=rf"^in\.mlir:16:1: error: ttir\.{op[0]} cannot be written"):
        script(hoisted_module([op]))


def test_recursion_is_refused():
    with pytest.raises(TTNNError, match="recursive"):
        script(function_text("%r = func.call @main(%x) : (T) -> T"))


def test_a_function_can_be_chosen():
    text = one_op("ttnn.relu", name="first") + one_op("ttnn.exp", name="second")
    with pytest.raises(TTNNError, match="choose from @first, @second"):
        script(text)
    chosen = plan(script(text, function="second"))
    assert "ttnn.exp(" in chosen and "relu" not in chosen


@pytest.mark.parametrize("hostile", HOSTILE)
@pytest.mark.parametrize(
    "make",
    [
        lambda text: one_op("ttnn.relu", location=f'loc("{text}")'),
        lambda text: one_op("ttnn.relu", name=f'"{text}"'),
        lambda text: hoisted_module(HOISTED[:1]).replace("@work", f'@"{text}"'),
        lambda text: hoisted_module(HOISTED[:1]).replace("@prepare", f'@"{text}"'),
        lambda text: hoisted_module([("cumsum", "a", f'dim = "{text}"', (4, 8))]),
        matmul,
    ],
)
def test_text_from_the_input_never_becomes_code(make, hostile):
    source = script(make(hostile))
    assert source.isascii()
    assert without_strings(source) == without_strings(script(make("benign")))


def test_a_string_attribute_arrives_whole():
    calls = (n for n in ast.walk(ast.parse(script(matmul(r"a'\22\0Ab")))) if type(n) is ast.keyword)
    assert [k.value.value for k in calls if k.arg == "activation"] == ["a'\"\nb"]


@pytest.mark.parametrize("activation", ['"relu(HOSTILE())"', "<op_type = __class__>"])
def test_a_fused_activation_is_looked_up_and_not_copied(activation):
    config = f"{CONV}, conv2d_config = #ttnn.conv2d_config<activation = {activation}>"
    with pytest.raises(TTNNError, match=r"ttnn\.conv2d cannot be written .* no activation"):
        script(case_text(Case("conv2d", "1x1x128x16 32x16x3x3 device", "1x1x32x32", config)))


def test_an_error_shows_a_hostile_op_name_on_one_line():
    with pytest.raises(TTNNError) as raised:
        script(one_op(r"ttnn.x\0A\1BHOSTILE()"))
    assert str(raised.value).isprintable()
