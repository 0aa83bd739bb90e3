"""Mean, RMS norm and layer norm from their expansions."""

from __future__ import annotations

import math
from typing import Any

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.ops.norm import RowNorm
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.ops.reduction import Reduction
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import (
    POWERS,
    PRODUCTS,
    addends,
    arithmetic,
    as_power,
    is_about,
    product,
    reaches,
    scaled,
    shifted,
    times,
)
from xdsl_ttnn.simplifier.patterns.fusion.terms import (
    Term,
    comes_from,
    in_frame_of,
    in_place_of,
    is_float,
)

NORMS = ("layer_norm", "rms_norm")
_ROOTS = ("rsqrt", "sqrt", *POWERS)
_PRECISE = Record(
    "device_compute_kernel_config",
    math_fidelity="hifi4",
    math_approx_mode=False,
    fp32_dest_acc_en=True,
    packer_l1_acc=True,
)


def precisely(kind: str, ir: Editor) -> dict[str, Any]:
    """Attributes that make an op sum in f32 and approximate nothing, as `layer_norm` does."""
    return {"compute_config": _PRECISE} if ir.has(kind, "compute_config") else {}


@rewrite("mean", "multiply", "divide", stage=Stage.FUSE)
def sum_over_count(op: Operation, ir: Editor) -> SSAValue | None:
    if not any(comes_from(value, ir, "sum") for value in op.operands):
        return None
    factor, total = scaled(Term.of(op.results[0], ir))
    if total.op is None or total.kind != "sum" or not is_float(total.dtype):
        return None
    x, summed = total.op.operands[0], Reduction(ir.call(total.op))
    if not is_about(factor * math.prod(ir.shape(x)[dim] for dim in summed.dims), 1, total.dtype):
        return None
    mean = ir.op("mean", x, result=summed.result.shape, **ir.attrs(total.op))
    return in_place_of(total, mean, op)


def _mean(term: Term, axis: int) -> tuple[float, Term] | None:
    """The term as a number times the mean of another along an axis."""
    factor, total = scaled(term)
    x = total.reduced(axis, "sum", "mean")
    if x is None:
        return None
    return factor * (x.shape[axis] if total.kind == "sum" else 1), x


def _is_mean(term: Term, x: Term, axis: int, sign: float = 1) -> bool:
    mean = _mean(term, axis)
    if mean is None:
        return False
    inner, summed = (1.0, x) if mean[1] == x else scaled(mean[1])
    return summed == x and is_about(mean[0] * inner, sign, term.dtype)


def _squared(term: Term) -> Term | None:
    if (power := as_power(term)) and power[1] == 2:
        base = power[0]
    elif (operands := arithmetic(term, "multiply")) and operands[0] == operands[1]:
        base = operands[0]
    else:
        return None
    return (arithmetic(base, "abs") or [base])[0]


def _mean_square(term: Term, axis: int) -> tuple[float, Term] | None:
    """The term as a number times the mean of the square of another."""
    if mean := _mean(term, axis):
        inner, square = scaled(mean[1])
        if x := _squared(square):
            return mean[0] * inner, x
    return None


def _uncentred(term: Term, axis: int) -> Term | None:
    """`x`, if the term is `x - mean(x)`."""
    sides = addends(term)
    for (first, x), (sign, mean) in (sides, sides[::-1]) if sides else ():
        if first > 0 and _is_mean(mean, x, axis, -sign):
            return x
    return None


def _variance_by_moments(term: Term, axis: int) -> Term | None:
    """`x`, if the term is `mean(x * x) - mean(x) ** 2`, which may be kept from going negative."""
    operands = arithmetic(term, "relu", "maximum")
    if len(rest := [each for each in operands if each.number != 0]) == 1:
        term = rest[0]
    sides = addends(term)
    for (first, moment), (sign, square) in (sides, sides[::-1]) if sides else ():
        second, (factor, square) = _mean_square(moment, axis), scaled(square)
        if second and is_about(first * second[0], 1, moment.dtype) and sign * factor == -1:
            mean = _squared(square)
            return second[1] if mean and _is_mean(mean, second[1], axis) else None
    return None


def _normalized(op: Operation, ir: Editor, kind: str) -> SSAValue | None:
    """Matches `x / sqrt(c * mean(x * x) + epsilon)`, times anything else.

    A layer norm's `x` is centred. Any `c` goes into epsilon and the scale, which covers unbiased
    variances and L2 norms too.
    """
    if not ir.has(kind) or not reaches(op, ir, _ROOTS, PRODUCTS):
        return None
    result, dtype = Term.of(op.results[0], ir), ir.dtype(op.results[0])
    powers = product(result).powers
    for root, power in powers.items():
        base = as_power(root)
        if base is None or base[1] * power != -0.5:
            continue
        variance, epsilon = shifted(base[0])
        for axis in reversed(range(len(result.shape))) if epsilon >= 0 else ():
            if result.shape[axis] == 1 or root.index.varies(axis):
                continue
            factor, spread = _mean_square(variance, axis) or (1.0, None)
            x = spread and (spread if kind == "rms_norm" else _uncentred(spread, axis))
            if spread is None and kind == "layer_norm":
                x = _variance_by_moments(variance, axis)
                spread = x and next((t for t in powers if _uncentred(t, axis) == x), None)
            if x is None or spread is None or factor <= 0:
                continue
            if rest := product(result, spread.__eq__).over((spread, 1), (root, power)):
                factor = 1 if is_about(factor, 1, variance.dtype) else factor
                norm = _norm(kind, x, axis, epsilon / factor, dtype)
                found = times(norm, rest._replace(factor=rest.factor / math.sqrt(factor)), ir)
                return found and ir.if_cheaper(op, found)
    return None


def _norm(kind: str, x: Term, axis: int, epsilon: float, dtype: str) -> SSAValue:
    """The library normalizes only rows, so another axis is moved last and back."""
    ir, rank = x.ir, len(x.shape)
    order = [*range(axis), *range(axis + 1, rank), axis]
    norm = ir.op(kind, x.permuted(order).build(dtype), epsilon=epsilon, **precisely(kind, ir))
    return ir.permute(norm, [order.index(dim) for dim in range(rank)])


@rewrite("layer-norm", "multiply", "divide", stage=Stage.FUSE)
def over_standard_deviation(op: Operation, ir: Editor) -> SSAValue | None:
    return _normalized(op, ir, "layer_norm")


@rewrite("rms-norm", "multiply", "divide", stage=Stage.FUSE)
def over_root_mean_square(op: Operation, ir: Editor) -> SSAValue | None:
    return _normalized(op, ir, "rms_norm")


@rewrite("norm-affine", "multiply", "add", stage=Stage.FUSE)
def row_after_norm(op: Operation, ir: Editor) -> SSAValue | None:
    """One row that multiplies a norm becomes its weight, and one that is added its bias."""
    for side, value in enumerate(op.operands):
        if not comes_from(value, ir, *NORMS):
            continue
        operands = Term.of(op.results[0], ir).operands("multiply", "add")
        norm = operands[side]
        if norm.op is None or norm.kind not in NORMS or not norm.has_one_user:
            continue
        row = row_beside(norm, op, 1 - side)
        old, dtype = RowNorm(ir.call(norm.op)), ir.dtype(op.results[0])
        given = {key: old.pick(key, norm.op.operands) for key in ("weight", "bias")}
        role = "weight" if ir.kind(op) == "multiply" else "bias"
        if row is None or given["bias"] or given[role] or (role == "bias" and not given["weight"]):
            continue
        given[role] = row.build(dtype)
        if role == "bias" and given["weight"]:
            given["weight"] = ir.cast(given["weight"], dtype)
        x = Term.of(norm.op.operands[0], ir).build(dtype)
        attrs = ir.attrs(norm.op).with_fields(**{SEGMENT_SIZES: None})
        return in_place_of(norm, ir.op(norm.kind, x, **given, **attrs), op)
    return None


def row_beside(source: Term, op: Operation, side: int) -> Term | None:
    """An operand of the op as a vector, if it is the same for each row of the other's source."""
    result = in_frame_of(source, op)
    operands = result.operands(result.kind) if result and result.shape else []
    return _row(operands[side]) if operands else None


def _row(term: Term) -> Term | None:
    ir, (*rows, width) = term.ir, term.shape
    if term.index.varies_only(-1):
        return term.first(*range(len(rows))).reshaped([width])
    if term.op is None or term.kind != "concat" or not term.is_constant:
        return None
    # Constants are often repeated first, and joined afterwards.
    if not term.lies_along(-1, -1) or not term.lies_along(-1, ir.attrs(term.op)["dim"]):
        return None
    parts = [row for value in term.op.operands if (row := _row(Term.of(value, ir)))]
    if len(parts) < len(term.op.operands):
        return None
    return Term.of(ir.concat([part.build(ir.dtype(term.value)) for part in parts], 0), ir)


@rewrite("narrow-norm", "typecast", stage=Stage.FUSE)
def norm_between_casts(op: Operation, ir: Editor) -> SSAValue | None:
    """A norm or softmax in f32, from bf16 and back, takes bf16 and only sums in f32."""
    if ir.dtype(op.results[0]) != "bf16" or not comes_from(op.operands[0], ir, *NORMS, "softmax"):
        return None
    norm = Term.of(op.results[0], ir)
    if norm.op is None or norm.kind not in (*NORMS, "softmax") or ir.dtype(norm.value) != "f32":
        return None
    operands = [Term.of(value, ir) for value in norm.op.operands]
    precise = precisely(norm.kind, ir)
    if any(each.dtype != "bf16" for each in operands) or not (precise or norm.kind == "layer_norm"):
        return None
    narrow = [each.build("bf16") for each in operands]
    return in_place_of(norm, ir.remake(norm.op, *narrow, dtype="bf16", **precise), op)
