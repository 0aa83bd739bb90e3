"""Reductions, and ops that work along one dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.mesh.local import Local, Value, resized
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, numbered

_SHORT_ROW = 128 * TILE


def _reduction(call: Call) -> Rule:
    """A product cannot be combined across devices, and an index only along the rows."""
    rank = len(call.operands[0].shape)
    given = call.attrs.get("dim_arg", call.attrs.get("dim", ()))
    named = [given] if isinstance(given, int) else given
    gone = {dim % max(rank, 1) for dim in named} or set(range(rank))
    result = numbered(rank, gone)
    if len(call.results[0].shape) != rank:
        result = [factor for factor in result if factor != "."]
    if call.kind == "argmax" and gone == {rank - 1} and call.operands[0].dtype in ("bf16", "f32"):
        dims = numbered(rank)
        return Rule.of(call, [dims], [result], normalized=(dims[-1],), emit=_best_candidate)
    if call.kind in ("prod", "argmax"):
        return Rule.of(call, [numbered(rank, gone)], [result])
    if call.kind == "mean":
        return Rule.of(call, [numbered(rank)], [result], emit=_share_of_mean)
    return Rule.of(call, [numbered(rank)], [result], reduction=call.kind)


def _share_of_mean(site: Site) -> Sequence[Value]:
    """The local mean, weighted by the share of each row that a device holds."""
    (mean,), local = site.keep(), site.local
    if not site.split.axes(site.rule.reduced):
        return [mean]
    held = math.prod(site.operands[0].shape) // math.prod(mean.shape)
    row = math.prod(site.call.operands[0].shape) // math.prod(site.call.results[0].shape)
    tiles = local.paged(mean, True)
    scalar = local.reshape(local.scalar(held / row, tiles), (1,) * len(tiles.shape))
    return [local.paged(local.apply("multiply", tiles, scalar), mean.tensor.tiled)]


def _best_candidate(site: Site) -> Sequence[Value]:
    """Over a split row, the devices exchange each one's largest value and its index."""
    if not (axes := site.split.axes(site.rule.normalized)):
        return site.keep()
    local, mesh, result = site.local, site.split.mesh, site.results[0]
    x = masked(site, site.operands[0], 0, site.rule.normalized, "max")
    count, last, column = mesh.size(axes), len(x.shape) - 1, (*x.shape[:-1], 1)
    (index,) = local.add(site.call.kind, site.call.attrs, [x], [result], kept=True)
    index = local.cast(local.paged(local.reshape(index, column), True), "si32")
    value = local.op("max", [_folded(local, x)], column, dim_arg=(last,), keep_dim=True)
    row, groups = (*x.shape[:-1], count), mesh.groups(axes)
    values, indices = (
        local.op("ttmesh.all_gather", [each], row, groups=groups, dim=last)
        for each in (value, index)
    )
    # Indices stay integers, as a card reduces floats with too few digits for a vocabulary.
    place = Tensor(column, "u32", DRAM_ROW_MAJOR)
    first = local.op("argmax", [local.paged(values, False)], place, dim=last, keep_dim=True)
    winner = local.cast(local.paged(first, True), "si32")
    devices = local.cast(local.paged(local.positions((*(1,) * last, count), count), True), "si32")
    chosen = local.apply("multiply", indices, local.op("eq", [devices, winner], row))
    within = local.op("max", [chosen], column, dim_arg=(last,), keep_dim=True)
    start = local.apply("multiply", winner, local.scalar(x.shape[-1], winner))
    total = local.cast(local.apply("add", within, start), result.dtype)
    return [local.reshape(local.paged(total, result.tiled), result.shape)]


def _folded(local: Local, x: Value) -> Value:
    """Shorter rows with the same maxima. One core reduces a whole row, but all of them compare."""
    x, last = local.paged(x, True), len(x.shape) - 1
    while x.shape[last] > _SHORT_ROW:
        start = x.shape[last] // (2 * TILE) * TILE  # the halves may overlap
        half, origin = resized(x.shape, last, x.shape[last] - start), (0,) * len(x.shape)
        halves = local.cut(x, origin, half), local.cut(x, resized(origin, last, start), half)
        x = local.apply("maximum", *halves)
    return x


def _along_one_dimension(call: Call) -> Rule:
    dims = numbered(len(call.operands[0].shape), [call.attrs.get("dim", -1)])
    return Rule.of(call, [dims], [dims, dims])


RULES: RuleTable = {
    **dict.fromkeys(("sum", "mean", "max", "min", "prod", "argmax"), _reduction),
    **dict.fromkeys(("cumsum", "sort", "topk"), _along_one_dimension),
}
