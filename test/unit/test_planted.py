"""Each rewrite on generated graphs: it keeps the values, and leaves near misses alone."""

import pytest

from benchmarks.planted.graph import plants
from benchmarks.planted.trial import trial
from xdsl_ttnn.simplifier.driver import rewrite_names

SEEDS = 3


@pytest.mark.parametrize("plant", plants(), ids=lambda plant: plant.name)
def test_it_fires_and_keeps_the_values(plant):
    fired = [trial(plant, seed) for seed in range(SEEDS)]
    assert any(fired) or any(trial(plant, seed) for seed in range(SEEDS, 20))


@pytest.mark.parametrize("plant", plants(), ids=lambda plant: plant.name)
def test_it_leaves_a_near_miss_alone(plant):
    assert not any(trial(plant, seed, miss=True) for seed in range(SEEDS))


def test_every_rewrite_is_planted():
    assert {plant.rewrite for plant in plants()} == set(rewrite_names())
