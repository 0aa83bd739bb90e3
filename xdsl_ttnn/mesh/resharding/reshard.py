"""The transfers that turn one sharding into another at the least price."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Protocol

from xdsl_ttnn.hardware.tensor import Shape, Tensor, ceil_div
from xdsl_ttnn.mesh.model.sharding import Axes, Sharding
from xdsl_ttnn.mesh.resharding.exchange import common_extent

EXCHANGE = "exchange"


class Transfer(NamedTuple):
    kind: str  # a mesh-level op, or `EXCHANGE`
    before: Sharding
    after: Sharding
    axes: Axes = ()
    split: int | None = None  # the dimension that gains the axes
    join: int | None = None  # the one that loses them


class TransferPrices(Protocol):
    """What the search for transfers minimizes. `tensor` has the global shape."""

    def transfer(self, tensor: Tensor, step: Transfer) -> float: ...

    def least(self, tensor: Tensor, step: Transfer) -> float:
        """No more than `transfer`, and quick to find."""
        ...


class TransferSearch:
    def __init__(self, prices: TransferPrices) -> None:
        self._prices = prices
        self._found: dict[tuple[Tensor, Sharding, Sharding], tuple[Transfer, ...]] = {}

    def transfers(self, tensor: Tensor, source: Sharding, target: Sharding) -> tuple[Transfer, ...]:
        """Between shardings without gaps."""
        key = tensor, source, target
        if key not in self._found:
            self._found[key] = self._cheapest(*key)
        return self._found[key]

    def _cheapest(self, tensor: Tensor, source: Sharding, target: Sharding) -> tuple[Transfer, ...]:
        """Dijkstra's search. Making everything whole always leads on, so it ends at the target.

        A step is queued at its least price, and priced in full only if it comes up.
        """
        order, prices = count(), self._prices
        queue: list[tuple[float, int, float | None, tuple[Transfer, ...]]] = [(0.0, -1, None, ())]
        seen = set()
        while True:
            total, place, before, path = heapq.heappop(queue)
            state = path[-1].after if path else source
            if state in seen:
                continue
            if before is not None:
                total = before + prices.transfer(tensor, path[-1])
                heapq.heappush(queue, (total, place, None, path))
                continue
            if state == target:
                return path
            seen.add(state)
            for step in _steps(tensor.shape, state, target):
                least = total + prices.least(tensor, step)
                heapq.heappush(queue, (least, next(order), total, (*path, step)))


def passed_on(kind: str, operand: int, members: int) -> int:
    """What crosses the links of one group, with ring algorithms, in the operand's unit."""
    shares = {"slice": 0, "all_gather": members, "all_reduce": 2}
    return operand * (members - 1) * shares.get(kind, 1)


def _steps(shape: Shape, state: Sharding, target: Sharding) -> Iterator[Transfer]:
    yield from (step for step in _collectives(state, target) if _pieces_nest(shape, step))
    reduces_first = state.partial and state.mesh == target.mesh
    if not reduces_first and common_extent(shape, state, target) is not None:
        yield Transfer(EXCHANGE, state, target)


def _collectives(state: Sharding, target: Sharding) -> Iterator[Transfer]:
    """Those that can lead to the target. None touches a dimension that is already right."""
    goal = target.dims if state.mesh == target.mesh else ((),) * len(state.dims)
    used = {axis for axes in (*state.dims, state.partial) for axis in axes}
    for dim, axes in enumerate(state.dims):
        missing = goal[dim][len(axes) :] if goal[dim][: len(axes)] == axes else ()
        for gained in (missing[:end] for end in range(len(missing), 0, -1)):
            if used.isdisjoint(gained):
                yield _transfer("slice", state, gained, split=dim)
            elif set(gained) <= set(state.partial):
                yield _transfer("reduce_scatter", state, gained, split=dim)
            for other, held in enumerate(state.dims):
                if held[-len(gained) :] == gained:
                    yield _transfer("all_to_all", state, gained, split=dim, join=other)
        for start in range(len(axes)) if axes != goal[dim] else ():
            yield _transfer("all_gather", state, axes[start:], join=dim)
        if state.partial:  # reducing into pieces first halves the bytes, wherever they go next
            yield _transfer("reduce_scatter", state, state.partial, split=dim)
    if state.partial:
        yield _transfer("all_reduce", state, state.partial)


def _transfer(
    kind: str, state: Sharding, axes: Axes, split: int | None = None, join: int | None = None
) -> Transfer:
    dims = list(state.dims)
    if join is not None:
        dims[join] = dims[join][: -len(axes)]
    if split is not None:
        dims[split] += axes
    partial = tuple(axis for axis in state.partial if axis not in axes)
    after = Sharding(state.mesh, tuple(dims), partial, state.reduction if partial else "")
    return Transfer(kind, state, after, axes, split, join)


def _pieces_nest(shape: Shape, step: Transfer) -> bool:
    """Whether the finer pieces tile the coarser ones. A whole dimension is padded or trimmed."""
    mesh = step.before.mesh
    members = mesh.size(step.axes)
    for dim, coarse in ((step.split, step.before), (step.join, step.after)):
        if dim is not None:
            pieces = mesh.size(coarse.dims[dim])
            if shape[dim] == 1 or (pieces > 1 and ceil_div(shape[dim], pieces) % members):
                return False
    return True
