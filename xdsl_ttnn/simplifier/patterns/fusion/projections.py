"""Matmuls that share their first operand, as one wide product or as several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.matmul.steps import FUSABLE
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.movement import Slice
from xdsl_ttnn.ops.shapes import resized
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.terms import padded
from xdsl_ttnn.simplifier.patterns.movement import SLICES

_MOST_USERS = 32  # of one operand: each would try all the later ones, in quadratic time
MATMULS = ("matmul", "linear")
# Each op is priced in its own best placement, with no moves. A closer call is left as it is.
_LEAST_GAIN = 0.02


def is_matrix(value: SSAValue, ir: Editor) -> bool:
    shape = ir.shape(value)
    return len(shape) >= 2 and math.prod(shape[:-2]) == 1


def is_projection(op: Operation, ir: Editor) -> bool:
    """Whether it multiplies rows by a constant matrix, and adds at most a constant row."""
    if ir.kind(op) not in MATMULS or Product(ir.call(op)).transpose_a:
        return False
    (x, weight, *biases), width = op.operands, ir.shape(op.results[0])[-1:]
    rows = all(ir.shape(b)[-1:] == width == (math.prod(ir.shape(b)),) for b in biases)
    constant = all(map(ir.is_constant, (weight, *biases)))
    return constant and rows and len(ir.shape(x)) > 1 and is_matrix(weight, ir)


def siblings(op: Operation, ir: Editor) -> list[Operation]:
    """The projection, and the later ones of the same operand that compute alike."""

    def manner(each: Operation) -> tuple[object, ...]:
        product = Product(ir.call(each))
        dtypes = product.b.dtype, product.result.dtype
        return each.operands[0], dtypes, product.activation, product.compute_config

    if any(islice(op.operands[0].uses, _MOST_USERS, None)):
        return [op]
    later = [
        each
        for each in ir.users(op.operands[0])
        if ir.position(each) > ir.position(op) and ir.can_rewrite(each) and is_projection(each, ir)
    ]
    return [op, *(each for each in later if manner(each) == manner(op))]


class Columns(NamedTuple):
    """Some of a projection's columns, in `groups` of one size that zeros fill up to `stride`."""

    op: Operation
    start: int
    size: int
    groups: int = 1
    stride: int = 0

    @staticmethod
    def all_of(op: Operation, ir: Editor) -> Columns:
        return Columns(op, 0, ir.shape(op.results[0])[-1])

    def take(self, value: SSAValue, dim: int, ir: Editor) -> SSAValue:
        """From a weight or a bias, whose columns lie along `dim`."""
        shape = resized(ir.shape(value), dim, self.groups * self.size)
        taken = ir.slice(value, resized((0,) * len(shape), dim, self.start), shape)
        return spread(taken, dim, self.groups, self.stride or self.size, ir)


def spread(value: SSAValue, dim: int, groups: int, stride: int, ir: Editor) -> SSAValue:
    """Cuts a dimension into groups, and fills each up with zeros."""
    shape = ir.shape(value)
    if groups * stride == shape[dim]:
        return value
    before, after = shape[:dim], shape[dim + 1 :]
    grouped = ir.reshape(value, (*before, groups, shape[dim] // groups, *after))
    filled = padded(grouped, (*before, groups, stride, *after), ir)
    return ir.reshape(filled, (*before, groups * stride, *after))


def project(x: SSAValue, parts: Sequence[Columns], ir: Editor, activation: str = "") -> SSAValue:
    """One product with these columns side by side."""
    first = Product(ir.call(parts[0].op))
    dim, dtype = int(not first.transpose_b), first.result.dtype
    weights, biases = [], []
    biased = any(len(part.op.operands) > 2 for part in parts)
    for part in parts:
        weight, *bias = part.op.operands[1:]
        weight = ir.reshape(weight, ir.shape(weight)[-2:])
        if Product(ir.call(part.op)).transpose_b != first.transpose_b:
            weight = ir.permute(weight, (1, 0))
        weights.append(part.take(weight, dim, ir))
        if biased:
            row = (1, ir.shape(weight)[dim])
            whole = ir.reshape(ir.cast(bias[0], dtype), row) if bias else ir.full(row, 0.0, dtype)
            biases.append(part.take(whole, 1, ir))
    operands = [x, ir.concat(weights, dim), *([ir.concat(biases, 1)] if biased else [])]
    attrs = first.call.attrs.with_fields(activation=activation or first.activation or None)
    return ir.op(MATMULS[biased], *operands, dtype=dtype, **attrs)


def _if_clearly_cheaper(
    found: dict[SSAValue, SSAValue], old: Sequence[Operation], ir: Editor
) -> dict[SSAValue, SSAValue] | None:
    return found if ir.saving(found) > _LEAST_GAIN * sum(map(ir.cost, old)) else None


@rewrite("merge-matmuls", *MATMULS, stage=Stage.LATE)
def shared_operand(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    """One wide product and slices of it, in place of several narrow ones."""
    if op.operands[0].has_one_use() or not is_projection(op, ir):
        return None
    parts = [Columns.all_of(each, ir) for each in siblings(op, ir)]
    if len(parts) < 2 or any(part.size % TILE for part in parts[:-1]):
        return None
    wide, found = project(op.operands[0], parts, ir), dict[SSAValue, SSAValue]()
    *rows, _ = ir.shape(wide)
    for part, start in zip(parts, accumulate((p.size for p in parts), initial=0), strict=False):
        taken = ir.slice(wide, (*[0] * len(rows), start), (*rows, part.size))
        found[part.op.results[0]] = ir.reshape(taken, ir.shape(part.op.results[0]))
    return _if_clearly_cheaper(found, [part.op for part in parts], ir)


@rewrite("split-matmul", *MATMULS, stage=Stage.LATE)
def only_sliced(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    """A product for each slice of columns, which can then apply the slice's activation too."""
    users, shape = ir.users(op.results[0]), ir.shape(op.results[0])
    if not users or not all(ir.kind(each) in SLICES and ir.can_rewrite(each) for each in users):
        return None
    if not is_projection(op, ir):
        return None
    can_activate = ir.has(ir.kind(op), "activation") and not Product(ir.call(op)).activation
    found: dict[SSAValue, SSAValue] = {}
    for user in users:
        *rows, columns = Slice(ir.call(user)).ranges
        if rows != [range(size) for size in shape[:-1]] or columns.step != 1 or not columns:
            return None
        after = ir.only_user(user.results[0], *FUSABLE) if can_activate else None
        part, old = Columns(op, columns.start, len(columns)), (after or user).results[0]
        new = project(op.operands[0], [part], ir, ir.kind(after) if after else "")
        found[old] = ir.cast(ir.reshape(new, ir.shape(old)), ir.dtype(old))
    return _if_clearly_cheaper(found, [op], ir)


@rewrite("matmul-rows", *SLICES, stage=Stage.FUSE)
def only_some_rows(op: Operation, ir: Editor) -> SSAValue | None:
    """Multiplies just the rows that are used, such as each user's last token."""
    value = op.operands[0]
    reshape = ir.sole_producer(value, "reshape")
    matmul = ir.sole_producer(reshape.operands[0] if reshape else value, *MATMULS)
    if matmul is None or not ir.can_rewrite(matmul) or not is_projection(matmul, ir):
        return None
    x, (*rows, width), result = matmul.operands[0], ir.shape(value), ir.tensor(op.results[0])
    *taken, columns = Slice(ir.call(op)).ranges
    if not rows or width != ir.shape(matmul.results[0])[-1] or columns != range(width):
        return None
    depth, count = ir.shape(x)[-1], math.prod(map(len, taken))
    if not count or ir.dtype(matmul.results[0]) != result.dtype:
        return None
    ends = (*Slice(ir.call(op)).ends[:-1], depth)
    some = ir.remake(op, ir.reshape(x, (*rows, depth)), ends=ends, dtype=ir.dtype(x))
    inputs = dict.fromkeys((some, ir.reshape(some, (count, depth))))
    forms = (ir.remake(matmul, each, *matmul.operands[1:]) for each in inputs)
    return ir.cheapest(op, *(ir.reshape(form, result.shape) for form in forms))
