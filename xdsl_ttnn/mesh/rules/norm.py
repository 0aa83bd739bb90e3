"""Softmax and norms. Over a split row, only each row's statistics cross the links."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.mesh.resharding.transfer import reshard
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, leading, numbered
from xdsl_ttnn.ops.norm import BatchNorm, RowNorm, Softmax
from xdsl_ttnn.ops.program import Handle


def _softmax(op: Softmax) -> Rule:
    dims = numbered(len(op.input.shape))
    return Rule.of(op.call, [dims], [dims], emit=_emit_softmax, normalized=(dims[op.dimension],))


def _emit_softmax(site: Site) -> Sequence[Handle]:
    if not site.split.axes(site.rule.normalized):
        return site.keep()
    local, dim = site.local, Softmax(site.call).dimension % len(site.operands[0].shape)
    x = masked(site, local.to_layout(site.operands[0], True), 0, site.rule.normalized, "max")
    powers = local.op("exp", local.op("subtract", x, _over_rows(site, "max", x, dim)))
    return _as_declared(site, local.op("divide", powers, _over_rows(site, "sum", powers, dim)))


def _row_norm(op: RowNorm) -> Rule:
    call, shape = op.call, op.input.shape
    dims = numbered(len(shape))
    # A row-major weight may come folded into rows of 32, which don't split as the input does.
    if any(t.shape[-1:] != shape[-1:] or math.prod(t.shape[:-1]) > 1 for t in call.operands[1:]):
        dims[-1] = "."
    operands = [dims, dims[-1:], dims[-1:]]
    row = tuple(dims[-1:])
    return Rule.of(call, operands, [dims], emit=_emit_norm, normalized=row)


def _emit_norm(site: Site) -> Sequence[Handle]:
    if not site.split.axes(site.rule.normalized):
        return site.keep(program_config=None)
    local, op = site.local, RowNorm(site.call)
    given = op.named([local.to_layout(operand, True) for operand in site.operands])
    x = given["input"]
    if site.call.kind == "layer_norm":
        x = local.op("subtract", x, _row_mean(site, x))
    variance = _row_mean(site, local.op("multiply", x, x))
    epsilon = local.scalar(op.epsilon, variance)
    x = local.op("multiply", x, local.op("rsqrt", local.op("add", variance, epsilon)))
    for kind, operand in ("multiply", given.get("weight")), ("add", given.get("bias")):
        if operand:
            x = local.op(kind, x, local.cast(local.reshape(operand, operand.shape[-1:]), x.dtype))
    return _as_declared(site, x)


def _row_mean(site: Site, x: Handle) -> Handle:
    total = _over_rows(
        site, "sum", masked(site, x, 0, site.rule.normalized, "sum"), len(x.shape) - 1
    )
    share = site.local.scalar(1 / site.call.operands[0].shape[-1], total)
    return site.local.op("multiply", total, share)


def _over_rows(site: Site, reduction: str, x: Handle, dim: int) -> Handle:
    own = site.local.op(reduction, x, dim_arg=(dim,), keep_dim=True)
    shape, terms = site.rule.row_statistic(site.split, site.call.operands[0].shape)
    ends = terms._replace(reduction=reduction), terms.reduced()
    return reshard(site.local, site.search, own, shape, *ends)


def _as_declared(site: Site, x: Handle) -> Sequence[Handle]:
    result = site.results[0]
    return [site.local.to_layout(site.local.cast(x, result.dtype), result.tiled)]


def _batch_norm(op: BatchNorm) -> Rule:
    call, shape = op.call, op.input.shape
    dims = numbered(len(shape))
    per_channel = [leading(tensor.shape, dims[1], shape[1]) for tensor in call.operands[1:]]
    if not all(dims[1] in each for each in per_channel):
        dims[1], per_channel = ".", [[] for _ in per_channel]
    return Rule.of(call, [dims, *per_channel], [dims])


RULES: RuleTable = {
    "softmax": _softmax,
    "rms_norm": _row_norm,
    "layer_norm": _row_norm,
    "batch_norm_inference": _batch_norm,
}
