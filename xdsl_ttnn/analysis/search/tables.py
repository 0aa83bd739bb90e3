"""An op's options as arrays, and what moves between kinds of placement cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.hardware.placement import (
    INTERLEAVED,
    SHARDED_SCHEMES,
    Placement,
    dram,
    first_cores,
    l1_interleaved,
)
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Kinds of placement: DRAM, then L1 by scheme, each row-major and tiled; and one for the rest.
DRAM_KINDS = (0, 1)
_L1_KINDS = {scheme: 2 + 2 * i for i, scheme in enumerate((INTERLEAVED, *SHARDED_SCHEMES))}
KINDS = 11
NO_ROUTE_US = 1e6  # finite, so that differences of messages stay defined


def kind_of(placement: Placement) -> int:
    if placement.memory == "l1":
        return _L1_KINDS[placement.scheme] + placement.tiled
    plain_dram = placement.memory == "dram" and placement.shard is None
    return int(placement.tiled) if plain_dram else KINDS - 1


class Column:
    """The placements that an op's options give to one of its operands or results."""

    def __init__(self, placements: Sequence[Placement], costs: Floats) -> None:
        self.index: dict[Placement, int] = {}
        self.of_option: Indices = np.array(
            [self.index.setdefault(placement, len(self.index)) for placement in placements]
        )
        kinds = [kind_of(placement) for placement in self.index]
        self.kinds: Indices = np.array(kinds)
        self._order = np.argsort(self.of_option, kind="stable")
        self._starts = np.searchsorted(self.of_option[self._order], np.arange(len(self.index)))
        self.likeliest: dict[int, Placement] = {}  # of each kind: the fastest, on the most cores
        ranked = zip(self.least(costs).tolist(), kinds, self.index, strict=True)
        for _, kind, placement in sorted(ranked, key=lambda r: (round(r[0], 3), -r[2].core_count)):
            self.likeliest.setdefault(kind, placement)

    def least(self, by_option: Floats) -> Floats:
        """Returns, for each placement, the least value among the options that have it."""
        return np.minimum.reduceat(by_option[self._order], self._starts)


class Table:
    def __init__(self, choices: Choices) -> None:
        self.options = options = choices.options
        self.time: Floats = np.array([option.time for option in options])
        self.cost: Floats = np.array([option.cost for option in options])
        self.operands = self._columns([option.call.operands for option in options])
        self.results = self._columns([option.call.results for option in options])

    def _columns(self, rows: list[tuple[Tensor, ...]]) -> list[Column]:
        slots = zip(*rows, strict=True)
        return [Column([tensor.placement for tensor in slot], self.cost) for slot in slots]


class Link(NamedTuple):
    """The cost of getting a tensor from a placement of one column to one of another."""

    by_kind: Floats  # [from, to], between different placements
    sources: Indices  # the placements that both columns have, which need no move
    targets: Indices


class Tables:
    """Shared by equal ops and equal tensors, and by every pass over a function."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._tables: dict[int, Table] = {}
        self._homes: dict[Placement, Column] = {}
        self._floors: dict[tuple[Shape, str], Floats] = {}
        self._links: dict[tuple[Column, Column, Shape, str, bool, bool], Link] = {}

    def table(self, choices: Choices) -> Table:
        key = id(choices.options)  # the table keeps them alive
        if key not in self._tables:
            self._tables[key] = Table(choices)
        return self._tables[key]

    def home(self, placement: Placement) -> Column:
        if placement not in self._homes:
            self._homes[placement] = Column([placement], np.zeros(1))
        return self._homes[placement]

    def link(
        self, tensor: Tensor, source: Column, target: Column, likely: bool, spilled: bool = False
    ) -> Link:
        """Prices moves between two columns by lower bounds, or with `likely` by real routes."""
        key = source, target, tensor.shape, tensor.dtype, likely, spilled
        if key not in self._links:
            costs = self._likely(tensor, source, target) if likely else self.floors(tensor)
            pairs = [(i, target.index[p]) for p, i in source.index.items() if p in target.index]
            if spilled:
                costs = np.minimum(*(costs[:, k, None] + costs[k] for k in DRAM_KINDS))
            both = np.array([] if spilled else pairs, dtype=np.intp).reshape(-1, 2)
            self._links[key] = Link(costs, both[:, 0].copy(), both[:, 1].copy())
        return self._links[key]

    def floors(self, tensor: Tensor) -> Floats:
        """Returns lower bounds on the cost of a move, by the kinds of its source and its target."""
        key = tensor.shape, tensor.dtype
        if key not in self._floors:
            self._floors[key] = self._find_floors(tensor)
        return self._floors[key]

    def _find_floors(self, tensor: Tensor) -> Floats:
        chip, costs = self._router.pricer.chip, self._router.pricer.costs
        cores = first_cores(chip.cores, chip.columns)
        examples = [place(tiled) for place in (dram, l1_interleaved) for tiled in (False, True)]
        examples += [
            Placement("l1", tiled, SHARDED_SCHEMES[0], (TILE, TILE), cores)
            for tiled in (False, True)
        ]
        single = np.array(
            [
                [
                    costs.move_floor_us(tensor.at(source), tensor.at(target), chip)
                    if source != target or source.sharded
                    else 0.0
                    for target in examples
                ]
                for source in examples
            ]
        )
        for stop in range(len(examples)):
            np.minimum(single, single[:, stop, None] + single[stop], out=single)
        # A floor does not depend on the scheme.
        example_of = [kind if kind < 4 else 4 + kind % 2 for kind in range(KINDS - 1)]
        floors = np.zeros((KINDS, KINDS))
        floors[:-1, :-1] = single[np.ix_(example_of, example_of)]
        return floors

    def _likely(self, tensor: Tensor, source: Column, target: Column) -> Floats:
        costs = self.floors(tensor).copy()
        for row, start in source.likeliest.items():
            for column, end in target.likeliest.items():
                if start != end:
                    costs[row, column] = min(self._router.cost(tensor.at(start), end), NO_ROUTE_US)
        return costs
