"""Reductions, and ops that work along one dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, numbered
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.reduction import Reducing, Scan, Selection
from xdsl_ttnn.ops.shapes import resized

_SHORT_ROW = 128 * TILE


def _reduction(op: Reducing) -> Rule:
    """A product cannot be combined across devices, and an index only along the rows."""
    call, rank, gone = op.call, len(op.input.shape), op.dims
    result = numbered(rank, gone)
    if len(call.results[0].shape) != rank:
        result = [factor for factor in result if factor != "."]
    if call.kind == "argmax" and gone == (rank - 1,) and op.input.dtype in ("bf16", "f32"):
        dims = numbered(rank)
        return Rule.of(call, [dims], [result], normalized=(dims[-1],), emit=_best_candidate)
    if call.kind in ("prod", "argmax"):
        return Rule.of(call, [numbered(rank, gone)], [result])
    if call.kind == "mean":
        return Rule.of(call, [numbered(rank)], [result], emit=_share_of_mean)
    return Rule.of(call, [numbered(rank)], [result], reduction=call.kind)


def _share_of_mean(site: Site) -> Sequence[Handle]:
    """The local mean, weighted by the share of each row that a device holds."""
    (mean,), local = site.keep(), site.local
    if not site.split.axes(site.rule.reduced):
        return [mean]
    held = math.prod(site.operands[0].shape) // math.prod(mean.shape)
    row = math.prod(site.call.operands[0].shape) // math.prod(site.call.results[0].shape)
    tiles = local.to_layout(mean, True)
    scalar = local.reshape(local.scalar(held / row, tiles), (1,) * len(tiles.shape))
    return [local.to_layout(local.op("multiply", tiles, scalar), mean.tensor.tiled)]


def _best_candidate(site: Site) -> Sequence[Handle]:
    """Over a split row, the devices exchange each one's largest value and its index."""
    if not (axes := site.split.axes(site.rule.normalized)):
        return site.keep()
    local, mesh, result = site.local, site.split.mesh, site.results[0]
    x = masked(site, site.operands[0], 0, site.rule.normalized, "max")
    count, last, column = mesh.size(axes), len(x.shape) - 1, (*x.shape[:-1], 1)
    (index,) = local.keep(site.call.kind, site.call.attrs, [x], [result])
    index = local.cast(local.to_layout(local.reshape(index, column), True), "si32")
    value = local.op("max", _folded(local, x), dim_arg=(last,), keep_dim=True)
    row, groups = (*x.shape[:-1], count), mesh.groups(axes)
    values, indices = (
        local.on_mesh("all_gather", [each], row, groups=groups, dim=last) for each in (value, index)
    )
    # Indices stay integers, as a card reduces floats with too few digits for a vocabulary.
    first = local.op("argmax", local.to_layout(values, False), dim=last, keep_dim=True)
    winner = local.cast(local.to_layout(first, True), "si32")
    devices = local.cast(
        local.to_layout(local.positions((*(1,) * last, count), count), True), "si32"
    )
    chosen = local.op("multiply", indices, local.op("eq", devices, winner))
    within = local.op("max", chosen, dim_arg=(last,), keep_dim=True)
    start = local.op("multiply", winner, local.scalar(x.shape[-1], winner))
    total = local.cast(local.op("add", within, start), result.dtype)
    return [local.reshape(local.to_layout(total, result.tiled), result.shape)]


def _folded(local: Local, x: Handle) -> Handle:
    """Shorter rows with the same maxima. One core reduces a whole row, but all of them compare."""
    x, last = local.to_layout(x, True), len(x.shape) - 1
    while x.shape[last] > _SHORT_ROW:
        start = x.shape[last] // (2 * TILE) * TILE  # the halves may overlap
        half, origin = resized(x.shape, last, x.shape[last] - start), (0,) * len(x.shape)
        halves = local.slice(x, origin, half), local.slice(x, resized(origin, last, start), half)
        x = local.op("maximum", *halves)
    return x


def _along_one_dimension(op: Scan | Selection) -> Rule:
    dims = numbered(len(op.input.shape), [op.dim])
    return Rule.of(op.call, [dims], [dims, dims])


RULES: RuleTable = {
    **dict.fromkeys(("sum", "mean", "max", "min", "prod", "argmax"), _reduction),
    **dict.fromkeys(("cumsum", "sort", "topk"), _along_one_dimension),
}
