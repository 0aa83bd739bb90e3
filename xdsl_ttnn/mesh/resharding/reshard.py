"""The transfers that turn one sharding into another with the fewest bytes."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import count
from typing import NamedTuple

from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div
from xdsl_ttnn.mesh.model.sharding import Axes, Sharding
from xdsl_ttnn.mesh.resharding.exchange import Exchange, common_extent
from xdsl_ttnn.mesh.resharding.unfolding import legs

EXCHANGE = "exchange"

# Bytes decide. Among equals, fewer collectives win, and then fewer local slices.
_COLLECTIVE, _SLICE = 2.0**-6, 2.0**-12
SEND_LAUNCHES = 8  # more than named collectives take, so that those win a tie


class Transfer(NamedTuple):
    kind: str  # a mesh-level op, or `EXCHANGE`
    before: Sharding
    after: Sharding
    axes: Axes = ()
    split: int | None = None  # the dimension that gains the axes
    join: int | None = None  # the one that loses them


class Effort(NamedTuple):
    elements: int = 0  # that cross a link, over all devices
    collectives: int = 0
    slices: int = 0

    def plus(self, other: Effort) -> Effort:
        return Effort(self[0] + other[0], self[1] + other[1], self[2] + other[2])


def transfers(shape: Shape, source: Sharding, target: Sharding) -> tuple[Transfer, ...]:
    """Between shardings without gaps."""
    return _cheapest(shape, source, target)[1]


def price(tensor: Tensor, source: Sharding, target: Sharding) -> float:
    """Bytes that cross a link, plus a fraction that breaks ties."""
    return price_of(_least_effort(tensor.shape, source, target), tensor)


def price_of(effort: Effort, tensor: Tensor) -> float:
    size = tensor.tile_bytes / (TILE * TILE)
    return effort.elements * size + effort.collectives * _COLLECTIVE + effort.slices * _SLICE


def passed_on(kind: str, operand: int, members: int) -> int:
    """What crosses the links of one group, with ring algorithms, in the operand's unit."""
    shares = {"slice": 0, "all_gather": members, "all_reduce": 2}
    return operand * (members - 1) * shares.get(kind, 1)


@lru_cache(maxsize=1 << 17)
def _least_effort(shape: Shape, source: Sharding, target: Sharding) -> Effort:
    efforts = (_cheapest(*leg)[0] for leg in legs(shape, source, target))
    return reduce(Effort.plus, efforts, Effort())


@lru_cache(maxsize=1 << 17)
def _cheapest(
    shape: Shape, source: Sharding, target: Sharding
) -> tuple[Effort, tuple[Transfer, ...]]:
    """Dijkstra's search. Making everything whole always leads on, so it ends at the target."""
    order = count()
    queue: list[tuple[Effort, int, Sharding, tuple[Transfer, ...]]] = [(Effort(), -1, source, ())]
    seen = set()
    while True:
        effort, _, state, path = heapq.heappop(queue)
        if state == target:
            return effort, path
        if state not in seen:
            seen.add(state)
            for step, more in _steps(shape, state, target):
                heapq.heappush(queue, (effort.plus(more), next(order), step.after, (*path, step)))


def _steps(shape: Shape, state: Sharding, target: Sharding) -> Iterator[tuple[Transfer, Effort]]:
    mesh = state.mesh
    for step in _collectives(state, target):
        if _pieces_nest(shape, step):
            yield step, _effort(shape, step)
    extent = common_extent(shape, state, target)
    if extent is not None and not (state.partial and mesh == target.mesh):
        elements = Exchange(state, target, extent).elements()
        launches = SEND_LAUNCHES if mesh == target.mesh else int(elements > 0)
        yield Transfer(EXCHANGE, state, target), Effort(elements, launches)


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


def _effort(shape: Shape, step: Transfer) -> Effort:
    if step.kind == "slice":
        return Effort(slices=1)
    mesh = step.before.mesh
    members, local = mesh.size(step.axes), list(step.before.local_shape(shape))
    if step.split is not None:
        local[step.split] = ceil_div(local[step.split], members) * members
    groups = len(mesh.devices) // members
    return Effort(groups * passed_on(step.kind, math.prod(local), members), 1)
