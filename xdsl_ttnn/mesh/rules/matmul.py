"""Matrix products. With the inner dimension split, bias and activation follow the collective."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, numbered
from xdsl_ttnn.opmodel.matmul.proposals import without_config
from xdsl_ttnn.ops import SPECS, kinds_of
from xdsl_ttnn.ops.elementwise import Unary
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.program import Handle


def stands_alone(activation: str | None) -> bool:
    """Whether a fused activation, if there is one, is also an op without attributes."""
    return not activation or (activation in kinds_of(Unary) and not SPECS[activation].ATTRIBUTES)


def finished(activation: str | None, local: Local, x: Handle, bias: Sequence[Handle]) -> Handle:
    tiled, x = x.tensor.tiled, local.to_layout(x, True)
    for term in bias:
        term = local.cast(local.to_layout(local.move(term, DRAM), True), x.tensor.dtype)
        x = local.op("add", x, local.reshape(term, term.shape[-len(x.shape) :]))
    return local.to_layout(local.op(activation, x) if activation else x, tiled)


def _product(op: Product) -> Rule | None:
    if (attrs := without_config(op.call)) is None:
        return None
    a, b, result, activation = op.a.shape, op.b.shape, op.result.shape, attrs.get("activation")
    inner = "k" if stands_alone(activation) else "."
    rows, columns = ["m"][: len(a) - 1], ["n"][: len(b) - 1]
    batch = numbered(max(len(a), len(b), len(result)))
    left = [inner, *rows] if op.transpose_a else [*rows, inner]
    right = [*columns, inner] if op.transpose_b else [inner, *columns]
    product = [*batch, *rows, *columns]
    operands = [[*batch, *left], [*batch, *right], product]
    epilogue = partial(finished, activation) if op.call.operands[2:] or activation else None
    rule = Rule.of(op.call, operands, [product], emit=partial(_emit, attrs), epilogue=epilogue)
    # A bias that widens the result has factors that the product lacks.
    own = {dim for dims in rule.operands[:2] for dim in dims}
    wider = len(result) > max(len(a), len(b)) or any(d and d not in own for d in rule.results[0])
    return None if wider else rule


def _emit(attrs: Record, site: Site) -> Sequence[Handle]:
    if site.split.count("k") == 1:
        return site.keep(**{"matmul_program_config": None, **attrs})
    attrs = attrs.with_fields(activation=None)
    return site.local.keep("matmul", attrs, site.operands[:2], site.results)


RULES: RuleTable = {"matmul": _product, "linear": _product}
