"""An op's options as arrays, and the least that a move between two kinds of placement costs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xdsl_ttnn.analysis.layouts import Choices
from xdsl_ttnn.analysis.pricing import Pricer
from xdsl_ttnn.hardware.placement import HEIGHT, Placement, dram, first_cores, l1_interleaved
from xdsl_ttnn.hardware.tensor import Shape, Tensor

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Kinds of placement: DRAM, interleaved L1 and sharded, each row-major and tiled; then the rest.
DRAM_KINDS = (0, 1)
SHARDED_KINDS = (4, 5)
KINDS = 7


def kind_of(placement: Placement) -> int:
    if placement.memory == "l1":
        return (2 if placement.shard is None else 4) + placement.tiled
    plain_dram = placement.memory == "dram" and placement.shard is None
    return int(placement.tiled) if plain_dram else KINDS - 1


class Column:
    """The placements that an op's options give to one of its operands or results."""

    def __init__(self, placements: Sequence[Placement]) -> None:
        self.index: dict[Placement, int] = {}
        self.of_option: Indices = np.array(
            [self.index.setdefault(placement, len(self.index)) for placement in placements]
        )
        self.kinds: Indices = np.array([kind_of(placement) for placement in self.index])
        self._order = np.argsort(self.of_option, kind="stable")
        self._starts = np.searchsorted(self.of_option[self._order], np.arange(len(self.index)))

    def least(self, by_option: Floats) -> Floats:
        """For each placement, the least value among the options that have it."""
        return np.minimum.reduceat(by_option[self._order], self._starts)


class Table:
    def __init__(self, choices: Choices) -> None:
        self.options = options = choices.options
        self.time: Floats = np.array([option.time for option in options])
        self.cost: Floats = np.array([option.cost for option in options])
        self.operands, self.results = (
            [Column([tensor.placement for tensor in slot]) for slot in zip(*sides, strict=True)]
            for sides in ([o.call.operands for o in options], [o.call.results for o in options])
        )


class Tables:
    """Shared by equal ops and equal tensors, and by every pass over a function."""

    def __init__(self, pricer: Pricer) -> None:
        self._pricer = pricer
        self._tables: dict[int, Table] = {}
        self._floors: dict[tuple[Shape, str, bool], Floats] = {}
        self._common: dict[tuple[Column, Column], tuple[Indices, Indices]] = {}

    def table(self, choices: Choices) -> Table:
        key = id(choices.options)  # the table keeps them alive
        if key not in self._tables:
            self._tables[key] = Table(choices)
        return self._tables[key]

    def common(self, first: Column, second: Column) -> tuple[Indices, Indices]:
        """The placements that two columns share, as indices into each."""
        if (first, second) not in self._common:
            pairs = [(i, second.index[p]) for p, i in first.index.items() if p in second.index]
            both = np.array(pairs, dtype=np.intp).reshape(-1, 2)
            self._common[first, second] = both[:, 0].copy(), both[:, 1].copy()
        return self._common[first, second]

    def floors(self, tensor: Tensor, through_dram: bool = False) -> Floats:
        """[from, to]: no route between two different placements of those kinds is faster."""
        key = tensor.shape, tensor.dtype, through_dram
        if key not in self._floors:
            self._floors[key] = self._spilling(tensor) if through_dram else self._direct(tensor)
        return self._floors[key]

    def _direct(self, tensor: Tensor) -> Floats:
        chip, costs = self._pricer.chip, self._pricer.costs
        cores = first_cores(chip.cores, chip.columns)
        examples = [
            *(dram(tiled) for tiled in (False, True)),
            *(l1_interleaved(tiled) for tiled in (False, True)),
            *(Placement("l1", tiled, HEIGHT, (32, 32), cores) for tiled in (False, True)),
        ]
        floors = np.zeros((KINDS, KINDS))
        known = floors[:-1, :-1]
        for row, source in enumerate(examples):
            for column, target in enumerate(examples):
                if row != column or row in SHARDED_KINDS:
                    known[row, column] = costs.move_floor_us(
                        tensor.at(source), tensor.at(target), chip
                    )
        for stop in range(len(examples)):
            np.minimum(known, known[:, stop, None] + known[stop], out=known)
        return floors

    def _spilling(self, tensor: Tensor) -> Floats:
        direct = self.floors(tensor)
        spilling: Floats = np.minimum(*(direct[:, k, None] + direct[k] for k in DRAM_KINDS))
        return spilling
