from dataclasses import replace

import pytest
from rewrite_inputs import fork_join, function_text, lifted, reread, with_call

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Step
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import HEIGHT, L1, L1_ROW_MAJOR
from xdsl_ttnn.hardware.sharding import shard

GENERATIONS = (1, 2, 3, 4)


def outline(program):
    """What a program does, whatever its values are numbered and wherever its ops stood."""
    order = [*range(len(program.arguments)), *(n for s in program.steps for n in s.results)]
    steps = [(step.call, [order.index(n) for n in step.operands]) for step in program.steps]
    return steps, [order.index(n) for n in program.returned]


def moved_out(program, placement, kind="to_memory_config"):
    """The only op's result goes to `placement`, and a new op brings it back."""
    (step,) = program.steps
    (result,) = step.call.results
    placed = result.at(placement)
    steps = (
        step._replace(call=step.call._replace(results=(placed,)), results=(7,)),
        Step(Call(kind, EMPTY, (placed,), (result,)), (7,), (8,)),
        Step(Call(DEALLOCATE, Record(force=False), (placed,), ()), (7,), ()),
    )
    return replace(program, steps=steps, returned=(8,))


def one_op(syntax):
    b = Builder(syntax=syntax)
    return b.finish(b.elementwise("relu", b.input((256, 256)), name="only"))


@pytest.mark.parametrize("syntax", GENERATIONS)
def test_an_unchanged_program_gives_the_same_bytes(syntax):
    document = reread(fork_join(syntax))
    before, module = xdsl_ttnn.to_text(document), lifted(document)
    module.rewrite(module.programs)
    assert xdsl_ttnn.to_text(document) == before


@pytest.mark.parametrize("syntax", GENERATIONS)
def test_the_written_file_holds_the_plan(syntax):
    document = fork_join(syntax)
    (plan,) = xdsl_ttnn.optimize(document)
    assert plan.after.ops_sharded
    assert outline(lifted(reread(document)).programs[0]) == outline(plan.program)


@pytest.mark.parametrize("syntax", GENERATIONS)
def test_a_new_move_follows_the_generation_and_takes_its_operands_location(syntax):
    module = lifted(document := one_op(syntax))
    module.rewrite([moved_out(module.programs[0], shard((256, 256), HEIGHT, (8, 1), WORMHOLE))])
    lines = xdsl_ttnn.to_text(document).splitlines()
    move, free = (line for line in lines if "to_memory_config" in line or "deallocate" in line)
    assert ("memory_config = #ttnn.memory_config<#dram" in move) == (syntax < 4)
    assert all(line.endswith('loc("only")') for line in (move, free))
    assert lifted(reread(document)).scope.syntax.generation == syntax


def test_an_old_to_layout_states_the_memory_that_it_moves_to():
    module = lifted(document := one_op(3))
    module.rewrite([moved_out(module.programs[0], L1_ROW_MAJOR, "to_layout")])
    stated = "<{layout = #ttnn.layout<tile>, memory_config = #ttnn.memory_config<#dram, "
    assert stated in xdsl_ttnn.to_text(reread(document))


def test_an_op_keeps_its_names_and_attributes_and_updates_what_repeats_its_type():
    config = "memory_config = #ttnn.memory_config<#ttnn.buffer_type<dram>, <interleaved>>"
    op = f'%r = "ttnn.relu"(%x) <{{{config}}}> {{note = "kept"}} : (T) -> T loc("here")'
    module = lifted(document := xdsl_ttnn.parse(function_text(op)))
    module.rewrite([moved_out(module.programs[0], L1)])
    (line,) = (line for line in xdsl_ttnn.to_text(document).splitlines() if "relu" in line)
    for part in ('%r = "ttnn.relu"', "memory_config<#l1, ", '{note = "kept"}', 'loc("here")'):
        assert part in line


def test_attributes_are_added_changed_and_removed():
    b = Builder()
    x = b.input((64, 64))
    document = b.finish(b.op("softmax", [x], x.shape, dimension=1, numericStable=True))
    module = lifted(document)
    fidelity = Record("device_compute_kernel_config", math_fidelity="hifi4")
    call = module.programs[0].steps[0].call
    call = call.with_attrs(dimension=-1, numericStable=None, compute_config=fidelity)
    module.rewrite([with_call(module.programs[0], 0, call)])
    assert lifted(reread(document)).programs[0].steps[0].call == call


def test_steps_give_the_order_and_unnamed_ops_go():
    body = (
        '%a = "ttnn.relu"(%x) : (T) -> T\n%b = "ttnn.exp"(%x) : (T) -> T\n'
        '%c = "ttnn.to_memory_config"(%b) : (T) -> T\n%r = "ttnn.add"(%a, %c) : (T, T) -> T'
    )
    module = lifted(document := xdsl_ttnn.parse(function_text(body)))
    relu, exp, _, add = (program := module.programs[0]).steps
    add = add._replace(operands=(*relu.results, *exp.results))
    module.rewrite([replace(program, steps=(exp, relu, add))])
    steps = lifted(reread(document)).programs[0].steps
    assert [(step.call.kind, step.operands) for step in steps] == [
        ("exp", (0,)),
        ("relu", (0,)),
        ("add", (2, 1)),
    ]


def test_a_returned_value_gets_the_signatures_own_spelling():
    text = function_text('%r = "ttnn.relu"(%x) : (T) -> T').replace("(d0, d1),", "(d0 * 1, d1),")
    module = lifted(document := xdsl_ttnn.parse(text))
    module.rewrite([moved_out(module.programs[0], L1)])
    function = lifted(reread(document)).functions[0]
    assert function.get_return_op().operand_types == function.function_type.outputs.data


def test_a_region_reads_the_planned_value():
    body = (
        '%a = "ttnn.relu"(%x) : (T) -> T\n%b = "ttnn.to_memory_config"(%a) : (T) -> T\n'
        '%r = "other.scope"() ({\n"other.yield"(%b) : (T) -> ()\n}) : () -> T'
    )
    document = xdsl_ttnn.parse(function_text(body))
    xdsl_ttnn.strip_placement(document)
    assert '"other.yield"(%a)' in xdsl_ttnn.to_text(reread(document))


def test_cores_that_the_generation_cannot_name_are_refused_before_any_change():
    module = lifted(document := one_op(2))
    before = xdsl_ttnn.to_text(document)
    second_row = shard((256, 256), HEIGHT, (8, 1), WORMHOLE)._replace(cores=((0, 1, 7, 1),))
    with pytest.raises(TTNNError, match="generation 2 cannot name the cores"):
        module.rewrite([moved_out(module.programs[0], second_row)])
    assert xdsl_ttnn.to_text(document) == before
