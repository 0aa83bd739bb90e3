"""The library's two forms of attention, and better calls for the attention that a file has."""

from __future__ import annotations

import math
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.ops.attention import Decode, Prefill
from xdsl_ttnn.ops.shapes import resized
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.simplifier.pattern import Stage, rewrite
from xdsl_ttnn.simplifier.patterns.fusion.algebra import scale
from xdsl_ttnn.simplifier.patterns.fusion.indexing import identity
from xdsl_ttnn.simplifier.patterns.fusion.softmax import filled, hidden_rows
from xdsl_ttnn.simplifier.patterns.fusion.terms import Term, View, if_cheaper, padded

_TOKEN_FIRST = (2, 0, 1, 3)  # decode attention's order: token, users, heads, size


class Inputs(NamedTuple):
    """Of `softmax(scale * q @ k + mask) @ v`, over users, heads, tokens and one more axis."""

    q: Term
    k: Term
    v: Term
    mask: SSAValue | None  # may have size 1 along any axis
    scale: float
    guarded: bool = False  # a query that sees no key must give zeros; the kernels give the mean


def _grouped(k: Term, v: Term) -> tuple[Term, Term]:
    """Keys and values without the copies of each head that neighbouring queries share."""
    runs = [each.index.axes[1][-1:] for each in (k, v)]
    copies = math.gcd(*(run[0].size if run and not run[0].stride else 1 for run in runs))

    def once(term: Term) -> Term | None:
        users, heads, *rest = term.shape
        split = term.reshaped((users, heads // copies, copies, *rest))
        return split and split.first(2).reshaped((users, heads // copies, *rest))

    keys, values = once(k), once(v)
    return (keys, values) if keys and values else (k, v)


def _caches(k: Term, v: Term) -> list[SSAValue]:
    """In the block float that both are stored in, if they are, and otherwise in bf16."""
    stored = {each.ir.dtype(each.value) for each in (k, v)}
    dtype = stored.pop() if len(stored) == 1 and "f32" not in stored else "bf16"
    return [each.build(dtype) for each in _grouped(k, v)]


def _stretched(mask: SSAValue, rows: int, columns: int, ir: Editor) -> SSAValue:
    """The kernels broadcast a mask only over its first two dimensions."""
    counts = [1, 1, rows // ir.shape(mask)[2], columns // ir.shape(mask)[3]]
    return ir.op("repeat", mask, repeat_dims=counts) if max(counts) > 1 else mask


def _zeroed(result: SSAValue, mask: SSAValue, ir: Editor) -> SSAValue:
    return ir.op("where", hidden_rows(mask, 3, ir), filled(0, result, ir), result)


def prefill(inputs: Inputs, ir: Editor) -> View | None:
    """Pads heads to whole tiles, and masked keys too, since the kernel attends to that padding."""
    q, k, v, mask, factor, guarded = inputs
    if not ir.has(Prefill.kind) or (guarded and mask is None):
        return None
    tokens, length = q.shape[2], k.shape[2]
    size = round_up(max(q.shape[3], v.shape[3]), TILE)
    keys = length if mask is None else round_up(length, TILE)
    query = padded(q.build("bf16"), (*q.shape[:3], size), ir)
    key, value = (padded(each, (*ir.shape(each)[:2], keys, size), ir) for each in _caches(k, v))
    whole = mask and _stretched(mask, tokens, length, ir)
    whole = whole and padded(whole, resized(ir.shape(whole), 3, keys), ir, -math.inf)
    result = ir.op(Prefill.kind, query, key, value, whole, is_causal=False, scale=factor)
    if guarded and mask:
        result = _zeroed(result, mask, ir)
    shape = *q.shape[:3], v.shape[3]
    return View(ir.slice(result, (0,) * 4, shape), identity(shape))


def decode(inputs: Inputs, ir: Editor) -> View | None:
    """For one token of each user. The kernel scales the mask too, so the query takes the scale."""
    q, k, v, mask, factor, guarded = inputs
    users, heads, tokens, size = q.shape
    if not ir.has(Decode.kind) or tokens > 1 or (guarded and mask is None):
        return None
    if size % TILE or k.shape[2] % TILE or k.shape != v.shape:
        return None
    query, whole = q.permuted(_TOKEN_FIRST).build("bf16"), None
    if mask is not None:
        by_head = Term.of(mask, ir).permuted((0, 2, 1, 3)).build("bf16")
        whole = _stretched(by_head, heads, k.shape[2], ir)
        if not _only_hides(Term.of(mask, ir)):
            query, factor = scale(query, factor, ir), 1.0
    result = ir.op(Decode.kind, query, *_caches(k, v), whole, is_causal=False, scale=factor)
    if guarded and mask:
        result = _zeroed(result, Term.of(mask, ir).permuted(_TOKEN_FIRST).build("bf16"), ir)
    return View(result, identity((users, heads, 1, size)))


def _only_hides(mask: Term) -> bool:
    """Whether a mask is the same at any scale."""
    numbers = [each.number for each in mask.operands("where")[1:]]
    return bool(numbers) and all(n is not None and (n == 0 or n < -1e30) for n in numbers)


@rewrite("grouped-heads", Prefill, Decode, stage=Stage.FUSE)
def repeated_keys_and_values(op: Operation, ir: Editor) -> SSAValue | None:
    query, key, value, *rest = op.operands
    k, v = _grouped(Term.of(key, ir), Term.of(value, ir))
    if k.shape == ir.shape(key):
        return None
    shared = k.build(ir.dtype(key)), v.build(ir.dtype(value))
    return ir.if_cheaper(op, ir.remake(op, query, *shared, *rest))


@rewrite("decode-attention", Prefill, stage=Stage.FUSE)
def one_query_token(op: Operation, ir: Editor) -> dict[SSAValue, SSAValue] | None:
    old = Prefill(ir.call(op))
    plain = not (old.is_causal or old.sliding_window_size or old.attention_sink)
    if old.query.shape[2] > 1 or not plain or old.query.dtype != "bf16":
        return None
    q, k, v, *masks = (Term.of(value, ir) for value in op.operands)
    if any(len(each.shape) != 4 for each in masks):
        return None
    mask = masks[0].compact().build("bf16") if masks else None
    made = decode(Inputs(q, k, v, mask, old.scale or q.shape[3] ** -0.5), ir)
    return made and if_cheaper(op, made, ir)
