"""Attention from its two products and the softmax between them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import addends, scale, scaled
from xdsl_ttnn.simplifier.patterns.fusion.attention_calls import Inputs, decode, prefill
from xdsl_ttnn.simplifier.patterns.fusion.indexing import Run, broadcast_dims, row_major, through
from xdsl_ttnn.simplifier.patterns.fusion.softmax import (
    filled,
    guarded_softmax,
    is_finite,
    softmax_axis,
)
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, View, comes_from, if_cheaper

_HIDING = -1e9  # a score that is set to this or less might as well have it added
_MOST_MASKS = 3


def _factors(term: Term) -> tuple[Term, Term] | None:
    """Of a product whose rows and columns are the frame's last axes: [.., m, k] and [.., k, n]."""
    if term.op is None or term.kind != "matmul":
        return None
    ir, spec = term.ir, Product(term.ir.call(term.op))
    if spec.activation or min(len(spec.a.shape), len(spec.b.shape)) < 2:
        return None
    *batch, m, n = spec.result.shape
    sides = []
    for side, flipped in enumerate((spec.transpose_a, spec.transpose_b)):
        value = term.op.operands[side]
        shape = ir.shape(value)
        outer, inner = row_major(shape)[-2:][:: -1 if flipped != bool(side) else 1]
        matrices = broadcast_dims(shape, (*batch, *shape[-2:]))[:-2]
        walk = (Run(m, 0), outer) if side else (outer, Run(n, 0))
        if (index := through(term.index, (*matrices, *walk))) is None:
            return None
        sides.append((value, index, inner))
    for (a, left, across), (b, right, down) in sides, sides[::-1]:
        if not left.varies(-1) and not right.varies(-2):
            first, second = left.with_axis(-1, [across]), right.with_axis(-2, [down])
            return Term.of(a, ir, first), Term.of(b, ir, second)
    return None


class _Scores(NamedTuple):
    """`factor * product + mask`."""

    product: Term
    factor: float = 1.0
    # Makes the mask in a frame of four axes, with size 1 where it is a broadcast.
    mask: Callable[[Shape], SSAValue | None] | None = None


def _scores(term: Term, depth: int = _MOST_MASKS) -> _Scores | None:
    factor, term = scaled(term)
    if term.kind == "matmul":
        return _Scores(term, factor)
    if not depth or factor <= 0:
        return None
    sides = addends(term)
    for (first, rest), (sign, added) in (sides, sides[::-1]) if sides else ():
        if first > 0 and _fits_bf16(added) and (inner := _scores(rest, depth - 1)):
            mask = partial(_added, inner, added, sign, factor)
            return _Scores(inner.product, inner.factor * factor, mask)
    choice = term.operands("where")
    for kept in (1, 2) if choice else ():
        number = choice[3 - kept].number
        if number is not None and number <= _HIDING and (inner := _scores(choice[kept], depth - 1)):
            mask = partial(_hidden, inner, choice[0], kept, number, factor)
            return _Scores(inner.product, inner.factor * factor, mask)
    return None


def _fits_bf16(mask: Term) -> bool:
    """The library takes masks in bf16. Rounding a large number that only hides does no harm."""
    factor, rest = scaled(mask)
    numbers = [each.number for each in rest.operands("where")[1:]]
    hides = bool(numbers) and all(n is not None and (n == 0 or n <= -1e4) for n in numbers)
    return rest.dtype == "bf16" or hides or factor <= -1e4


def _in_frame(term: Term, frame: Shape) -> SSAValue | None:
    found = term.reshaped(frame)
    return found.compact().build("bf16") if found else None


def _added(inner: _Scores, term: Term, sign: float, factor: float, frame: Shape) -> SSAValue | None:
    ir, new = term.ir, _in_frame(term, frame)
    if new is None or inner.mask is None:
        return new and scale(new, sign * factor, ir)
    old = inner.mask(frame)
    return old and scale(ir.op("add" if sign > 0 else "subtract", old, new), factor, ir)


def _hidden(
    inner: _Scores, condition: Term, kept: int, number: float, factor: float, frame: Shape
) -> SSAValue | None:
    ir, chooser = condition.ir, _in_frame(condition, frame)
    old = chooser and (inner.mask(frame) if inner.mask else filled(0, chooser, ir))
    if chooser is None or old is None:
        return None
    sides = [old, filled(number, old, ir)]
    return scale(ir.op("where", chooser, *sides[:: 1 if kept == 1 else -1]), factor, ir)


def _batch_size(query: Term, softmax: Term) -> int:
    """How many of the frame's matrices are users and not heads, if it has one axis for both."""
    *batch, _, _ = query.shape
    if len(batch) != 1:
        return batch[0] if batch else 1
    runs, held = query.index.axes[0], softmax.ir.shape(softmax.value)
    if len(runs) > 1:
        return runs[0].size
    return held[0] if len(held) == 4 and batch[0] % held[0] == 0 else 1


@rewrite("attention", "matmul", stage=Stage.FUSE)
def softmax_between_products(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    """`softmax(scale * q @ k + mask) @ v`, with the scale on `q`, on `k` or on their product.

    The library's kernels take no f32, so all three must hold values of bf16.
    """
    if not any(comes_from(value, ir, "softmax", "where") for value in op.operands):
        return None
    weights, value = _factors(Term.of(op.results[0], ir)) or (None, None)
    if weights is None or value is None:
        return None
    softmax = guarded_softmax(weights) or weights
    if softmax_axis(softmax) != len(softmax.shape) - 1:
        return None
    scores = _scores(softmax.input())
    sides = scores and _factors(scores.product)
    if scores is None or sides is None:
        return None
    (first, query), (second, key) = map(scaled, sides)
    factor, rank = scores.factor * first * second, len(key.shape)
    key = key.permuted([*range(rank - 2), rank - 1, rank - 2])
    if factor <= 0 or any(each.dtype != "bf16" for each in (query, key, value)):
        return None
    users = _batch_size(query, softmax)
    batch = users, math.prod(query.shape[:-2]) // users
    q, k, v = (each.reshaped((*batch, *each.shape[-2:])) for each in (query, key, value))
    mask = scores.mask and scores.mask((*batch, *softmax.shape[-2:]))
    if q is None or k is None or v is None or (scores.mask and mask is None):
        return None
    guarded = softmax is not weights and not is_finite(softmax.input())
    inputs = Inputs(q, k, v, mask, factor, guarded)
    for form in decode, prefill:
        made = form(inputs, ir)
        index = made and made.at.reshaped(ir.shape(op.results[0]))
        if made and index and (found := if_cheaper(op, View(made.value, index), ir)):
            return found
    return None
