from pathlib import Path

import pytest
from rewrite_inputs import computing_steps, fork_join, function_text, lifted
from xdsl.ir import Block

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError
from xdsl_ttnn.rewrite.lift import lift

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"


def program_of(body):
    (program,) = xdsl_ttnn.programs(xdsl_ttnn.parse(function_text(body), "in.mlir"))
    return program


def test_every_op_is_a_step_with_its_origin():
    program = program_of(
        '%a = "ttnn.relu"(%x) : (T) -> T loc("first")\n'
        '%r = "ttnn.add"(%a, %x) : (T, T) -> T\n'
        '"ttnn.deallocate"(%a) <{force = false}> : (T) -> ()'
    )
    assert [(s.call.kind, s.operands, s.results) for s in program.steps] == [
        ("relu", (0,), (1,)),
        ("add", (1, 0), (2,)),
        ("deallocate", (1,), ()),
    ]
    origin = program.steps[0].origin
    assert (origin.name, origin.ssa_name, str(origin.position)) == ("first", "%a", "in.mlir:3:1")
    assert (program.returned, program.explicit_frees) == ((2,), True)


def test_a_module_without_deallocations_frees_at_last_uses():
    assert not program_of('%r = "ttnn.relu"(%x) : (T) -> T').explicit_frees


def test_the_device_is_an_ordering_and_not_an_operand():
    program = program_of(
        '%d = "ttnn.get_device"() : () -> !ttnn.device\n'
        '%r = "ttnn.to_device"(%x, %d) : (T, !ttnn.device) -> T'
    )
    step = program.steps[1]
    assert (step.operands, step.origin.after, step.origin.effectful) == ((0,), (0,), True)


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        ('"ttnn.brand_new"(%x)', "ttnn.brand_new is an unknown op"),
        ('"ttnn.relu"(%x) <{novel = 1 : i32}>', "novel"),
    ],
)
def test_what_is_unknown_is_pinned_and_ordered(op, reason):
    (step,) = program_of(f"%r = {op} : (T) -> T").steps
    assert reason in step.origin.pinned
    assert step.origin.effectful


def test_a_discardable_attribute_pins_nothing():
    (step,) = program_of('%r = "ttnn.relu"(%x) {note = 1 : i32} : (T) -> T').steps
    assert (step.origin.pinned, step.origin.effectful, dict(step.call.attrs)) == ("", False, {})


def test_a_region_reads_what_it_captures():
    program = program_of(
        '%a = "ttnn.relu"(%x) : (T) -> T\n'
        '%r = "other.scope"() ({\n%b = "ttnn.exp"(%a) : (T) -> T\n'
        '"other.yield"(%b) : (T) -> ()\n}) : () -> T'
    )
    assert program.steps[1].operands == program.steps[0].results
    assert program.steps[1].origin.pinned == "it has regions"


def test_attributes_that_repeat_the_type_are_left_out():
    b = Builder(syntax=2)
    document = b.finish(b.to_layout(b.input((64, 64)), tiled=False))
    assert "layout = #ttnn.layout<row_major>" in xdsl_ttnn.to_text(document)
    (program,) = xdsl_ttnn.programs(document)
    assert (dict(program.steps[0].call.attrs), program.to_layout_moves) == ({}, True)


def test_const_eval_functions_are_not_programs_and_parameters_are_constants():
    b = Builder()
    image = b.flatten_image(b.input((1, 16, 16, 32)))
    (program,) = xdsl_ttnn.programs(b.finish(b.conv2d(image, 32, 3)))
    cached = next(s for s in computing_steps(program) if s.call.kind == "ttcore.load_cached")
    assert (program.name, program.constant_arguments) == ("main", {1, 2})
    assert cached.call.attrs["callee"] == "main_const_eval_0"


def test_lift_finds_the_scope_by_itself():
    module = lifted(fork_join())
    assert lift(module.functions[0]) == module.programs[0]


def test_a_function_of_several_blocks_is_refused():
    (function,) = lifted(fork_join()).functions
    function.body.add_block(Block())
    with pytest.raises(TTNNError, match="@main must be one block"):
        lift(function)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the shared corpus is absent")
@pytest.mark.parametrize(
    ("name", "functions"),
    [
        ("plain/mnist_cnn", ["main"]),
        ("optimized/resnet50_bs8", ["main"]),
        ("optimized/vovnet", ["main"]),
        ("optimized/qwen_2_5_0_5b_1layer_decode", ["trace_1_main", "main"]),
        ("plain/falcon3_7b_1layer_decode_bf16", ["main"]),
    ],
)
def test_real_programs_apply_back_to_the_same_bytes(name, functions):
    document = xdsl_ttnn.load(CORPUS / f"{name}.mlir")
    before, module = xdsl_ttnn.to_text(document), lifted(document)
    assert [program.name for program in module.programs] == functions
    module.rewrite(module.programs)
    assert xdsl_ttnn.to_text(document) == before
