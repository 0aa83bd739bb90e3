"""What the reader remembers, and how a changed module is written."""

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp, NameLoc, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.generation import Syntax, syntax_of
from xdsl_ttnn.dialects.plain import op_name, tensor_of, tensor_type
from xdsl_ttnn.dialects.ttnn import OPS, ToMemoryConfigOp
from xdsl_ttnn.errors import Position
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, L1
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.syntax import Document, inherit, location_name, position_of, read, ssa_name, write

MODEL = (Path(__file__).parents[1] / "lit/syntax/Inputs/model.mlir").read_text()


def load(text=MODEL):
    document = read(text, "t.mlir")
    return document, {op_name(op).removeprefix("ttnn."): op for op in document.modules[0].walk()}


def move(document, after, placement):
    value = after.results[0]
    type = tensor_type(
        tensor_of(value.type).at(placement), WORMHOLE, syntax_of(document.modules[0])
    )
    op = ToMemoryConfigOp.create(operands=[value], result_types=[type], location=after.location)
    Rewriter.insert_op(op, InsertPoint.after(after))
    return op


def test_positions_and_names():
    _, ops = load()
    assert position_of(ops["matmul"]) == Position("t.mlir", 20, 9)
    assert position_of(ops["sort"]) == Position("t.mlir", 25, 9)
    assert [ssa_name(value) for value in ops["matmul"].operands] == ["%arg0", "%0"]
    assert [ssa_name(value) for value in ops["sort"].results] == ["%values", "%indices"]
    assert ssa_name(ops["mystery"].results[1]) == "%4#1"


def test_location_names_are_found_inside_other_locations():
    _, ops = load()
    kinds = ("constant", "matmul", "to_memory_config", "clamp_scalar", "sort", "get_device")
    names = [location_name(ops[kind]) for kind in kinds]
    assert names == ["weights", "dense_1", "dense_1", "größe", "", ""]


def test_new_values_and_layouts_get_fresh_names():
    document, ops = load()
    first = move(document, ops["matmul"], L1)
    move(document, first, DRAM).location = NameLoc(StringAttr("back"), first.location)
    text = write(document)
    assert position_of(first) is None
    assert "\n#ttnn_layout2 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8, (d0, d1) ->" in text
    assert "#l1>, <interleaved>>\nmodule @tiny" in text
    dram, l1 = "tensor<64x64xbf16, #ttnn_layout>", "tensor<64x64xbf16, #ttnn_layout2>"
    assert f'%5 = "ttnn.to_memory_config"(%1) : ({dram}) -> {l1} loc(#loc5)\n' in text
    assert f'%6 = "ttnn.to_memory_config"(%5) : ({l1}) -> {dram} loc("back"(#loc5))\n' in text
    assert write(document) == text == write(read(text, "t.mlir"))


def test_an_alias_goes_with_its_last_use_but_one_never_used_stays():
    document, ops = load("#spare = [1]\n" + MODEL)
    Rewriter.erase_op(ops["deallocate"])
    Rewriter.replace_op(ops["to_memory_config"], [], ops["matmul"].results)
    text = write(document)
    assert "#ttnn_layout1" not in text
    assert "#spare = [1]" in text
    assert "#l1 = " in text  # the unknown attribute still mentions it


def test_a_copy_can_stand_for_an_op_and_a_second_copy_gets_its_own_name():
    document, ops = load()
    old = ops["matmul"]
    new, twin = old.clone(), old.clone()
    inherit(new, old)
    Rewriter.replace_op(old, new)
    assert write(document) == MODEL
    inherit(twin, new)
    Rewriter.insert_op(twin, InsertPoint.after(new))
    assert '%5 = "ttnn.matmul"' in write(document)


def test_a_module_built_in_memory():
    type = tensor_type(Tensor((32, 32), "bf16", L1), WORMHOLE, Syntax())
    function = FuncOp("main", ([type], [type]))
    relu = OPS["ttnn.relu"].create(operands=function.args, result_types=[type])
    function.body.block.add_ops([relu, ReturnOp(relu)])
    spelled = "tensor<32x32xbf16, #ttnn_layout>"
    assert write(Document.of(ModuleOp([function]))).splitlines() == [
        "#l1 = #ttnn.buffer_type<l1>",
        "#ttnn_layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, "
        "memref<1x1x!ttcore.tile<32x32, bf16>, #l1>, <interleaved>>",
        "module {",
        f"  func.func @main(%arg0: {spelled}) -> {spelled} {{",
        f'    %0 = "ttnn.relu"(%arg0) : ({spelled}) -> {spelled}',
        f"    return %0 : {spelled}",
        "  }",
        "}",
    ]
