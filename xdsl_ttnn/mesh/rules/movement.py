"""Ops that rearrange, select or repeat elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.sharding import parts_of
from xdsl_ttnn.mesh.resharding.window import Window
from xdsl_ttnn.mesh.rules.padding import global_indices
from xdsl_ttnn.mesh.rules.rule import FUSED, Emitter, Rule, RuleTable, Site, numbered, part
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.movement import (
    Concat,
    Embedding,
    Gather,
    Pad,
    Permute,
    Repeat,
    RepeatInterleave,
    Reshape,
    Scatter,
    Slicing,
    Transpose,
)
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized

_EXACT_IN_F32 = 1 << 24


def _shared_factors(before: Shape, after: Shape) -> tuple[list[str], list[str], dict[str, int]]:
    """The factors of two shapes with the same elements, and the sizes of those that regroup."""
    left: list[list[str]] = [[] for _ in before]
    right: list[list[str]] = [[] for _ in after]
    exact: dict[str, int] = {}
    # How many elements the dimensions before each one, and its factors so far, account for.
    reached = [[math.prod(side[:dim]) for dim in range(len(side))] for side in (before, after)]
    for i, j in product(range(len(before)), range(len(after))):
        start = reached[0][i]
        end = math.gcd(math.prod(before[: i + 1]), math.prod(after[: j + 1]))
        if start == reached[1][j] and end > start:
            name = f"r{i}_{j}"
            left[i].append(name)
            right[j].append(name)
            reached[0][i] = reached[1][j] = end
            if not before[i] == after[j] == end // start:
                exact[name] = end // start
    return ["*".join(d) or "." for d in left], ["*".join(d) or "." for d in right], exact


def _reshape(op: Reshape) -> Rule:
    before, after, exact = _shared_factors(op.input.shape, op.result.shape)
    left, right = ({word.partition("*")[0] for word in side} for side in (before, after))
    majors = tuple(factor for factor in exact if factor in left and factor in right)
    return Rule.of(op.call, [before], [after], exact=exact, regrouped=majors, emit=_emit_reshape)


def _emit_reshape(site: Site) -> Sequence[Handle]:
    return site.keep(shape=site.results[0].shape)


def _permute(op: Permute | Transpose) -> Rule:
    dims = numbered(len(op.input.shape))
    return Rule.of(op.call, [dims], [[dims[index] for index in op.permutation]])


def _changed(call: Call) -> list[int]:
    sizes = zip(*(tensor.shape for tensor in (*call.operands, *call.results)), strict=True)
    return [dim for dim, each in enumerate(sizes) if len(set(each)) > 1]


def _unchanged(call: Call, never: Sequence[int] = (), **options: Any) -> Rule:
    """Splits the dimensions whose size all tensors share."""
    dims = numbered(len(call.results[0].shape), [*_changed(call), *never])
    return Rule.of(call, [dims] * len(call.operands), [dims], **options)


def _shifted(
    call: Call,
    dim: int,
    start: int,
    emit: Emitter,
    fill: float = 0.0,
    parts: Shape = (),
    factors: Sequence[str] = (),
) -> Rule:
    """The result is a range of the operands along one dimension, which may be split too.

    If that consists of `parts`, `factors` tells what each operand and the result has of it.
    """
    sizes, extent = tuple(t.shape[dim] for t in call.operands), call.results[0].shape[dim]
    dims, divisor = numbered(len(call.results[0].shape)), math.gcd(extent, *sizes)
    alike = len({(t.dtype, t.placement) for t in (*call.operands, *call.results)}) == 1
    sends = divisor > 1 and alike and call.results[0].placement.memory == "dram"
    if not sends and not parts:
        return _unchanged(call, [dim], emit=emit)
    factor, dim = FUSED if parts else dims[dim], dim % len(dims)
    names = factors if parts else [factor] * (len(sizes) + 1)
    *operands, result = ([*dims[:dim], name, *dims[dim + 1 :]] for name in names)
    return Rule.of(
        call,
        operands,
        [result],
        exact={factor: divisor} if sends else {},
        emit=lambda site: [own] if (own := site.windows()) else emit(site),
        window=Window(factor, sizes, start, extent, fill=fill) if sends else None,
        parts=parts,
    )


def _concat(op: Concat) -> Rule:
    sizes = tuple(tensor.shape[op.dim] for tensor in op.inputs)
    parts, factors = sizes if min(len(sizes), *sizes) > 1 else (), map(part, range(len(sizes)))
    return _shifted(op.call, op.dim, 0, Site.keep, parts=parts, factors=[*factors, FUSED])


def sliced_range(call: Call) -> tuple[int, range] | None:
    """The dimension and the range of a slice that takes one range of one dimension."""
    op = view(call)
    if not isinstance(op, Slicing) or set(op.step) != {1} or len(changed := _changed(call)) != 1:
        return None
    return changed[0], op.ranges[changed[0]]


def slice_rule(op: Slicing, parts: Shape = ()) -> Rule:
    """`parts` are those of a fused dimension, if the slice takes one of them."""
    if (taken := sliced_range(call := op.call)) is None:
        return _unchanged(
            call, [dim for dim, step in enumerate(op.step) if step != 1], emit=_emit_slice
        )
    dim, start = taken[0], taken[1].start
    index = [*accumulate(parts, initial=0)].index(start) if parts else 0

    def emit(site: Site) -> Sequence[Handle]:
        if (own := parts_of(axes := site.split.axes([FUSED]))) is None:
            return _emit_slice(site)
        held, shape = own.pieces(sum(parts), site.split.mesh.size(axes)), site.results[0].shape
        begin = sum(held[:index])
        begins, ends = (
            resized((0,) * len(shape), dim, begin),
            resized(shape, dim, begin + shape[dim]),
        )
        return site.keep(begins=begins, ends=ends)

    return _shifted(call, dim, start, emit, parts=parts, factors=[FUSED, part(index)])


def _emit_slice(site: Site) -> Sequence[Handle]:
    begins, ends = list(Slicing(site.call).begins), list(Slicing(site.call).ends)
    for dim, factors in enumerate(site.rule.operands[0]):
        if site.split.axes(factors):
            begins[dim], ends[dim] = 0, site.operands[0].shape[dim]
    return site.keep(begins=tuple(begins), ends=tuple(ends))


def _pad(op: Pad) -> Rule:
    padded = [dim for dim, amounts in enumerate(op.sides) if any(amounts)]
    if len(padded) != 1:
        return _unchanged(op.call, padded)
    return _shifted(op.call, padded[0], -op.sides[padded[0]][0], Site.keep, op.value)


def _gather_or_scatter(op: Gather | Scatter) -> Rule | None:
    """Padding could hold indices that are out of range, so splits must be even."""
    call = op.call
    if len({len(tensor.shape) for tensor in (*call.operands, *call.results)}) > 1:
        return None
    shape = call.results[0].shape
    exact = dict(zip(numbered(len(shape)), shape, strict=True))
    return _unchanged(call, [op.dim], exact=exact)


def _repeat(op: Repeat) -> Rule:
    """Each device broadcasts a dimension of size 1 to its own piece only."""
    shape, counts = op.input.shape, op.repeat_dims
    dims = numbered(len(shape), [d for d, size in enumerate(shape) if min(size, counts[d]) > 1])
    return Rule.of(op.call, [dims], [dims], emit=_emit_repeat)


def _emit_repeat(site: Site) -> Sequence[Handle]:
    pairs = zip(site.results[0].shape, site.operands[0].shape, strict=True)
    return site.keep(repeat_dims=tuple(after // before for after, before in pairs))


def _repeat_interleave(op: RepeatInterleave) -> Rule:
    dims = numbered(len(op.input.shape))
    return Rule.of(op.call, [dims], [dims], exact={dims[op.dim]: op.input.shape[op.dim]})


def _embedding(op: Embedding) -> Rule | None:
    """Padding could hold indices that are out of range, so those split evenly."""
    call, indices, table = op.call, op.input.shape, op.weight.shape
    if math.prod(table[:-2]) > 1:
        return None
    before, after, exact = _shared_factors(indices, call.results[0].shape[:-1])
    exact |= {f: n for f, n in zip(before, indices, strict=True) if f not in exact and "*" not in f}
    rows = "rows" if table[-2] <= _EXACT_IN_F32 else "."
    operands, result = [before, [rows, "e"]], [*after, "e"]
    return Rule.of(call, operands, [result], exact=exact, emit=_look_up, pads_harmlessly=True)


def _look_up(site: Site) -> Sequence[Handle]:
    """With the table's rows split, a device gives zeros for the rows that others hold."""
    if not (axes := site.split.axes(["rows"])):
        return site.keep()
    local, (indices, table) = site.local, site.operands
    held, wanted = table.shape[-2], local.cast(local.to_layout(indices, True), "f32")
    place = global_indices(local, site.split.mesh, axes, (1,) * len(wanted.shape))
    first = local.op("multiply", place, local.scalar(float(held), place))
    shifted = local.op("subtract", wanted, first)
    clamped = local.op("clamp_scalar", shifted, min=0.0, max=held - 1.0)
    own = local.to_layout(local.cast(clamped, indices.tensor.dtype), indices.tensor.tiled)
    (rows,) = local.keep(site.call.kind, site.call.attrs, [own, table], site.results)
    tiles = local.to_layout(rows, True)
    here = local.cast(local.op("eq", shifted, clamped), tiles.tensor.dtype)
    operands = [local.reshape(here, (*tiles.shape[:-1], 1)), tiles, local.scalar(0.0, tiles)]
    return [local.to_layout(local.op("where", *operands), rows.tensor.tiled)]


RULES: RuleTable = {
    "reshape": _reshape,
    "permute": _permute,
    "transpose": _permute,
    "concat": _concat,
    "slice": slice_rule,
    "slice_static": slice_rule,
    "pad": _pad,
    "gather": _gather_or_scatter,
    "scatter": _gather_or_scatter,
    "repeat": _repeat,
    "repeat_interleave": _repeat_interleave,
    "embedding": _embedding,
}
