"""The moves that take a tensor from one placement to another."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from xdsl_ttnn.analysis.options.pricing import Option, Pricer
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import Placement, dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, Tensor
from xdsl_ttnn.opmodel.evidence import Gate, admit_all

Path = tuple[Placement, ...]


class Route(NamedTuple):
    cost: float
    moves: tuple[Option, ...]


class Router:
    def __init__(
        self, pricer: Pricer, to_layout_moves: bool, reshards: bool = True, admits: Gate = admit_all
    ) -> None:
        self.pricer, self._to_layout_moves, self._reshards = pricer, to_layout_moves, reshards
        self._admits = admits
        self._moves: dict[tuple[Tensor, Placement], Option | None] = {}
        self._best: dict[tuple[Tensor, Placement], Route | None] = {}
        self._all: dict[tuple[Tensor, Placement], list[Route]] = {}

    def best(self, source: Tensor, target: Placement) -> Route | None:
        key = source, target
        if key not in self._best:
            direct = self._route(source, (source.placement, target))
            # Every other way has at least one more program to launch.
            if direct and sum(len(move.answer.kernels) for move in direct.moves) <= 1:
                self._best[key] = direct
            else:
                self._best[key] = next(iter(self.all(source, target)), None)
        return self._best[key]

    def all(self, source: Tensor, target: Placement) -> list[Route]:
        """Lists the routes to a placement, cheapest first, as the cheapest may not fit."""
        key = source, target
        if key not in self._all:
            paths = dict.fromkeys(_without_repeats(p) for p in _paths(source.placement, target))
            routes = (self._route(source, path) for path in paths)
            self._all[key] = sorted(filter(None, routes), key=lambda route: route.cost)
        return self._all[key]

    def cost(self, source: Tensor, target: Placement) -> float:
        route = self.best(source, target)
        return route.cost if route else math.inf

    def _route(self, tensor: Tensor, path: Path) -> Route | None:
        moves = []
        for source, target in pairwise(_without_repeats(path)):
            move = self._move(tensor.at(source), target)
            if move is None:
                return None
            moves.append(move)
        return Route(math.fsum([move.cost for move in moves]), tuple(moves))

    def _move(self, source: Tensor, target: Placement) -> Option | None:
        key = source, target
        if key not in self._moves:
            self._moves[key] = None
            if self._expressible(source, target):
                kind = "to_memory_config" if source.tiled == target.tiled else "to_layout"
                call = Call(kind, EMPTY, (source,), (source.at(target),))
                found = self.pricer.vet(call) if self._admits(call) else None
                if isinstance(found, Option) and found.call.results[0].placement == target:
                    self._moves[key] = found
        return self._moves[key]

    def _expressible(self, source: Tensor, target: Placement) -> bool:
        start = source.placement
        if "system_memory" in (start.memory, target.memory):
            return False
        if start.tiled != target.tiled:
            in_place = start._replace(tiled=target.tiled) == target
            return source.dtype in ELEMENT_BYTES and (in_place or self._to_layout_moves)
        return self._reshards or not (start.sharded and target.sharded)


def _paths(source: Placement, target: Placement) -> Iterator[Path]:
    yield source, target
    if source.tiled == target.tiled:
        yield source, l1_interleaved(source.tiled), target
        yield source, dram(source.tiled), target
        return
    for hub in (l1_interleaved, dram):
        before, after = hub(source.tiled), hub(target.tiled)
        yield source, before, target
        yield source, after, target
        yield source, before, after, target
    if source.sharded:
        yield source, source._replace(tiled=target.tiled), target
    if target.sharded:
        yield source, target._replace(tiled=source.tiled), target


def _without_repeats(path: Path) -> Path:
    return tuple(dict.fromkeys(path))
