"""Faults planted in the planner's output and in the rewrite must be caught, each at its place."""

from dataclasses import replace

import pytest
from planning_inputs import block, convolutions
from rewrite_inputs import DRAM_LAYOUT, function_text, lifted, with_call

import xdsl_ttnn
from xdsl_ttnn import Settings, TTNNError
from xdsl_ttnn.analysis import planner
from xdsl_ttnn.analysis.check.equivalence import require_equivalent
from xdsl_ttnn.analysis.check.meaning import changed_meaning
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Step
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.placement import L1
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite import apply, weights, writer

CACHE_LAYOUT = DRAM_LAYOUT.replace(
    "(d0, d1) -> (d0, d1)", "(d0, d1, d2, d3) -> (d0 * 256 + d1 * 256 + d2, d3)"
)
# Each op is named after its result, or after its kind if it has none.
BODY = """
func.func @main(%x: $T, %y: $T, %cache: $C, %new: $C) -> ($T, $T) {
  %diff = "ttnn.subtract"(%x, %y) : ($T, $T) -> $T
  %soft = "ttnn.softmax"(%diff) <{dimension = 1 : si32}> : ($T) -> $T
  %view = "ttnn.reshape"(%cache) <{shape = [256 : i32, 256 : i32]}> : ($C) -> $T
  %old = "ttnn.relu"(%view) : ($T) -> $T
  "ttnn.fill_cache"(%cache, %new) <{batch_offset = 0 : i32}> : ($C, $C) -> ()
  %fresh = "ttnn.relu"(%view) : ($T) -> $T
  %dead = "ttnn.exp"(%x) : ($T) -> $T
  %first = "other.draw"() : () -> $T
  %second = "other.draw"() : () -> $T
  %sum = "ttnn.add"(%old, %fresh) : ($T, $T) -> $T
  return %soft, %sum : $T, $T
}
"""
TEXT = f"#t = {DRAM_LAYOUT}\n#c = {CACHE_LAYOUT}" + BODY.replace(
    "$T", "tensor<256x256xbf16, #t>"
).replace("$C", "tensor<1x1x256x256xbf16, #c>")
X, Y = 0, 1


def index_of(program, name):
    names = [step.origin and (step.origin.ssa_name or step.call.kind) for step in program.steps]
    return names.index(name)


def edited(name, change):
    """A fault that puts the steps `change(step)` in the place of the step of that name."""

    def plant(program):
        at, steps = index_of(program, name), program.steps
        return replace(program, steps=(*steps[:at], *change(steps[at]), *steps[at + 1 :]))

    return plant


def with_operands(name, *operands):
    return edited(name, lambda step: [step._replace(operands=operands)])


def with_call_parts(name, **parts):
    return edited(name, lambda step: [step._replace(call=step.call._replace(**parts))])


def hoisted(name, before):
    def plant(program):
        steps = list(program.steps)
        steps.insert(index_of(program, before), steps.pop(index_of(program, name)))
        return replace(program, steps=tuple(steps))

    return plant


def through(kind, change):
    """Passes a step's first operand through a new op, whose result is `change(operand)`."""

    def steps(step):
        source, *others = step.call.operands
        call = step.call._replace(operands=(change(source), *others))
        added = Step(Call(kind, EMPTY, (source,), (change(source),)), step.operands[:1], (99,))
        return [added, step._replace(call=call, operands=(99, *step.operands[1:]))]

    return steps


COPIED = through("to_memory_config", lambda tensor: tensor.at(L1))
TENSOR = Tensor((256, 256), "bf16")
FAULTS = {
    "swapped operands": (with_operands("%diff", Y, X), "4:3: .* %y as operand 0 of ttnn.subtract"),
    "a repeated operand": (with_operands("%diff", X, X), "has %x as operand 1 .*, not %y"),
    "a dropped operand": (with_operands("%diff", X), "adds or drops operand 1 of"),
    "another kind": (with_call_parts("%diff", kind="add"), "changes the kind of ttnn.subtract"),
    "another attribute": (
        with_call_parts("%soft", attrs=Record(dimension=0)),
        "5:3: .* changes the dimension of ttnn.softmax",
    ),
    "a dropped attribute": (with_call_parts("%soft", attrs=EMPTY), "changes the dimension"),
    "another data type": (
        with_call_parts("%dead", results=(TENSOR._replace(dtype="bfp_bf8"),)),
        "changes the data type of a result",
    ),
    "another shape": (
        with_call_parts("%dead", results=(TENSOR._replace(shape=(128, 512)),)),
        "changes the shape of a result",
    ),
    "a missing move": (
        with_call_parts("%dead", operands=(TENSOR.at(L1),)),
        "gives ttnn.exp .* as operand 0, not",
    ),
    "a move that rounds": (
        edited("%dead", through("to_layout", lambda tensor: tensor._replace(dtype="bfp_bf4"))),
        "has a ttnn.to_layout that the input lacks",
    ),
    "an added op": (edited("%dead", through("neg", lambda t: t)), "ttnn.neg that the input lacks"),
    "a dropped op": (edited("%dead", lambda step: []), "10:3: .* leaves out ttnn.exp"),
    "a repeated update": (edited("fill_cache", lambda step: [step, step]), "makes only once"),
    "a use before its op": (hoisted("%soft", "%diff"), "a value that nothing has made yet"),
    "a read after the update": (
        hoisted("fill_cache", "%old"),
        "has %view as updated by ttnn.fill_cache on line 8 as operand 0 of ttnn.relu, not %view",
    ),
    "a read before the update": (hoisted("%fresh", "fill_cache"), "9:3: .* not %view as updated"),
    "an update of a copy": (edited("fill_cache", COPIED), "not %view as updated"),
    "a view of a copy": (edited("%view", COPIED), "not %view as updated"),
    "effects out of order": (hoisted("%second", "%first"), "on line 12 before other.draw on line"),
    "swapped results": (
        lambda program: replace(program, returned=program.returned[::-1]),
        "14:3: .* has %sum as returned value 0, not %soft",
    ),
    "a dropped result": (
        lambda program: replace(program, returned=program.returned[:1]),
        "adds or drops returned value 1",
    ),
    "a result in another place": (
        with_call_parts("%sum", results=(TENSOR.at(L1),)),
        "returns a tensor of another type or placement",
    ),
}


@pytest.fixture(scope="module")
def module():
    return lifted(xdsl_ttnn.parse(TEXT))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(module, fault):
    (program,), (plant, message) = module.programs, FAULTS[fault]
    with pytest.raises(TTNNError, match=message):
        require_equivalent(program, plant(program), module.model)


@pytest.mark.parametrize(
    "change", [edited("%diff", COPIED), edited("%fresh", COPIED), hoisted("%dead", "%diff")]
)
def test_a_move_or_another_order_is_no_fault(module, change):
    (program,) = module.programs
    assert change(program) != program
    require_equivalent(program, change(program), module.model)


def test_an_update_that_only_the_caller_sees_must_reach_the_argument():
    module = lifted(xdsl_ttnn.parse(TEXT.replace('relu"(%view)', 'relu"(%x)')))
    (program,) = module.programs
    with pytest.raises(TTNNError, match="leaves %cache in an argument, where the input has"):
        require_equivalent(program, edited("fill_cache", COPIED)(program), module.model)


def activation(name, *params):
    return Record("unary_with_param", op_type=name, params=params or None)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (
            {"activation": "relu"},
            {"matmul_program_config": Record(fused_activation=activation("relu"))},
            "",
        ),
        ({"activation": "relu"}, {"matmul_program_config": Record(per_core_m=1)}, "the activation"),
        (
            {"activation": "gelu"},
            {"matmul_program_config": Record(fused_activation=activation("gelu", 1.0))},
            "the activation",
        ),
        ({"conv2d_config": Record(activation=activation("relu"))}, {}, "the activation"),
        ({}, {"conv2d_config": Record(weights_dtype="bfp_bf4")}, "the weights_dtype"),
        ({}, {"conv2d_config": Record(act_block_h_override=32)}, ""),
        ({}, {"compute_config": Record(math_fidelity="hifi2")}, ""),
        (
            {"compute_config": Record(math_fidelity="hifi4")},
            {"compute_config": Record(math_fidelity="lofi")},
            "the math_fidelity",
        ),
        (
            {
                "activation": "gelu",
                "matmul_program_config": Record(fused_activation=activation("relu")),
            },
            {"activation": "relu"},
            "",
        ),
        ({}, {"transpose_b": True}, "the transpose_b"),
    ],
)
def test_only_attributes_that_bear_on_values_count(old, new, change):
    calls = (Call("matmul", Record(**attrs), (), ()) for attrs in (old, new))
    assert changed_meaning(*calls) == change


@pytest.mark.parametrize("run", [xdsl_ttnn.optimize, xdsl_ttnn.strip_placement])
def test_a_fault_in_emit_stops_the_pass_before_the_ir_changes(monkeypatch, run):
    emit = planner.emit
    swap = edited("%diff", lambda step: [step._replace(operands=step.operands[::-1])])
    monkeypatch.setattr(planner, "emit", lambda *arguments: swap(emit(*arguments)))
    document = xdsl_ttnn.parse(TEXT)
    before = xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match=r"(?s)operand 0 of ttnn\.subtract.*fault of the compiler"):
        run(document)
    assert xdsl_ttnn.to_text(document) == before


def test_an_override_frees_only_its_own_op():
    settings = Settings(override_output_layout="gate=bfp_bf8")
    module = lifted(block())
    (plan,) = planner.plan_programs(module.programs, settings, module.model, module.costs)
    with pytest.raises(TTNNError, match=r"changes the data type of a result of ttnn\.matmul"):
        require_equivalent(module.programs[0], plan.program, module.model, overridden={0})


CONNECT = apply._Applier._connect


def swapping(applier, op, numbers):
    CONNECT(applier, op, numbers[::-1] if op.name == "ttnn.multiply" else numbers)


def nothing(*arguments):
    pass


@pytest.mark.parametrize(
    ("owner", "name", "fault", "message"),
    [
        (apply._Applier, "_connect", swapping, "in the operands of this multiply"),
        (apply._Applier, "_reorder", nothing, "differs from its plan|used before it is defined"),
        (writer.OpWriter, "change_attrs", nothing, "in the attributes of this matmul"),
        (writer.OpWriter, "type", lambda self, tensor, like: like, "in the results of this"),
    ],
)
def test_a_fault_in_apply_is_caught(monkeypatch, owner, name, fault, message):
    document = block()
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(TTNNError, match=message):
        xdsl_ttnn.optimize(document)


def test_weights_prepared_from_another_tensor_are_caught(monkeypatch):
    def misprepare(preparer, prepare, links):
        prepare.operands[0] = links[0].convolution.operands[0]

    document = convolutions()
    monkeypatch.setattr(weights._Preparer, "_prepare_for", misprepare)
    with pytest.raises(TTNNError, match="is now prepared from another tensor"):
        xdsl_ttnn.optimize(document)


def test_apply_refuses_a_step_whose_kind_changed():
    module = lifted(document := xdsl_ttnn.parse(TEXT))
    (program,), before = module.programs, xdsl_ttnn.to_text(document)
    with pytest.raises(TTNNError, match=r"4:3: .* turns ttnn\.subtract into add"):
        module.rewrite([with_call(program, 0, program.steps[0].call._replace(kind="add"))])
    assert xdsl_ttnn.to_text(document) == before


@pytest.mark.parametrize(
    "update",
    [
        '%r = "ttnn.point_to_point"(%x, %copy) : (T, T) -> T',
        '%r = "other.update"(%copy) : (T) -> T',
    ],
)
def test_an_updated_copy_of_an_argument_stays_a_copy(update):
    rows = DRAM_LAYOUT.replace("8x8x!ttcore.tile<32x32, bf16>", "256x256xbf16")
    body = (
        '%rows = "ttnn.to_layout"(%x) : (T) -> R\n%copy = "ttnn.to_layout"(%rows) : (R) -> T\n'
        + update
    )
    text = function_text(body).replace("R", f"tensor<256x256xbf16, {rows}>")
    xdsl_ttnn.strip_placement(document := xdsl_ttnn.parse(text))
    steps = xdsl_ttnn.programs(document)[0].steps
    (step,) = (step for step in steps if step.origin.ssa_name == "%r")
    assert step.operands[-1] != X
