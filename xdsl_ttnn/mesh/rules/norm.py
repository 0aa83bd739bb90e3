"""Softmax and norms. Over a split row, only each row's statistics cross the links."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.local import Value, resized
from xdsl_ttnn.mesh.resharding.transfer import reshard
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, leading, numbered

_DEFAULT_EPSILON = 1e-12  # tt-mlir's


def _softmax(call: Call) -> Rule:
    dims = numbered(len(call.operands[0].shape))
    row = (dims[call.attrs["dimension"]],)
    return Rule.of(call, [dims], [dims], emit=_emit_softmax, normalized=row)


def _emit_softmax(site: Site) -> Sequence[Value]:
    if not site.split.axes(site.rule.normalized):
        return site.keep()
    local, dim = site.local, site.call.attrs["dimension"] % len(site.operands[0].shape)
    x = masked(site, local.paged(site.operands[0], True), 0, site.rule.normalized, "max")
    powers = local.apply("exp", local.apply("subtract", x, _over_rows(site, "max", x, dim)))
    return _as_declared(site, local.apply("divide", powers, _over_rows(site, "sum", powers, dim)))


def _row_norm(call: Call) -> Rule:
    shape = call.operands[0].shape
    dims = numbered(len(shape))
    # A row-major weight may come folded into rows of 32, which don't split as the input does.
    if any(t.shape[-1:] != shape[-1:] or math.prod(t.shape[:-1]) > 1 for t in call.operands[1:]):
        dims[-1] = "."
    operands = [dims, dims[-1:], dims[-1:]]
    row = tuple(dims[-1:])
    return Rule.of(call, operands, [dims], emit=_emit_norm, normalized=row)


def _emit_norm(site: Site) -> Sequence[Value]:
    if not site.split.axes(site.rule.normalized):
        return site.keep(program_config=None)
    local, attrs = site.local, site.call.attrs
    x, *affine = (local.paged(operand, True) for operand in site.operands)
    if site.call.kind == "layer_norm":
        x = local.apply("subtract", x, _row_mean(site, x))
    variance = _row_mean(site, local.apply("multiply", x, x))
    epsilon = local.scalar(attrs.get("epsilon", _DEFAULT_EPSILON), variance)
    x = local.apply("multiply", x, local.apply("rsqrt", local.apply("add", variance, epsilon)))
    present = attrs.get("operandSegmentSizes", (1, 1, 1))[1:]
    kinds = [kind for kind, given in zip(("multiply", "add"), present, strict=False) if given]
    for kind, operand in zip(kinds, affine, strict=False):
        row = local.cast(local.reshape(operand, operand.shape[-1:]), x.tensor.dtype)
        x = local.apply(kind, x, row)
    return _as_declared(site, x)


def _row_mean(site: Site, x: Value) -> Value:
    total = _over_rows(
        site, "sum", masked(site, x, 0, site.rule.normalized, "sum"), len(x.shape) - 1
    )
    share = site.local.scalar(1 / site.call.operands[0].shape[-1], total)
    return site.local.apply("multiply", total, share)


def _over_rows(site: Site, reduction: str, x: Value, dim: int) -> Value:
    own = site.local.op(reduction, [x], resized(x.shape, dim, 1), dim_arg=(dim,), keep_dim=True)
    shape, terms = site.rule.row_statistic(site.split, site.call.operands[0].shape)
    ends = terms._replace(reduction=reduction), terms.reduced()
    return reshard(site.local, site.search, own, shape, *ends)


def _as_declared(site: Site, x: Value) -> Sequence[Value]:
    result = site.results[0]
    return [site.local.paged(site.local.cast(x, result.dtype), result.tiled)]


def _batch_norm(call: Call) -> Rule:
    shape = call.operands[0].shape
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
