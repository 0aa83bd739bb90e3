"""The simplifier on whole modules: planned, traced and old ones, and ops that it must leave."""

import math
import random

import numpy as np
import pytest
from manual_pages import ROOT, blocks

from xdsl_ttnn import Builder, check, compare, optimize, parse, programs, simplify, to_text
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.builder import ModuleBuilder
from xdsl_ttnn.simplifier.order.relayout import compose, permuting, reshaping, spellings

TRACED = (ROOT / "test/lit/mesh/traced.mlir").read_text("utf-8")


def simplified(text, syntax=None, **options):
    document = parse(text, syntax=syntax)
    done = simplify(document, **options)
    after = parse(to_text(document), syntax=syntax)
    assert not [each for each in check(after) if each.severity == "error"]
    return after, {each.name for function in done for each in function.fired}


def kinds(document):
    steps = (step for program in programs(document) for step in program.steps)
    return [step.call.kind for step in steps if step.call.kind not in ("deallocate", "get_device")]


def network(generation):
    b = Builder(syntax=generation)
    x = b.conv2d(b.flatten_image(b.input((1, 16, 16, 32))), 32, 3, padding=1, name="conv")
    x = b.elementwise("multiply", x, b.parameter((1, 1, 1, 32)), name="scale")
    return b.finish(b.matmul(b.elementwise("tanh", x), b.parameter((32, 64))))


@pytest.mark.parametrize("generation", [2, 3, 4])
def test_a_planned_file_comes_back_in_dram_with_its_weights_prepared_anew(generation):
    planned = network(generation)
    optimize(planned)
    after, fired = simplified(text := to_text(planned), generation)
    assert "fold-scale" in fired and "#l1" in text and "prepare_conv2d_weights" in to_text(after)
    assert not any(t.placement.in_l1 for t in programs(after)[0].tensors().values())
    assert compare(planned, after)
    replanned = parse(to_text(after), syntax=generation)
    optimize(replanned)
    assert compare(after, replanned).conclusion == "the values agree bit for bit"


def test_the_same_input_gives_the_same_output_and_a_second_run_finds_nothing():
    text = to_text(network(4))
    first, second = (to_text(simplified(text)[0]) for _ in range(2))
    assert first == second
    assert simplified(first)[1] == set()


def traced_with_a_scale():
    """The trace doubles its weight on every run."""
    weight = "tensor<32x128xf32, #fused>"
    doubled = f'%w2 = "ttnn.add"(%w, %w) : ({weight}, {weight}) -> {weight}\n'
    return TRACED.replace('%0 = "ttnn.matmul"(%x, %w)', doubled + '%0 = "ttnn.matmul"(%x, %w2)')


def test_a_trace_is_passed_the_constants_that_it_computed():
    text = traced_with_a_scale()
    after, fired = simplified(text)
    assert "const-eval" in fired and "add" not in kinds(after)
    assert programs(after)[-1].arguments == programs(parse(text))[-1].arguments
    assert compare(parse(text), after)


def test_a_trace_of_another_form_keeps_its_arguments():
    slots = "<{allocate_slots_callee = @execute, capture_callee"
    text = traced_with_a_scale().replace("<{capture_callee", slots)
    after, _ = simplified(text)
    assert "add" in kinds(after)
    assert [p.arguments for p in programs(after)] == [p.arguments for p in programs(parse(text))]


@pytest.mark.parametrize(
    "change",
    [
        lambda line: line.replace('"ttnn.exp"', '"ttnn.mystery"'),
        lambda line: line.replace(") : (", ") <{accuracy = 3 : i32}> : (", 1),
    ],
    ids=["op", "property"],
)
def test_what_is_unknown_is_neither_merged_nor_hoisted_nor_dropped(change):
    b = ModuleBuilder()
    w = b.argument(Tensor((32, 32), "bf16"), parameter=True)
    first, second, _ = (b.op("exp", w) for _ in range(3))
    lines = to_text(b.document(first, second)).splitlines()
    text = "\n".join(change(line) if '"ttnn.exp"' in line else line for line in lines)
    after, fired = simplified(text)
    assert not fired and kinds(after) == kinds(parse(text))


def test_a_copy_from_before_an_update_stays_a_copy():
    b = ModuleBuilder()
    cache, new = (b.argument(Tensor((1, 2, size, 32), "bf16")) for size in (64, 32))
    old = b.move(b.move(cache, HOST), cache.tensor.placement)
    b.multi_op("fill_cache", cache, new, batch_offset=0)
    before = b.document(b.op("subtract", cache, old))
    assert compare(before, simplified(to_text(before))[0])


def test_composed_relayouts_do_what_their_steps_do():
    draw, composed = random.Random(0), 0
    shapes = [(2, 3, 4, 2), (6, 8), (1, 48), (4, 12, 1), (2, 1, 24), (3, 4, 4), (8, 2, 3)]
    for _ in range(300):
        shape = draw.choice(shapes)
        source = values = np.arange(math.prod(shape)).reshape(shape)
        change = reshaping(shape, shape)
        for _ in range(4):
            if draw.random() < 0.5:
                step = reshaping(values.shape, draw.choice(shapes))
                values = values.reshape(step.target)
            else:
                order = tuple(draw.sample(range(values.ndim), values.ndim))
                step, values = permuting(values.shape, order), values.transpose(order)
            change = change and compose(change, step)
        for sizes, order in spellings(change) if change else ():
            composed += 1
            assert (source.reshape(sizes).transpose(order).reshape(change.target) == values).all()
    assert composed > 300


def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.mlir").write_text(to_text(network(4)), "utf-8")
    exec("\n".join(blocks("docs/simplify.md", "python")), {})
    assert "main fold-scale 1 1" in capsys.readouterr().out
