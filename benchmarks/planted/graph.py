"""The builder that plants draw their graphs with, and the table of plants."""

import pkgutil
import random
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.builder import ModuleBuilder

SIZES = (1, 2, 3, 5, 7, 8, 17, 32, 33, 48, 64)


class Plant(NamedTuple):
    rewrite: str
    draw: Callable
    always: bool  # False: it fires only on some shapes, or where it is estimated to be cheaper
    since: int  # the first syntax generation that has its ops

    @property
    def name(self):
        return f"{self.rewrite}:{self.draw.__name__}"


_PLANTS = []


def plant(rewrite, always=True, since=1):
    """Registers `draw(g)`, which returns a result or several.

    It builds the pattern, or with `g.miss` something close to it on which the rewrite must not
    fire. `g.fault("a", "b")` draws which way a miss goes wrong.
    """

    def register(draw):
        _PLANTS.append(Plant(rewrite, draw, always, since))
        return draw

    return register


@cache
def plants():
    package = import_module(f"{__package__}.plants")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return sorted(_PLANTS, key=lambda each: each.name)


class Graph(ModuleBuilder):
    """Seed 0 has no second users, so that the pattern stands clear."""

    def __init__(self, seed, miss, since=1):
        self.random, self.miss = random.Random(seed), miss
        super().__init__(generation=self.pick(*range(since, 5), 4, 4) if seed else 4)
        self.dtype = self.random.choice(("bf16", "f32"))
        self._tapping = seed > 0 and self.random.random() < 0.4
        self.taps = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def fault(self, *ways):
        """One of these in a near miss, and None otherwise."""
        way = self.pick(*ways)
        return way if self.miss else None

    def size(self, least=1):
        return self.pick(*(size for size in SIZES if size >= least))

    def shape(self, rank=None, least=1):
        """Odd sizes, of which all but the last two are small."""
        rank = rank or self.pick(2, 3, 4)
        batch = [self.random.randint(least, least + 2) for _ in range(rank - 2)]
        return (*batch, self.size(least), self.size(least))[-rank:]

    def broadcast_of(self, shape):
        """A shape that broadcasts to this one."""
        return tuple(self.pick(size, 1) for size in shape)

    def order(self, rank):
        """A permutation other than the identity."""
        order = list(range(rank))
        while order == sorted(order):
            self.random.shuffle(order)
        return order

    def input(self, shape, dtype=None):
        return self.argument(Tensor(tuple(shape), dtype or self.dtype))

    def parameter(self, shape, dtype=None):
        return self.argument(Tensor(tuple(shape), dtype or self.dtype), parameter=True)

    def number(self, value, shape=(1,), dtype=None):
        """A tensor that is full of one number, in one of its spellings."""
        dtype = dtype or self.dtype
        if self.pick(True, False):
            return self.full(shape, float(value), dtype)
        return self.const_eval(lambda b: [b.full(shape, float(value), dtype)])[0]

    def tap(self, value):
        """Marks a value inside the pattern, which some graphs then give a second user."""
        if self._tapping and self.pick(True, False):
            self.taps.append(self.op("abs", value))
        return value


def draw(each, seed, miss=False):
    """The document, and whether values inside the pattern have second users."""
    graph = Graph(seed, miss, each.since)
    found = each.draw(graph)
    results = found if isinstance(found, list) else [found]
    return graph.document(*results, *graph.taps), bool(graph.taps)
