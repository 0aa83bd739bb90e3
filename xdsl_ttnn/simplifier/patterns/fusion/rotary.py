"""Rotary position embedding: `x * cos + turned(x) * sin`, whole or half by half."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import SUMS, addends, arithmetic, reaches, scaled
from xdsl_ttnn.simplifier.patterns.fusion.indexing import Index, Run, identity, row_major, through
from xdsl_ttnn.simplifier.patterns.fusion.norms import precisely
from xdsl_ttnn.simplifier.patterns.fusion.terms import (
    Term,
    View,
    comes_from,
    if_cheaper,
    last_view,
)

_Found = dict[SSAValue, SSAValue] | None


def _products(term: Term) -> Iterator[tuple[Term, Term, float, Term, Term]]:
    """Each way to read the term as `a * b + sign * c * d`."""
    sides = []
    for outer, side in addends(term):
        factor, side = scaled(side)
        operands = [scaled(each) for each in arithmetic(side, "multiply")]
        sign = outer * factor * math.prod(number for number, _ in operands)
        sides.append((sign, [each for _, each in operands]))
    if not sides or not all(abs(sign) == 1 and pair for sign, pair in sides):
        return
    for (first, left), (sign, right) in sides, sides[::-1]:
        for a, b in (left, left[::-1]) if first > 0 else ():
            yield from ((a, b, sign, c, d) for c, d in (right, right[::-1]))


def _halves(term: Term) -> list[Term]:
    """The two equal parts of a concat along the frame's last axis. Empty for any other term."""
    if term.op is None or term.kind != "concat" or len(term.op.operands) != 2 or not term.shape:
        return []
    ir, parts = term.ir, term.op.operands
    shape = ir.shape(parts[0])
    dim, dims = ir.attrs(term.op)["dim"] % len(shape), row_major(shape)
    walk = (*dims[:dim], Run(2 * shape[dim], 0), *dims[dim + 1 :])
    index = through(term.index.with_axis(-1, ()), walk)
    if index is None or shape != ir.shape(parts[1]) or not term.lies_along(-1, dim):
        return []
    return [Term.of(part, ir, index.with_axis(-1, [dims[dim]])) for part in parts]


def _joined(low: Term, high: Term) -> Term | None:
    """The term whose last axis has these two halves, if they are slices of one tensor."""
    low, high, half = low.unsliced(), high.unsliced(), low.shape[-1]
    places, views = dict(high.views), []
    for value, index in low.views:
        other = places.get(value)
        if other and other.axes == index.axes and other.offset > index.offset:
            runs = Run(2, other.offset - index.offset), *index.axes[-1]
            views.append(View(value, index.with_axis(-1, runs)))
    assert all(view.at.shape[-1] == 2 * half for view in views)
    return Term(low.ir, views, ()) if views else None


@rewrite("rotary", *SUMS, stage=Stage.FUSE)
def whole_heads(op: Operation, ir: Editor) -> _Found:
    """`x * cos + concat(-high, low) * sin`, where `low` and `high` are the halves of `x`."""
    if not reaches(op, ir, ("concat",), ("multiply",), depth=2):
        return None
    for x, cos, sign, turned, sin in _products(Term.of(op.results[0], ir)):
        if halves := _halves(turned):
            (first, high), (second, low) = map(scaled, halves)
            if (sign * first, sign * second) == (-1, 1) and _joined(low, high) == x.unsliced():
                return _rotated(op, x, cos.compact(), sin.compact())
    return None


@rewrite("rotary", "concat", stage=Stage.FUSE)
def half_by_half(op: Operation, ir: Editor) -> _Found:
    """`concat(low * cos - high * sin, high * cos + low * sin)`."""
    if len(op.operands) != 2 or not all(comes_from(part, ir, *SUMS) for part in op.operands):
        return None
    halves = _halves(Term.of(op.results[0], ir))
    for low, cos, sign, high, sin in _products(halves[0]) if halves else ():
        if sign > 0 or (high, cos, 1, low, sin) not in _products(halves[1]):
            continue
        x, dtype = _joined(low, high), ir.dtype(op.results[0])
        if x is None or low.compact().shape != low.shape:
            continue
        if low.shape[-1] == 1:
            return _rotated_pairs(op, x, cos, sin)
        if not any(view.at.covers(math.prod(ir.shape(view.value))) for view in x.views):
            x = Term.of(ir.concat([low.build(dtype), high.build(dtype)], len(x.shape) - 1), ir)
        return _rotated(op, x, _twice(cos, dtype), _twice(sin, dtype))
    return None


def _twice(table: Term, dtype: str) -> Term:
    ir, last = table.ir, len(table.shape) - 1
    half = table.first(*(i for i in range(last) if not table.index.varies(i))).build(dtype)
    return Term.of(ir.concat([half, half], last), ir)


def _rotated(op: Operation, x: Term, cos: Term, sin: Term) -> _Found:
    """The library's tables vary only along the sequence, so that is what they vary along."""
    ir, (*rows, size) = x.ir, x.shape
    if not ir.has("rotary_embedding") or size % TILE or cos.shape != sin.shape:
        return None
    if cos.shape[-1] != size:
        return None
    varying = [axis for axis in range(len(rows)) if cos.shape[axis] > 1]
    others = [axis for axis in range(len(rows)) if axis not in varying]
    order = [*others, *varying, len(rows)]
    positions = math.prod(rows[axis] for axis in varying)
    *outer, inner = [1, *(rows[axis] for axis in others if rows[axis] > 1)]
    shape = (math.prod(outer), inner, positions, size)
    if not varying:  # one position for every row
        shape = (1, math.prod(outer), inner, size)
    tables = [each.permuted(order).reshaped((1, 1, positions, size)) for each in (cos, sin)]
    terms = [term for term in (x.permuted(order).reshaped(shape), *tables) if term]
    if len(terms) < 3:
        return None
    dtype = ir.dtype(op.results[0])
    if ir.dtype(last_view(op.results[0], ir).value) == x.dtype == "bf16":
        dtype = "bf16"
    attrs = precisely("rotary_embedding", ir) if dtype == "f32" else {}
    operands = [each.build(dtype) for each in terms]
    result = ir.op("rotary_embedding", *operands, token_index=None if varying else 0, **attrs)
    back = identity(x.permuted(order).shape).permuted([order.index(i) for i in sorted(order)])
    return if_cheaper(op, View(ir.slice(result, (0,) * 4, shape), back), ir)


def _rotated_pairs(op: Operation, x: Term, cos: Term, sin: Term) -> _Found:
    """Where neighbours turn together, a product with a constant matrix swaps them, exactly.

    That spares slicing tensors whose last dimension is 2, which tiles pad sixteen times over.
    """
    ir, dtype = x.ir, x.ir.dtype(op.results[0])
    if len(x.shape) < 3 or x.dtype != "bf16" or not ir.has("matmul", "compute_config"):
        return None
    *rows, pairs, _ = x.shape
    shape = (*rows, 2 * pairs)

    def for_both(index: Index) -> Index | None:
        return index.with_axis(-1, [Run(2, 0)]).reshaped(shape)

    whole, tables = x.reshaped(shape), [t for each in (cos, sin) if (t := each.mapped(for_both))]
    if whole is None or len(tables) < 2 or shape[-1] > 512:
        return None
    if not any(view.at.covers(math.prod(ir.shape(view.value))) for view in whole.views):
        return None
    swap = [[(i == j ^ 1) * (j - i) for j in range(2 * pairs)] for i in range(2 * pairs)]
    matrix, exact = ir.constant(swap, "bf16"), precisely("matmul", ir)
    turned = ir.op("matmul", whole.build("bf16"), matrix, dtype=dtype, **exact)
    cosines, sines = (each.compact().build(dtype) for each in tables)
    sides = ir.op("multiply", whole.build(dtype), cosines), ir.op("multiply", turned, sines)
    return if_cheaper(op, View(ir.op("add", *sides), identity(x.shape)), ir)
