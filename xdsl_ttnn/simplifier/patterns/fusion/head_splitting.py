"""One op in place of the slices, reshapes and permutes that cut projections into heads."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.ops.attention import SplitQKV, SplitQKVDecode
from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.ops.movement import Pad
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.indexing import Index, Run, identity, through
from xdsl_ttnn.simplifier.patterns.fusion.norms import NORMS
from xdsl_ttnn.simplifier.patterns.fusion.projections import (
    MATMULS,
    Columns,
    is_projection,
    project,
    siblings,
)
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, View, replacing
from xdsl_ttnn.simplifier.patterns.movement import PERMUTES, SLICES

_CUTTING = ("reshape", "typecast", *PERMUTES, *SLICES)


class _Heads(NamedTuple):
    """A value that holds a run of a product's columns, head by head."""

    value: SSAValue
    columns: Columns
    at: Index  # into those columns of all rows
    norm: Operation | None  # its only user, if that normalizes each head
    pad: Operation | None  # its only user, if that fills each head up to whole tiles


def _heads_in(value: SSAValue, product: Operation, ir: Editor) -> list[_Heads] | None:
    """Where the views of a value end, if each of them ends in heads."""
    users = ir.users(value)
    if users and all(ir.kind(each) in _CUTTING and ir.can_rewrite(each) for each in users):
        further = [_heads_in(each.results[0], product, ir) for each in users]
        if all(further):
            return [heads for each in further for heads in each or ()]
    heads = _as_heads(value, product, ir)
    return [heads] if heads else None


def _as_heads(value: SSAValue, product: Operation, ir: Editor) -> _Heads | None:
    term, (*batch, width) = Term.of(value, ir).unsliced(), ir.shape(product.results[0])
    rows, start = math.prod(batch), term.index.offset
    taken = math.prod(term.shape) // rows
    if term.op is not product or start >= width or not taken:
        return None
    across = through(Index(term.index.axes), (Run(rows, 0), Run(width, 1)))
    index = through(Index(term.index.axes), (Run(rows, taken), Run(width, 1)))
    if not (across and across.covers(taken) and index and index.covers(rows * taken)):
        return None
    size = next((run.size for run in across.runs if run.stride == 1), 1)
    whole = index.axes[-1:] == ((Run(size, 1),),)
    norm = ir.only_user(value, *NORMS) if whole else None
    norm = norm if norm and all(map(ir.is_constant, norm.operands[1:])) else None
    pad = ir.only_user(value, "pad") if whole else None
    if pad and not _fills_tiles(Pad(ir.call(pad))):
        pad = None
    if size % TILE and not pad:
        return None
    columns = Columns(product, start, size, taken // size, round_up(size, TILE))
    return _Heads(value, columns, index, norm, pad)


def _fills_tiles(pad: Pad) -> bool:
    size = pad.input.shape[-1]
    return (
        not pad.value
        and not any(pad.padding[:-1])
        and size + pad.padding[-1] == round_up(size, TILE)
    )


def _query_key_value(op: Operation, own: list[_Heads], ir: Editor) -> list[_Heads] | None:
    """Three sets of heads of one size. The two smaller stand last, and must be equal."""
    found = list(own)
    for other in siblings(op, ir)[1:] if is_projection(op, ir) else ():
        more = _heads_in(other.results[0], other, ir) or []
        found += more if all(each.columns.size == found[0].columns.size for each in more) else []
    if len(found) != 3 or len({each.columns.size for each in found}) > 1:
        return None
    q, k, v = sorted(found, key=lambda each: (-each.columns.groups, each.columns.start))
    fits = k.columns.groups == v.columns.groups and q.columns.groups % k.columns.groups == 0
    return [q, k, v] if fits else None


def _fused(op: Operation, columns: list[Columns], shape: list[int], ir: Editor) -> list[SSAValue]:
    """Ways to have all heads side by side, in rows of this shape."""
    *starts, width = accumulate((each.groups * each.stride for each in columns), initial=0)
    in_order = [(c.op, c.start, c.size) for c in columns] == [
        (op, s, columns[0].stride) for s in starts
    ]
    if in_order and width == ir.shape(op.results[0])[-1]:
        # The new ops come before the old product, so they need one of their own.
        return [ir.reshape(ir.remake(op, *op.operands), (*shape, width))]
    pads = columns[0].size < columns[0].stride  # an activation would not leave the zeros alone
    if not is_projection(op, ir) or (pads and Product(ir.call(op)).activation):
        return []
    x = op.operands[0]
    inputs = [x, Term.of(x, ir).reshaped((*shape, ir.shape(x)[-1]))]
    values = [x, *(each.build(ir.dtype(x)) for each in inputs[1:] if isinstance(each, Term))]
    return [ir.reshape(project(v, columns, ir), (*shape, width)) for v in dict.fromkeys(values)]


def _replacements(
    parts: Sequence[_Heads], split: Sequence[SSAValue], tokens: int, ir: Editor
) -> dict[SSAValue, SSAValue] | None:
    """`split` holds [users, heads, tokens, size], or with one token [1, users, heads, size]."""
    found: dict[SSAValue, SSAValue] = {}
    for part, new in zip(parts, split, strict=False):
        size, heads = part.columns.size, part.columns.groups
        users = math.prod(ir.shape(part.value)) // (tokens * heads * size)
        by_row = identity((users, heads, tokens, size)).permuted((0, 2, 1, 3))
        old, index = part.value, through(part.at, by_row.runs)
        if index is None:
            return None
        if part.pad:
            old, shape = part.pad.results[0], ir.shape(part.value)
            if index != identity(shape):
                return None
            index = identity(ir.shape(old))
        elif part.norm:
            old, new = part.norm.results[0], ir.cast(new, ir.dtype(old))
            new = ir.remake(part.norm, new, *part.norm.operands[1:])
        found |= replacing(old, View(new, index), ir)
    return found


def _forms(
    op: Operation, parts: Sequence[_Heads], ir: Editor
) -> Iterator[dict[SSAValue, SSAValue] | None]:
    rows, first = math.prod(ir.shape(op.results[0])[:-1]), parts[0].columns
    # The library always splits three ways, so a lone set gets two heads that nothing reads.
    columns = [*(part.columns for part in parts), *[first._replace(groups=1)] * (3 - len(parts))]
    counts: dict[str, Any] = {"num_heads": first.groups, "num_kv_heads": columns[1].groups}
    step = first.groups * first.size
    tokens = next((run.size for run in parts[0].at.runs if run.stride == step), 1)
    for fused in _fused(op, columns, [rows // tokens, tokens], ir) if ir.has(SplitQKV.kind) else ():
        yield _replacements(parts, ir.multi_op(SplitQKV.kind, fused, **counts), tokens, ir)
    if rows <= TILE and ir.has(SplitQKVDecode.kind):
        for fused in _fused(op, columns, [1, 1, rows], ir)[:1]:
            yield _replacements(parts, ir.multi_op(SplitQKVDecode.kind, fused, **counts), 1, ir)


@rewrite("split-heads", *MATMULS, stage=Stage.LATE)
def projections_into_heads(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    """Queries, keys and values come from one product, which separate ones are merged into.

    A norm of each head moves behind the split. Padding of each head moves into the weights.
    """
    is_empty = min(ir.shape(op.results[0]), default=0) == 0
    own = None if is_empty else _heads_in(op.results[0], op, ir)
    if not own:
        return None
    lone = own if len(own) == 1 and own[0].columns.groups > 1 else None
    parts = _query_key_value(op, own, ir) or lone
    best = max(filter(None, _forms(op, parts, ir) if parts else ()), key=ir.saving, default=None)
    return best if best and ir.saving(best) > 0 else None
