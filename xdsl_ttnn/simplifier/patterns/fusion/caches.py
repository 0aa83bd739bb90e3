"""Cache fills that take one user each, where a call can serve all users."""

from __future__ import annotations

import math

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.ops.attention import FillCache, PagedUpdateCache
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.indexing import Index, Run
from xdsl_ttnn.simplifier.patterns.fusion.terms import VIEWS, Term, View


def _fills(last: Operation, ir: Editor) -> list[Operation]:
    """A fill for each user, if they are the last uses of the cache up to this op."""
    cache = last.operands[0]
    users = ir.shape(cache)[0]
    uses = ir.users(cache)
    earlier = uses[: uses.index(last) + 1]
    fills = earlier[-users:]
    # A view of the cache could be read between two fills.
    if isinstance(cache.owner, Operation) or any(ir.kind(op) in VIEWS for op in earlier):
        return []
    if any(ir.kind(op) != FillCache.kind or op.operands[0] is not cache for op in fills):
        return []
    fills.sort(key=lambda op: FillCache(ir.call(op)).batch_offset)
    offsets = [FillCache(ir.call(op)).batch_offset for op in fills]
    return fills if offsets == list(range(users)) and all(map(ir.can_rewrite, fills)) else []


def _stacked(parts: list[Term], ir: Editor) -> Term | None:
    """The tensor whose users these are, in their order."""
    places, views = [dict(part.views) for part in parts], []
    for value, first in parts[0].views:
        step = places[1][value].offset if value in places[1] else 0
        whole = first.with_axis(0, [Run(len(parts), step)])
        in_turn = all(at.get(value) == Index(first.axes, i * step) for i, at in enumerate(places))
        if step and in_turn and whole.covers(math.prod(ir.shape(value))):
            views.append(View(value, whole))
    return Term(ir, views, ()) if views else None


@rewrite("batch-cache-fills", FillCache, stage=Stage.LATE)
def fill_for_each_user(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    """`fill_cache` writes all tokens of one user, and `paged_update_cache` one token of all users.

    So with fewer tokens than users, the second takes fewer calls, and with one token just one.
    """
    cache, fill = op.operands[0], FillCache(ir.call(op))
    (users, *_), (_, heads, tokens, size) = fill.cache.shape, fill.input.shape
    if tokens >= users or fill.batch_offset not in (0, users - 1):
        return None
    fills = _fills(op, ir) if ir.has(PagedUpdateCache.kind) else []
    whole = fills and _stacked([Term.of(each.operands[1], ir).unsliced() for each in fills], ir)
    if not whole:
        return None
    by_token = whole.permuted((2, 0, 1, 3)).build("f32" if fill.input.dtype == "f32" else "bf16")
    for token in range(tokens):
        rows = ir.slice(by_token, (token, 0, 0, 0), (1, users, heads, size))
        ir.multi_op(
            PagedUpdateCache.kind, cache, rows, ir.full((users,), token, "si32", tiled=False)
        )
    for each in fills:
        ir.drop(each)
    return {} if ir.saving({}) > 0 else None
