"""Planning does a bounded amount of work, however large a tensor is. These count it."""

import itertools
import random
import re

import pytest

import xdsl_ttnn
from xdsl_ttnn import Builder, Settings
from xdsl_ttnn.analysis.search.machine import Machine
from xdsl_ttnn.opmodel.convolution import sliced
from xdsl_ttnn.opmodel.convolution.window import Window
from xdsl_ttnn.opmodel.movement import page_map


@pytest.fixture
def counted(monkeypatch):
    def count(owner, name):
        calls, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
        return calls

    return count


@pytest.mark.parametrize("rows", [100_003, 1_000_003])
def test_an_odd_reshape_looks_at_few_tiles(rows, counted):
    tiles = counted(page_map, "_slots")
    builder = Builder()
    document = builder.finish(builder.reshape(builder.input((rows, 1009)), (1009, rows)))
    (plan,) = xdsl_ttnn.optimize(document)
    assert len(tiles) <= 4096
    assert not plan.warnings
    assert plan.after.l1_peak < 16_000


def test_the_bound_on_a_page_map_holds_wherever_a_tile_starts():
    draw = random.Random(0)
    sizes = [1, 2, 3, 15, 17, 31, 32, 33, 47, 64, 65, 197, 1009, 1013, 40_001]
    for _ in range(400):
        height, width, new_height, new_width = draw.choices(sizes, k=4)
        tile = draw.randrange(height * width), min(new_height, 32), min(new_width, 32)
        slots = page_map._slots(*tile, height, width, new_width)
        assert slots <= page_map.most_slots(height, width, new_height, new_width)


def test_a_huge_convolution_is_worked_out_for_few_of_its_slices(counted):
    cut, traced = counted(sliced, "_strip"), counted(sliced, "_convolve_strip")
    builder = Builder()
    x = builder.flatten_image(builder.input((1, 8192, 8192, 32)))
    (plan,) = xdsl_ttnn.optimize(builder.finish(builder.conv2d(x, 32, 3, padding=1)))
    assert plan.after.programs > 1000
    assert len(cut) < 2000
    assert len(traced) < 200


@pytest.mark.parametrize("spread", [1, 2])
def test_runs_of_strips_are_the_strips_one_by_one(spread):
    window = Window(1, (301, 999), (5, 5), (1, 1), (4, 4, 2, 2), spread=(spread, spread))
    for axis, count in itertools.product((0, 1), (2, 3, 7, 30)):
        runs = sliced.strips(window, axis, count)
        each = [sliced._nth_strip(window, axis, count, index) for index in range(count)]
        assert [strip for strip, times in runs for _ in range(times)] == each


def test_the_highest_effort_has_a_budget_on_a_small_graph(counted):
    advances = counted(Machine, "advance")
    builder = Builder()
    x, weight = builder.input((197, 127), "f32"), builder.parameter((127, 32), "f32")
    least = builder.reduce("min", builder.reshape(x, (1, 1, 25019)), -2)
    product = builder.matmul(x, weight)
    ends = builder.elementwise("neg", x), builder.elementwise("maximum", product, product)
    document = builder.finish(builder.reshape(least, (1, 25019)), least, *ends)
    xdsl_ttnn.optimize(document, Settings(effort=4))
    assert len(advances) < 80_000


def test_the_script_flattens_a_pool_that_the_library_may_slice():
    builder = Builder()
    x = builder.flatten_image(builder.input((4, 512, 512, 64), tiled=False))
    xdsl_ttnn.optimize(document := builder.finish(builder.max_pool2d(x, 2, stride=2)))
    script = "".join(xdsl_ttnn.to_python(document).split())
    assert re.search(r"flattened\(ttnn.max_pool2d\(.*?\),\(1,1,262144,64\)", script)
    assert "ttnn.reshape(pooled,shape)" in script


def test_the_script_finds_the_cores_that_the_first_syntax_does_not_name():
    builder = Builder(syntax=1)
    x = builder.conv2d(builder.flatten_image(builder.input((1, 32, 32, 32))), 32, 3, padding=1)
    (plan,) = xdsl_ttnn.optimize(document := builder.finish(builder.conv2d(x, 32, 3, padding=1)))
    last = [step.call for step in plan.program.steps if step.call.kind == "conv2d"][-1]
    shards = last.operands[0].placement
    assert shards.scheme == "height_sharded"
    script = "".join(xdsl_ttnn.to_python(document).split())
    stated = rf"corerangeset\({shards.core_count},[^=]*=True,?\),\({shards.shard[0]},32\)"
    assert re.search(stated, script)
