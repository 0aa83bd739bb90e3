"""Splits that a reshape folds into the middle of a dimension, such as the rows of many images."""

import math
import random
from itertools import pairwise

import pytest
from mesh_support import (
    GRID,
    checked,
    collective_names,
    moved_bytes,
    partitioned,
    random_mesh,
    random_sharding,
)

from xdsl_ttnn import Builder
from xdsl_ttnn.mesh.resharding.unfolding import Leg, legs

BY_ROW = GRID.split("x", "y", None, None)


def residual_block(batch):
    b = Builder()
    x = b.flatten_image(b.input((batch, 16, 6, 8), "f32"))
    y = b.conv2d(x, 8, 3, padding=1, activation="relu", name="first")
    y = b.elementwise("add", b.conv2d(y, 8, 3, padding=1, name="second"), x)
    return b.finish(b.reshape(y, (batch, 16, 6, 8)))


@pytest.mark.parametrize(
    ("batch", "split", "borders"),
    [(2, BY_ROW, 3), (8, BY_ROW, 3), (3, GRID.split(None, ("x", "y"), None, None), 7)],
)
def test_convolutions_of_any_batch_exchange_only_their_halos(batch, split, borders):
    weights = dict.fromkeys(("first.weight", "second.weight"), GRID.whole(4))
    result = checked(residual_block(batch), {"%arg0": split, "return": split} | weights)
    assert moved_bytes(result) == 2 * batch * borders * 2 * (6 * 8 * 4)


def test_a_max_pool_exchanges_only_its_halo():
    b = Builder()
    x = b.flatten_image(b.elementwise("neg", b.elementwise("exp", b.input((4, 16, 6, 8)))))
    document = b.finish(b.reshape(b.max_pool2d(x, 3, stride=2, padding=1), (4, 8, 3, 8)))
    result = checked(document, {"%arg0": BY_ROW, "return": BY_ROW})
    assert moved_bytes(result) == 4 * 3 * (6 * 8 * 2)


def test_sequences_stay_split_while_they_are_flattened():
    b, split = Builder(), GRID.split("x", "y", None)
    rows = b.reshape(b.input((4, 8, 16), "f32"), (32, 16))
    y = b.softmax(b.matmul(rows, b.input((16, 6), "f32")))
    shardings = {"%arg0": split, "%arg1": GRID.whole(2), "return": split}
    assert collective_names(checked(b.finish(b.reshape(y, (4, 8, 6))), shardings)) == []


def test_a_result_without_an_annotation_is_one_range_on_each_device():
    b = Builder()
    document = b.finish(b.reshape(b.input((4, 8, 16), "f32"), (32, 16)))
    assert moved_bytes(checked(document, {"%arg0": GRID.split("x", "y", None)})) > 0


def test_a_gap_becomes_a_dimension():
    source, target = GRID.split(("x", 4, "y")), GRID.split(("y", "x"))
    assert legs((64,), source, target) == [
        Leg((8, 8), GRID.split("x", "y"), GRID.split(("y", "x"), None))
    ]


def test_an_axis_across_a_gap_takes_two_legs():
    first, second = legs((16,), GRID.split((2, "y")), GRID.split("y"))
    assert first == Leg((2, 8), GRID.split(None, "y"), GRID.whole(2))
    assert second == Leg((16,), GRID.whole(1), GRID.split("y"))


def regrouped(rng, sizes):
    cuts = sorted({0, len(sizes), *rng.sample(range(len(sizes)), rng.randint(0, 2))})
    return tuple(math.prod(sizes[a:b]) for a, b in pairwise(cuts))


@pytest.mark.parametrize("seed", range(25))
def test_any_annotation_of_a_chain_of_reshapes_keeps_the_values(seed):
    rng, b = random.Random(seed), Builder()
    sizes, mesh = [rng.choice((2, 3, 4, 6)) for _ in range(4)], random_mesh(rng, ranks=(1, 2, 2))
    x = b.reshape(b.input(sizes, "f32"), regrouped(rng, sizes))
    x = b.elementwise("add", x, b.input(x.shape, "f32"))
    ranks = {"%arg0": 4, "%arg1": len(x.shape)}
    if rng.random() < 0.3:
        rng.shuffle(sizes)
    x = b.softmax(b.reshape(x, regrouped(rng, sizes))) if seed % 2 else b.reshape(x, sizes)
    ranks["return"] = len(x.shape)
    names = [name for name in ranks if name == "%arg0" or rng.random() < 0.8]
    shardings = {name: random_sharding(rng, mesh, ranks[name]) for name in names}
    checked(b.finish(x), shardings, "time" if seed % 3 else "bytes")


def test_a_diagonal_send_starts_from_a_device_that_already_got_the_piece():
    b = Builder()
    document = b.finish(b.elementwise("neg", b.input((8, 8), "f32")))
    shardings = {"%arg0": GRID.split(("x", "y"), None), "return": GRID.split("y", None)}
    levels = [moved_bytes(partitioned(document, shardings, lower)) for lower in (False, True)]
    assert levels == [14 * 32, 14 * 32]
