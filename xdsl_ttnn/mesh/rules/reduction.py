"""Reductions, and ops that work along one dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.local import Value
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, numbered


def _reduction(call: Call) -> Rule:
    """A product or an index cannot be combined across devices."""
    rank = len(call.operands[0].shape)
    given = call.attrs.get("dim_arg", call.attrs.get("dim", ()))
    named = [given] if isinstance(given, int) else given
    gone = {dim % max(rank, 1) for dim in named} or set(range(rank))
    result = numbered(rank, gone)
    if len(call.results[0].shape) != rank:
        result = [factor for factor in result if factor != "."]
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


def _along_one_dimension(call: Call) -> Rule:
    dims = numbered(len(call.operands[0].shape), [call.attrs.get("dim", -1)])
    return Rule.of(call, [dims], [dims, dims])


RULES: RuleTable = {
    **dict.fromkeys(("sum", "mean", "max", "min", "prod", "argmax"), _reduction),
    **dict.fromkeys(("cumsum", "sort", "topk"), _along_one_dimension),
}
