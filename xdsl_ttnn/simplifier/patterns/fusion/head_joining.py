"""One op in place of the permute and reshape that put heads side by side again."""

from __future__ import annotations

import math

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.attention import Attention, ConcatenateHeads, ConcatHeadsDecode
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.indexing import Run, identity, merged
from xdsl_ttnn.simplifier.patterns.fusion.projections import MATMULS, is_projection, spread
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, View

_ATTENTION = kinds_of(Attention)


def _joins(view: View, size: int, ir: Editor) -> bool:
    """Whether it reads [users, heads, tokens, _] token by token, and `size` of each head."""
    shape = ir.shape(view.value)
    if len(shape) != 4 or shape[3] % TILE or view.at.offset:
        return False
    by_token = identity(shape).permuted((0, 2, 1, 3)).with_axis(3, [Run(size, 1)])
    return merged(view.at.runs) == merged(by_token.runs)


@rewrite("join-heads", "reshape", stage=Stage.LATE)
def heads_side_by_side(op: Operation, ir: Editor) -> SSAValue | None:
    shape, dtype = ir.shape(op.results[0]), ir.dtype(op.results[0])
    if ir.shape(op.operands[0])[-1:] >= shape[-1:] or not ir.has(ConcatenateHeads.kind):
        return None
    forms = []
    for view in Term.of(op.results[0], ir).views[1:]:
        held = ir.shape(view.value)
        if len(held) == 3:
            view, held = View(ir.reshape(view.value, (1, *held)), view.at), (1, *held)
        if len(held) != 4 or held[3] % TILE:
            continue
        if held[1] * held[3] == shape[-1] and _joins(view, held[3], ir):
            forms.append(ir.op(ConcatenateHeads.kind, ir.cast(view.value, dtype)))
        one_token = held[0] == 1 and held[1] <= TILE and held[2] * held[3] == shape[-1]
        if one_token and view.at == identity(shape) and ir.has(ConcatHeadsDecode.kind):
            rows = ir.op(ConcatHeadsDecode.kind, ir.cast(view.value, dtype), num_heads=held[2])
            forms.append(ir.slice(rows, (0,) * 4, (1, 1, held[1], shape[-1])))
    return ir.cheapest(op, *(ir.reshape(form, shape) for form in forms))


@rewrite("join-heads", *MATMULS, stage=Stage.LATE)
def padded_heads_into_projection(op: Operation, ir: Editor) -> SSAValue | None:
    """Heads that attention needed padded keep their padding, which meets zeros in the weight."""
    if not ir.producer(op.operands[0], "reshape") or not ir.has(ConcatenateHeads.kind):
        return None
    x = Term.of(op.operands[0], ir).unsliced()
    if x.kind not in _ATTENTION or not is_projection(op, ir):
        return None
    (_, heads, _, stride), (*rows, width) = ir.shape(x.value), x.shape
    if width >= heads * stride or width % heads or not _joins(x.views[-1], width // heads, ir):
        return None
    joined = ir.op(ConcatenateHeads.kind, ir.cast(x.value, ir.dtype(op.operands[0])))
    if math.prod(rows) != math.prod(ir.shape(joined)[:-1]):
        return None
    weight = op.operands[1]
    dim = len(ir.shape(weight)) - (1 if Product(ir.call(op)).transpose_b else 2)
    operands = ir.reshape(joined, (*rows, heads * stride)), spread(weight, dim, heads, stride, ir)
    return ir.if_cheaper(op, ir.remake(op, *operands, *op.operands[2:]))
