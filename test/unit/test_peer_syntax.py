"""We read what tt-mlir's verifier accepts, and write only what it accepts and passes on."""

import re
from pathlib import Path

import pytest
from planning_inputs import every_policy
from rewrite_inputs import DRAM_LAYOUT, function_text, lifted, reread

import xdsl_ttnn
from xdsl_ttnn import Builder, Settings, TTNNError
from xdsl_ttnn.hardware.placement import DRAM, L1
from xdsl_ttnn.hardware.tensor import Tensor

RELU = function_text('%r = "ttnn.relu"(%x) : (T) -> T')


def optimized(text, **settings):
    document = xdsl_ttnn.parse(text)
    xdsl_ttnn.optimize(document, Settings(**settings))
    return xdsl_ttnn.to_text(reread(document))


def argument_of(text):
    return xdsl_ttnn.programs(xdsl_ttnn.parse(text))[0].arguments[0]


def interleaved(memory, grid, memref):
    layout = f"(d0, d1) -> (d0, d1), <{grid}>, memref<{memref}, #ttnn.buffer_type<{memory}>>"
    return f"#ttnn.ttnn_layout<{layout}, <interleaved>>"


@pytest.mark.parametrize(
    ("kind", "operands", "shape", "attrs", "spelled"),
    [
        ("argmax", 1, (32, 1), {"dim": 1, "keep_dim": True}, "dim = 1 : {}32"),
        ("cumsum", 1, (32, 32), {"dim": 1}, "dim = 1 : {}32"),
        ("prod", 1, (32, 1), {"dim_arg": 1, "keep_dim": True}, "dim_arg = 1 : {}64"),
        ("scatter", 3, (32, 32), {"dim": 1}, "dim = 1 : {}32"),
        ("gather", 2, (32, 32), {"dim": 1}, "dim = 1 : {}32"),
        ("topk", 1, (32, 4), {"dim": 1, "k": 4}, "dim = 1 : {}32"),
        ("arange", 0, (32,), {"start": 0, "end": 32, "step": 1}, "step = 1 : {}64"),
    ],
)
@pytest.mark.parametrize(("syntax", "sign"), [(3, "i"), (4, "si")])
def test_integers_are_signed_in_the_newest_syntax_and_read_either_way(
    kind, operands, shape, attrs, spelled, syntax, sign
):
    b = Builder(syntax=syntax)
    inputs = [b.input((32, 32)) for _ in range(operands)]
    results = b.multi_op(kind, inputs, [shape] * (2 if kind == "topk" else 1), **attrs)
    text = xdsl_ttnn.to_text(document := b.finish(*results))
    assert spelled.format(sign) in text
    signless = xdsl_ttnn.parse(re.sub(r": si(32|64)\b", r": i\1", text))
    calls = [[s.call for s in xdsl_ttnn.programs(each)[0].steps] for each in (document, signless)]
    assert calls[0] == calls[1]
    xdsl_ttnn.strip_placement(signless)
    assert spelled.format(sign) in xdsl_ttnn.to_text(signless)


@pytest.mark.parametrize(
    "leftover",
    [
        "dtype = #ttcore.supportedDataTypes<bf16>",
        "layout = #ttnn.layout<tile>",
        "memory_config = #ttnn.memory_config<#ttnn.buffer_type<dram>, <interleaved>>",
    ],
)
def test_a_leftover_attribute_does_not_make_a_file_old(leftover):
    body = '%m = "ttnn.matmul"(%x, %x) <{...}> : (T, T) -> T\n'
    text = function_text(body + '%r = "ttnn.relu"(%m) : (T) -> T').replace("...", leftover)
    assert lifted(xdsl_ttnn.parse(text)).scope.syntax == lifted(xdsl_ttnn.parse(RELU)).scope.syntax
    planned = optimized(text)
    assert "#l1" in planned and "virt_to_physical_map" not in planned


def test_such_an_attribute_still_tells_under_an_old_device():
    b = Builder(syntax=3)
    document = b.finish(b.op("zeros", [], (32, 32), shape=(32, 32)))
    assert lifted(reread(document)).scope.syntax.generation == 3


@every_policy
def test_an_l1_result_may_also_be_converted(policy):
    wide = interleaved("l1", "1x1", "2x2x!ttcore.tile<32x32, f32>")
    text = """func.func @main(%x: $N) -> ($N, $W) {
      %wide = "ttnn.typecast"(%x) : ($N) -> $W
      %back = "ttnn.to_tensor_spec"(%wide) : ($W) -> $N
      return %back, %wide : $N, $W
    }"""
    text = text.replace("$N", f"tensor<64x64xbf16, {DRAM_LAYOUT}>")
    planned = optimized(
        text.replace("$W", f"tensor<64x64xf32, {wide}>"), memory_layout_analysis_policy=policy
    )
    document = xdsl_ttnn.parse(planned)
    assert [d for d in xdsl_ttnn.check(document) if d.severity == "error"] == []
    (program,) = xdsl_ttnn.programs(document)
    assert [program.tensors()[value].placement for value in program.returned] == [DRAM, L1]


@pytest.mark.parametrize(
    ("tidy", "loose"),
    [
        (">, #ttnn.buffer", ">,  #ttnn.buffer"),
        (">, #ttnn.buffer", "> , #ttnn.buffer"),
        ("memref<8x8x", "memref< 8 x 8 x "),
        ("memref<", "memref <"),
        ("<32x32, bf16>", "< 32x32,  bf16 >"),
        ("<dram>>", "<dram> >"),
        ("(d0, d1) -> (d0, d1)", "(d0,d1)  ->  (d0,d1)"),
    ],
)
def test_spaces_in_a_layout_do_not_matter(tidy, loose):
    assert tidy in RELU
    assert argument_of(RELU.replace(tidy, loose)) == Tensor((256, 256), "bf16")


def test_a_tensor_with_no_layout_is_tiled_in_dram():
    bare = RELU.replace(", #layout>", ">")
    assert argument_of(bare) == Tensor((256, 256), "bf16", DRAM)
    assert argument_of(bare.replace("xbf16>", "xi64>")).dtype == "si32"
    assert "tensor<256x256xbf16>" not in optimized(bare)
    with pytest.raises(TTNNError, match=r"3:1: .* has no layout: give each"):
        xdsl_ttnn.parse(bare.replace("xbf16>", "xi4>"))


def test_the_layout_decides_where_it_differs_from_its_tensor():
    assert argument_of(RELU.replace("256x256xbf16", "1x256x256xf32")) == Tensor(
        (1, 256, 256), "bf16"
    )


def test_shards_that_do_not_cover_their_tensor_are_the_checkers_matter():
    few = RELU.replace("<dram>>, <interleaved>", "<l1>>, <height_sharded>").replace(
        "<8x8x", "<1x8x"
    )
    (error,) = (d for d in xdsl_ttnn.check(xdsl_ttnn.parse(few)) if d.severity == "error")
    assert "8 shards for 1 cores" in error.message


@pytest.mark.parametrize("towards_l1", [False, True])
def test_to_layout_keeps_the_grid_of_a_signature(towards_l1):
    ends = interleaved("l1", "1x1", "256x256xbf16"), DRAM_LAYOUT
    source, result = (f"tensor<256x256xbf16, {end}>" for end in ends[:: -1 if towards_l1 else 1])
    move = f'%r = "ttnn.to_tensor_spec"(%x) : ({source}) -> {result}'
    text = f"func.func @main(%x: {source}) -> {result} {{\n{move}\nreturn %r : {result}\n}}"
    xdsl_ttnn.strip_placement(document := xdsl_ttnn.parse(text))
    (function,) = lifted(reread(document)).functions
    (op,) = (op for op in function.body.ops if op.name == "ttnn.to_layout")
    before, after = (value.type.encoding.data for value in (*op.operands, *op.results))
    assert (before.buffer, before.grid, after.grid) == ("l1", (1, 1), (1, 1))


def planned_attributes(document):
    xdsl_ttnn.optimize(document)
    return {key for step in xdsl_ttnn.programs(document)[0].steps for key in step.call.attrs}


@pytest.mark.parametrize("width", [256, 512, 1024])
def test_prefill_attention_gets_no_program_config(width):
    b = Builder()
    x = b.elementwise("relu", b.input((1, 8, 2048, width)))
    y = b.op("scaled_dot_product_attention", [x] * 3, x.shape, is_causal=True)
    assert "program_config" not in planned_attributes(b.finish(y))


@pytest.mark.parametrize("syntax", [1, 2])
def test_a_plan_sets_only_the_attributes_of_its_generation(syntax):
    b = Builder(syntax=syntax)
    x = b.elementwise("relu", b.input((2048, 512)))
    y = b.matmul(x, b.parameter((512, 512)), b.parameter((1, 512)))
    found = planned_attributes(b.finish(b.elementwise("relu", y)))
    assert ("matmul_program_config" in found) == (syntax > 1)


@pytest.mark.parametrize(
    "op",
    [
        '"ttnn.quantize"(%x) <{scale = 5.000000e-01 : f32, zero_point = 0 : i32}> : (T) -> T',
        '"ttnn.distributed_rms_norm"(%x) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>}>'
        " : (T) -> T",
        "ttnn.d2m_subgraph @main\n  ins(%x : T)\n  outs(%x : T) : T",
    ],
    ids=["former operands", "former segments", "a custom form"],
)
def test_a_declared_op_in_a_form_that_is_not_read_stays_unknown(op):
    document = xdsl_ttnn.parse(function_text(f"%r = {op}"))
    (step,) = xdsl_ttnn.programs(reread(document))[0].steps
    assert step.origin.pinned.endswith("is an unknown op")


@pytest.mark.parametrize("syntax", [1, 4])
def test_what_version_0_1_wrote_opens_whole(syntax):
    """Its files have signless integers, and ops and attributes from other generations."""
    path = Path(__file__).with_name("stored") / f"syntax{syntax}.mlir"
    document = xdsl_ttnn.load(path)
    assert xdsl_ttnn.to_text(document) == path.read_text("utf-8")
    assert lifted(document).scope.syntax.generation == syntax
    assert all(step.origin.understood for step in xdsl_ttnn.programs(document)[0].steps)
    xdsl_ttnn.strip_placement(document)
    assert xdsl_ttnn.describe(reread(document))[0].after.ops_in_l1 == 0
