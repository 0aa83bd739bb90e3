"""Softmax from its expansion, and the guard that zeroes the rows in which all is hidden."""

from __future__ import annotations

import math
from enum import Enum, auto

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops.norm import Softmax
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import (
    PRODUCTS,
    addends,
    product,
    reaches,
    scaled,
    times,
)
from xdsl_ttnn.simplifier.patterns.fusion.norms import precisely
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, comes_from


@rewrite("softmax", "divide", "multiply", stage=Stage.FUSE)
def exp_over_its_sum(op: Operation, ir: Editor) -> SSAValue | None:
    """`exp(x) / sum(exp(x))`. A shift of whole rows, as by their maximum, changes nothing."""
    if not reaches(op, ir, ("exp",), PRODUCTS, depth=2):
        return None
    whole = product(Term.of(op.results[0], ir))
    for total in whole.powers:
        for axis in reversed(range(len(total.shape))):
            powers = total.reduced(axis, "sum")
            rest = powers and powers.kind == "exp" and whole.over((powers, 1), (total, -1))
            if powers and rest:
                stable = ir.has("softmax", "numericStable")
                x = _unshifted(powers.input(), axis) if stable else powers.input()
                value = x.build(ir.dtype(op.results[0]))
                attrs = {"numericStable": stable or None, **precisely("softmax", ir)}
                softmax = ir.op("softmax", value, dimension=axis, **attrs)
                found = times(softmax, rest, ir)
                return found and ir.if_cheaper(op, found)
    return None


def _unshifted(term: Term, axis: int) -> Term:
    sides = addends(term)
    for (sign, x), (_, shift) in (sides, sides[::-1]) if sides else ():
        if sign > 0 and not shift.index.varies(axis):
            return x
    return term


def softmax_axis(term: Term) -> int | None:
    """The axis of the frame along which the term is a softmax."""
    if term.op is None or term.kind != "softmax":
        return None
    dim = Softmax(term.ir.call(term.op)).dimension
    return next((i for i in reversed(range(len(term.shape))) if term.lies_along(i, dim)), None)


class _Says(Enum):
    """Where a condition on the scores is true. A score of minus infinity is hidden."""

    HIDDEN = auto()
    SEEN = auto()
    ALL_HIDDEN = auto()
    ANY_SEEN = auto()


_OPPOSITES = {_Says.HIDDEN: _Says.SEEN, _Says.ALL_HIDDEN: _Says.ANY_SEEN}
_OPPOSITES |= {after: before for before, after in _OPPOSITES.items()}
_ROW_WISE = {
    ("sum", _Says.SEEN): _Says.ANY_SEEN,
    ("max", _Says.SEEN): _Says.ANY_SEEN,
    ("min", _Says.HIDDEN): _Says.ALL_HIDDEN,
}


def _meaning(condition: Term, scores: Term, axis: int) -> _Says | None:
    if inner := condition.reduced(axis, "sum", "max", "min"):
        said = _meaning(inner, scores, axis)
        return said and _ROW_WISE.get((condition.kind, said))
    operands = condition.operands("typecast", "logical_not", "eq", "ne", "gt")
    if condition.kind in ("eq", "ne") and operands and operands[0].number is not None:
        operands.reverse()
    if not operands:
        return None
    tested, against = operands[0], operands[1].number if operands[1:] else 0
    said = None
    if against == 0:
        said = _meaning(tested, scores, axis)
    elif against == -math.inf and tested == scores:
        said = _Says.SEEN
    elif against == -math.inf and tested.reduced(axis, "max") == scores:
        said = _Says.ANY_SEEN
    return _OPPOSITES[said] if said and condition.kind in ("eq", "logical_not") else said


def guarded_softmax(term: Term) -> Term | None:
    """The softmax, if the term is that with zeros in the rows that hold only minus infinity."""
    operands = term.operands("where")
    for place, meaning in ((2, _Says.ALL_HIDDEN), (1, _Says.ANY_SEEN)) if operands else ():
        softmax, axis = operands[place], softmax_axis(operands[place])
        if axis is None or operands[3 - place].number != 0:
            continue
        if _meaning(operands[0], softmax.input(), axis) == meaning:
            return softmax
    return None


def is_finite(term: Term, depth: int = 6) -> bool:
    """Whether no mask can have put minus infinity in it. Products are taken not to overflow."""
    if term.number is not None:
        return math.isfinite(term.number)
    _, term = scaled(term)
    if term.kind in ("matmul", "tanh", "eq", "ne", "gt", "ge", "lt", "le", "logical_not"):
        return True
    if term.kind == "typecast":  # from integers, since a term sees through the others
        return term.input().dtype[0] in "us"
    parts = term.operands("add", "subtract") or term.operands("where")[1:]
    return bool(parts and depth) and all(is_finite(part, depth - 1) for part in parts)


def hidden_rows(scores: SSAValue, axis: int, ir: Editor) -> SSAValue:
    """Where a row holds only minus infinity."""
    largest = ir.op("max", scores, dim_arg=[axis], keep_dim=True)
    return ir.op("eq", largest, filled(-math.inf, largest, ir))


def filled(number: float, like: SSAValue, ir: Editor) -> SSAValue:
    """One number, to broadcast against a value."""
    return ir.full((1,) * len(ir.shape(like)), number, ir.dtype(like))


@rewrite("safe-softmax", "where", stage=Stage.FUSE)
def guard_around_softmax(op: Operation, ir: Editor) -> SSAValue | None:
    """Drops the guard if no row can be hidden. Otherwise it tests each row's maximum."""
    if not any(comes_from(value, ir, "softmax") for value in op.operands[1:]):
        return None
    softmax, dtype = guarded_softmax(Term.of(op.results[0], ir)), ir.dtype(op.results[0])
    if softmax is None or (axis := softmax_axis(softmax)) is None:
        return None
    value = softmax.build(dtype)
    if is_finite(softmax.input()):
        return value
    if reaches(op, ir, ("max",), ("eq",), depth=2):
        return None
    hidden = hidden_rows(softmax.input().build(dtype), axis, ir)
    return ir.if_cheaper(op, ir.op("where", hidden, filled(0, value, ir), value))
