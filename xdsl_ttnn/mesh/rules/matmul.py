"""Matrix products. With the inner dimension split, bias and activation follow the collective."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.mesh.local import Local, Value
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site, numbered
from xdsl_ttnn.ops import SPECS, kinds_of
from xdsl_ttnn.ops.elementwise import Unary


def stands_alone(activation: str | None) -> bool:
    """Whether a fused activation, if there is one, is also an op without attributes."""
    return not activation or (activation in kinds_of(Unary) and not SPECS[activation].ATTRIBUTES)


def finished(local: Local, x: Value, bias: Sequence[Value], activation: str | None) -> Value:
    tiled, x = x.tensor.tiled, local.paged(x, True)
    for term in bias:
        term = local.cast(local.paged(local.moved(term, DRAM), True), x.tensor.dtype)
        x = local.apply("add", x, local.reshape(term, term.shape[-len(x.shape) :]))
    return local.paged(local.apply(activation, x) if activation else x, tiled)


def _product(call: Call) -> Rule | None:
    a, b = (tensor.shape for tensor in call.operands[:2])
    result, activation = call.results[0].shape, call.attrs.get("activation")
    inner = "k" if stands_alone(activation) else "."
    rows, columns = ["m"][: len(a) - 1], ["n"][: len(b) - 1]
    batch = numbered(max(len(a), len(b), len(result)))
    left = [inner, *rows] if call.attrs.get("transpose_a") else [*rows, inner]
    right = [*columns, inner] if call.attrs.get("transpose_b") else [inner, *columns]
    product = [*batch, *rows, *columns]
    operands = [[*batch, *left], [*batch, *right], product]
    late = len(call.operands) > 2 or activation
    rule = Rule.of(call, operands, [product], emit=_emit, epilogue=_epilogue if late else None)
    # A bias that widens the result has factors that the product lacks.
    own = {dim for dims in rule.operands[:2] for dim in dims}
    wider = len(result) > max(len(a), len(b)) or any(d and d not in own for d in rule.results[0])
    return None if wider else rule


def _emit(site: Site) -> Sequence[Value]:
    if site.split.count("k") == 1:
        return site.keep(matmul_program_config=None)
    attrs = site.call.attrs.with_fields(matmul_program_config=None, activation=None)
    return site.local.add("matmul", attrs, site.operands[:2], site.results, kept=True)


def _epilogue(local: Local, call: Call, x: Value, bias: Sequence[Value]) -> Value:
    return finished(local, x, bias, call.attrs.get("activation"))


RULES: RuleTable = {"matmul": _product, "linear": _product}
