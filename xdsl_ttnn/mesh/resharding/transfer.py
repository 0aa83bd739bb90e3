"""Writes a change of sharding as mesh-level ops."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from operator import mul
from typing import Any

from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import Shape, round_up
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.model.sharding import Groups, Parts, Sharding, named, parts_of
from xdsl_ttnn.mesh.resharding.exchange import Exchange, Route, cells
from xdsl_ttnn.mesh.resharding.reshard import EXCHANGE, Transfer, TransferSearch
from xdsl_ttnn.mesh.resharding.unfolding import legs
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized


def reshard(
    local: Local,
    search: TransferSearch,
    x: Handle,
    shape: Shape,
    source: Sharding,
    target: Sharding,
) -> Handle:
    """`shape` is the global one."""
    if source == target:
        return x
    placement, x = x.tensor.placement, local.move(x, DRAM)
    for dim, (old, new) in enumerate(zip(source.dims, target.dims, strict=True)):
        if any(axes and isinstance(axes[0], Parts) for axes in (old, new)):
            return local.move(_fused(local, search, x, shape, source, target, dim), placement)
    for view, before, after in legs(shape, source, target):
        x = local.reshape(x, before.local_shape(view))
        for step in search.transfers(x.tensor._replace(shape=view), before, after):
            x = transfer(local, x, view, step)
    return local.move(local.reshape(x, target.local_shape(shape)), placement)


def transfer(local: Local, x: Handle, shape: Shape, step: Transfer) -> Handle:
    x = _exchange(local, x, shape, step) if step.kind == EXCHANGE else _named(local, x, step)
    return local.fit(x, step.after.local_shape(shape))


def _fused(
    local: Local,
    search: TransferSearch,
    x: Handle,
    shape: Shape,
    source: Sharding,
    target: Sharding,
    dim: int,
) -> Handle:
    """Along `dim`, one of the two splits within unequal parts. Each part then moves by itself."""
    mesh, old, new = source.mesh, source.dims[dim], target.dims[dim]
    if (mesh, old) == (target.mesh, new):  # the dimension stays, so any order of it will do
        ends = (each.with_dim(dim, named(old)) for each in (source, target))
        return reshard(local, search, x, resized(shape, dim, x.shape[dim] * mesh.size(old)), *ends)
    if joins := bool(old and isinstance(old[0], Parts)):
        fused, whole = source, source.reduced().with_dim(dim, ())
    else:
        fused, whole = target, target.with_dim(dim, ())
        x = reshard(local, search, x, shape, source, whole)
    axes, parts = fused.dims[dim], parts_of(fused.dims[dim])
    assert parts is not None, "no gap follows parts"
    sizes = parts.sizes(shape[dim])
    held = parts.pieces(shape[dim], mesh.size(axes)) if joins else sizes
    moved = []
    for index, (size, length, end) in enumerate(zip(sizes, held, accumulate(held), strict=True)):
        begins = resized((0,) * len(shape), dim, end - length)
        piece = local.slice(x, begins, resized(x.shape, dim, length))
        split = fused.with_dim(dim, fused.mesh.part_axes(axes, index))
        before, after = (split, whole) if joins else (whole, split)
        moved.append(reshard(local, search, piece, resized(shape, dim, size), before, after))
    x = local.concat(moved, dim)
    return reshard(local, search, x, shape, whole, target) if joins else x


def _named(local: Local, x: Handle, step: Transfer) -> Handle:
    groups = step.before.mesh.groups(step.axes)
    members, shape = len(groups[0]), x.shape
    if step.split is not None:
        x = local.fit(x, resized(shape, step.split, round_up(shape[step.split], members)))
        shape = resized(shape, step.split, x.shape[step.split] // members)
    if step.join is not None:
        shape = resized(shape, step.join, shape[step.join] * members)
    attrs: dict[str, Any] = {"dim": step.join if step.split is None else step.split}
    if step.kind == "all_to_all":
        attrs = {"split_dim": step.split, "concat_dim": step.join}
    if step.after.partial != step.before.partial:
        attrs["reduce_type"] = step.before.reduction
    return local.on_mesh(step.kind, [x], shape, groups=groups, **attrs)


def _exchange(local: Local, x: Handle, shape: Shape, step: Transfer) -> Handle:
    exchange = Exchange(step.before, step.after, shape)
    if step.before.partial:
        groups, roots = exchange.reductions()
        how = step.before.reduction
        x = local.on_mesh("reduce", [x], x.shape, groups=groups, roots=roots, reduce_type=how)
    x = local.fit(x, tuple(map(mul, exchange.block, exchange.pieces)))
    if rooted := _as_gather(local, x, exchange) or _as_fan_out(local, x, exchange):
        return rooted
    places = cells(exchange.pieces)
    pieces = {
        number: local.slice(x, tuple(map(mul, places[number], exchange.block)), exchange.block)
        for number in sorted({route.piece for routes in exchange.routes for route in routes})
    }
    parts = [send(local, pieces, routes) for routes in exchange.routes]
    for dim, count in reversed(list(enumerate(exchange.slots))):
        parts = [local.concat(parts[i : i + count], dim) for i in range(0, len(parts), count)]
    return parts[0]


def send(local: Local, pieces: dict[int, Handle], routes: Sequence[Route]) -> Handle:
    used = sorted({route.piece for route in routes})
    if len(used) == 1 and all(route.sender == route.receiver for route in routes):
        return pieces[used[0]]
    plain = tuple((sender, used.index(piece), receiver) for sender, piece, receiver in routes)
    return local.on_mesh("send", [pieces[n] for n in used], pieces[used[0]].shape, routes=plain)


def _as_gather(local: Local, x: Handle, exchange: Exchange) -> Handle | None:
    """If each receiver joins whole parts along one dimension, from senders of its own."""
    count = math.prod(exchange.slots)
    if math.prod(exchange.pieces) > 1 or count == 1 or count not in exchange.slots:
        return None
    groups = tuple(tuple(r.sender for r in routes) for routes in zip(*exchange.routes, strict=True))
    if len({device for group in groups for device in group}) != count * len(groups):
        return None
    dim, roots = exchange.slots.index(count), tuple(r.receiver for r in exchange.routes[0])
    shape = resized(x.shape, dim, x.shape[dim] * count)
    return local.on_mesh("gather", [x], shape, groups=groups, roots=roots, dim=dim)


def _as_fan_out(local: Local, x: Handle, exchange: Exchange) -> Handle | None:
    """A scatter or a broadcast, if each sender serves a group of its own alike."""
    if len(exchange.routes) > 1:
        return None
    served: dict[int, list[Route]] = {}
    for route in sorted(exchange.routes[0]):
        served.setdefault(route.sender, []).append(route)
    groups: Groups = tuple(tuple(r.receiver for r in routes) for routes in served.values())
    patterns = {tuple(r.piece for r in routes) for routes in served.values()}
    count, roots = math.prod(exchange.pieces), tuple(served)
    if len(patterns) > 1 or len(groups[0]) == 1:
        return None
    if count == 1:
        return local.on_mesh("broadcast", [x], x.shape, groups=groups, roots=roots)
    if patterns != {tuple(range(count))} or count not in exchange.pieces:
        return None
    dim = exchange.pieces.index(count)
    return local.on_mesh("scatter", [x], exchange.block, groups=groups, roots=roots, dim=dim)
