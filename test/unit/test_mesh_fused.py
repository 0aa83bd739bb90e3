"""Fused weights, replicated heads, shared axes and vocabulary-parallel heads."""

import random
import re

import numpy as np
import pytest
from mesh_support import (
    LINE,
    checked,
    collective_names,
    kinds,
    moved_bytes,
    partitioned,
    random_mesh,
    random_sharding,
)
from shrunken_models import Model, decode, gated_layers, prefill, vocabulary_head

import xdsl_ttnn
from xdsl_ttnn import Mesh, TTNNError
from xdsl_ttnn.mesh.model.record import recorded
from xdsl_ttnn.mesh.model.sharding import Parts
from xdsl_ttnn.sim.distribution import split

EIGHT = Mesh.of({"x": 8})


def argument_parts(document):
    return recorded(document.modules[0].body.block.last_op).arguments


def megatron(mesh, rank):
    whole = {"x": mesh.whole(rank), "return": mesh.whole(rank)}
    return whole | {"qkv": mesh.split(None, "x"), "out": mesh.split("x", None)}


@pytest.fixture(scope="module")
def replicated():
    return partitioned(prefill(8, 2, False), megatron(LINE, 3), lower=True)


def test_gate_and_up_are_split_within_each():
    shardings = {"*.gate_up": LINE.split(None, "x"), "*.down": LINE.split("x", None)}
    shardings |= dict.fromkeys(("x", "return"), LINE.whole(2))
    result = checked(gated_layers(), shardings)
    assert collective_names(result) == ["all_reduce"]
    assert "ttmesh.parts = [array<i64>, array<i64: 128, 128>]" in xdsl_ttnn.to_text(result)


def test_an_input_keeps_one_range_on_each_device():
    b = Model()
    document = b.document(b.op("subtract", *b.parts(b.given("x", 32, 256), (128, 128))))
    (part,) = argument_parts(checked(document, {"x": LINE.split(None, "x")}))
    assert part.sharding == LINE.split(None, "x")


@pytest.mark.parametrize("by_slices", [False, True])
@pytest.mark.parametrize(("shared", "copies"), [(4, 1), (2, 2)])
def test_each_chip_gets_its_own_heads(shared, copies, by_slices):
    document = prefill(8, shared, by_slices)
    result = partitioned(document, megatron(LINE, 3), lower=True)
    assert xdsl_ttnn.compare(document, result)
    assert collective_names(result) == ["all_reduce"]
    parts = Parts((8 // shared, 1, 1), (1, copies, copies))
    assert argument_parts(result)[1].sharding.dims == ((), (parts, "x"))


def test_a_cache_with_fewer_heads_than_chips_is_replicated():
    shardings = megatron(EIGHT, 4) | {"?_cache": EIGHT.split(None, "x", None, None)}
    result = checked(decode(8, 4), shardings)
    assert collective_names(result) == ["all_reduce"]
    assert (32, 1, 32, 64) in [t.shape for t in xdsl_ttnn.programs(result)[0].arguments]


def test_the_script_and_the_simulator_deal_parts_alike(replicated):
    part = argument_parts(replicated)[1]
    whole = np.arange(64 * 384, dtype=np.float32).reshape(64, 384)
    q, k, v = np.split(whole, [256, 320], axis=1)
    third = np.concatenate([q[:, 128:192], k[:, 32:], v[:, 32:]], axis=1)
    np.testing.assert_array_equal(split(whole, part, "f32", 4)[2], third)
    assert "((128,64),(288,32),(352,32))" in "".join(xdsl_ttnn.to_python(replicated).split())


def test_damaged_parts_are_an_error(replicated):
    text = xdsl_ttnn.to_text(replicated)
    with pytest.raises(TTNNError, match="is damaged"):
        xdsl_ttnn.run(xdsl_ttnn.parse(text.replace("256, 64, 64>", "256, 96, 32, 0>")))


def test_an_axis_is_shared_between_two_dimensions():
    b = Model()
    document = b.document(b.op("neg", b.given("x", 2, 4, 32, 32)))
    shardings = {"x": EIGHT.split("x:(1)2", "x:(2)4", None, None), "return": EIGHT.whole(4)}
    lowered = partitioned(document, shardings, lower=True, objective="time")
    assert xdsl_ttnn.programs(lowered)[0].arguments[0].shape == (1, 1, 32, 32)
    assert set(collective_names(lowered)) == {"all_gather"}
    assert xdsl_ttnn.compare(document, lowered)
    xdsl_ttnn.annotate(document, shardings)
    assert '[{"x":(1)2}, {"x":(2)4}, {}, {}]' in xdsl_ttnn.to_text(document)


@pytest.mark.parametrize(
    ("axis", "message"),
    [("x:(1)3", "do not divide"), ("x:(8)2", "do not divide"), ("z:(1)2", "no axis")],
)
def test_a_bad_sub_axis_is_an_error(axis, message):
    with pytest.raises(TTNNError, match=re.escape(message)):
        xdsl_ttnn.annotate(gated_layers(), {"x": EIGHT.split(axis, None)})


@pytest.mark.parametrize("words", [4 * 4200, 1001])
def test_an_argmax_exchanges_candidates_and_not_logits(words):
    shardings = {"x": LINE.whole(2), "head": LINE.split(None, "x"), "return": LINE.whole(2)}
    document = vocabulary_head(words)
    result = partitioned(document, shardings, lower=True)
    assert moved_bytes(result) == 4 * 3 * 32 * (2 + 4)
    # Small integers are exact, and tie often: the first of equal values must win.
    rng = np.random.default_rng(0)
    x, head = (rng.integers(-1, 2, shape) for shape in ((32, 32), (32, words)))
    (found,) = xdsl_ttnn.run(result, [x, head]).results
    np.testing.assert_array_equal(found[:, 0], (x @ head).argmax(axis=1))


def test_a_pad_of_rank_five_is_one_that_the_library_takes():
    b, mesh = Model(), Mesh.of({"x": 2})
    document = b.document(b.op("relu", b.given("x", 3, 2, 2, 32, 32)))
    shardings = {"x": mesh.whole(5), "return": mesh.split("x", None, None, None, None)}
    lowered = partitioned(document, shardings, lower=True, objective="time")
    assert "pad" in kinds(lowered) and not xdsl_ttnn.check(lowered)
    assert xdsl_ttnn.compare(document, lowered)


@pytest.mark.parametrize("objective", ["time", "bytes"])
def test_moving_an_axis_of_many_chips_takes_few_ops(objective):
    b, mesh = Model(), Mesh.of({"x": 8, "y": 16})
    document = b.document(b.op("relu", b.given("x", 1024, 1024)))
    shardings = {"x": mesh.split(("x", "y"), None), "return": mesh.split(None, ("x", "y"))}
    assert len(kinds(partitioned(document, shardings, True, objective))) < 16


@pytest.mark.parametrize("seed", range(8))
def test_any_annotation_of_fused_attention_keeps_the_values(seed):
    rng = random.Random(seed)
    heads, shared = rng.choice([(4, 4), (4, 2), (6, 2), (8, 2), (4, 1), (6, 3)])
    document, rank = (
        (decode(heads, shared), 4) if seed % 4 == 0 else (prefill(heads, shared, seed % 2), 3)
    )
    mesh = random_mesh(rng, ranks=(1, 2), shuffled=0) if seed % 3 else LINE
    shardings = {name: random_sharding(rng, mesh, n) for name, n in (("x", rank), ("out", 2))}
    shardings["qkv"] = mesh.split(None, rng.sample(mesh.axes, rng.randint(1, len(mesh.axes))))
    lowered = partitioned(document, shardings, True, rng.choice(("time", "bytes")))
    comparison = xdsl_ttnn.compare(document, lowered)
    assert comparison, comparison
