"""Attention, its heads, rotary embedding and cache fills."""

import math

from benchmarks.planted.graph import plant
from benchmarks.planted.plants.formulas import (
    commuted,
    guarded,
    hiding_mask,
    minus,
    needs,
    softmax,
    spread,
    times,
)
from benchmarks.planted.plants.products import projected

SDPA = "scaled_dot_product_attention"


def _repeated(g, x, copies, tiled=False):
    """Each head next to its copies, or with `tiled` all heads over again."""
    users, heads, *rest = x.shape
    if tiled:
        return g.op("repeat", x, repeat_dims=(1, copies, 1, 1))
    if g.pick(True, False):
        return g.op("repeat_interleave", x, repeats=copies, dim=1)
    wide = g.op("repeat", g.reshape(x, (users, heads, 1, *rest)), repeat_dims=(1, 1, copies, 1, 1))
    return g.reshape(wide, (users, heads * copies, *rest))


def _product(g, a, b, flipped=False):
    """Of [users, heads] matrices, on those two dimensions or on one."""
    if flipped and g.pick(True, False):
        b, flipped = g.permute(b, (0, 1, 3, 2)), False
    batch = a.shape[:2]
    if g.pick(True, False):
        a, b = (g.reshape(x, (math.prod(batch), *x.shape[2:])) for x in (a, b))
    y = g.op("matmul", a, b, transpose_b=flipped)
    return g.reshape(y, (*batch, *y.shape[-2:]))


def _attention(g, tokens, length, size):
    needs(g, 2)
    users, heads, copies = g.pick(1, 2), g.pick(2, 3), g.pick(1, 2)
    fault, wide = g.fault("f32", "axis", "negative", "gated"), g.pick("bf16", "f32")
    dtype, wide = ("f32", "f32") if fault == "f32" else ("bf16", wide)
    q = g.input((users, heads * copies, tokens, size), dtype)
    k, v = (_repeated(g, g.input((users, heads, length, size), dtype), copies) for _ in "kv")
    q, k, v = (g.cast(x, wide) for x in (q, k, v))
    scale, place = (-1 if fault == "negative" else 1) / 16, g.pick("q", "k", "both", "scores")
    q = times(g, q, scale if place == "q" else 4 * scale) if place in ("q", "both") else q
    k = times(g, k, scale if place == "k" else 1 / 4) if place in ("k", "both") else k
    scores = g.tap(_product(g, q, k, flipped=True))
    scores = times(g, scores, scale) if place == "scores" else scores
    masking = g.pick(None, "added", "filled", "guarded")
    shape = (g.pick(1, users), g.pick(1, q.shape[1]), g.pick(1, tokens), length)
    if masking == "filled":
        seen = g.op("gt", g.input(shape, wide), g.number(-0.5, dtype=wide))
        scores = g.op("where", seen, scores, g.number(-1e30, (1, 1, 1, 1), wide))
    elif masking:
        mask = hiding_mask(g, shape, "bf16") if masking == "guarded" else g.input(shape, "bf16")
        scores = commuted(g, "add", scores, spread(g, g.cast(mask, wide), scores.shape))
    dim = 1 if fault == "axis" else -1
    if masking or g.pick(True, False):
        weights = g.op("softmax", scores, dimension=dim, numericStable=True)
    else:
        weights = softmax(g, scores, dim)
    weights = guarded(g, scores, weights) if masking == "guarded" else weights
    weights = (
        g.op("multiply", weights, g.input(weights.shape, wide)) if fault == "gated" else weights
    )
    return g.cast(_product(g, weights, v), dtype)


@plant("attention", always=False)
def prefill(g):
    return _attention(g, g.pick(17, 64, 96), g.pick(50, 64, 96), g.pick(32, 48, 64))


@plant("attention", always=False)
def decode(g):
    return _attention(g, 1, g.pick(64, 96), 64)


def _query_and_caches(g, tokens, copies, tiled=False):
    needs(g, 2)
    users = g.pick(1, 2, 4)
    k, v = (_repeated(g, g.input((users, 2, 128, 64), "bf16"), copies, tiled) for _ in "kv")
    q = g.reshape(
        g.input((1, users, 2 * copies * tokens, 64), "bf16"), (users, 2 * copies, tokens, 64)
    )
    mask = g.input((g.pick(1, users), g.pick(1, 2 * copies), tokens, 128), "bf16")
    return q, g.tap(k), v, g.pick(mask, None)


@plant("grouped-heads")
def repeated_cache(g):
    return g.op(SDPA, *_query_and_caches(g, 32, g.pick(2, 3), tiled=g.miss), is_causal=False)


@plant("decode-attention", always=False)
def one_query_token(g):
    operands = _query_and_caches(g, 2 if g.miss else 1, g.pick(1, 4))
    y = g.op(SDPA, *operands, is_causal=False, scale=g.pick(None, 0.1))
    return g.reshape(y, (1, y.shape[0], y.shape[1] * y.shape[2], 64))


def _half(g, x, which):
    size = x.shape[-1] // 2
    return g.slice(x, (*[0] * (len(x.shape) - 1), which * size), (*x.shape[:-1], size))


def _heads_and_table(g):
    """The shapes of heads and of the angles that turn them, in one of the usual orders."""
    users, heads, tokens, size = g.pick(1, 2), g.pick(2, 3), g.pick(17, 32), g.pick(32, 64)
    return g.pick(
        ((users, heads, tokens, size), (1, 1, tokens, size)),
        ((users, heads, tokens, size), (users, 1, tokens, size)),
        ((users, tokens, heads, size), (1, tokens, 1, size)),
        ((users, heads, 1, size), (1, 1, 1, size)),
    )


@plant("rotary", always=False)
def rotate_half(g):
    needs(g, 2)
    (shape, table), fault = _heads_and_table(g), g.fault("sign", "order", "other")
    x, cos, sin = g.input(shape), g.input(table), g.input(table)
    low, high = (_half(g, g.input(shape) if fault == "other" else x, i) for i in (0, 1))
    low, high = (high, low) if fault == "order" else (low, high)
    turned = g.tap(g.concat([high if fault == "sign" else g.op("neg", high), low], -1))
    sides = (commuted(g, "multiply", a, spread(g, b, shape)) for a, b in ((x, cos), (turned, sin)))
    return commuted(g, "add", *sides)


def _turned(g, low, high, cos, sin):
    first = minus(g, commuted(g, "multiply", low, cos), commuted(g, "multiply", high, sin))
    sides = commuted(g, "multiply", high, cos), g.tap(commuted(g, "multiply", low, sin))
    return g.concat([first, g.op("subtract", *sides) if g.miss else commuted(g, "add", *sides)], -1)


@plant("rotary", always=False)
def half_by_half(g):
    needs(g, 2)
    shape, table = _heads_and_table(g)
    x, (cos, sin) = g.input(shape), (g.input((*table[:-1], table[-1] // 2)) for _ in "cs")
    return _turned(g, _half(g, x, 0), _half(g, x, 1), cos, sin)


@plant("rotary", always=False)
def neighbouring_pairs(g):
    needs(g, 2)
    shape, wide = (1, g.pick(5, 32), 4, 64), g.pick("bf16", "f32")
    pairs = g.reshape(g.cast(g.input(shape, "bf16"), wide), (*shape[:3], 32, 2))
    cos, sin = (g.parameter((1, shape[1], 1, 32, 1), wide) for _ in "cs")
    return g.reshape(_turned(g, _half(g, pairs, 0), _half(g, pairs, 1), cos, sin), shape)


@plant("split-heads", always=False)
def projections_into_heads(g):
    needs(g, 2)
    users, tokens = g.pick((1, 64), (2, 32), (2, 17), (32, 1), (8, 1))
    size, shared = g.pick(32, 64, 48), g.pick(1, 2)
    counts, size = [shared * g.pick(1, 2), shared, shared], 40 if g.miss else size
    x = g.input((users * tokens, 64), "bf16")
    if g.pick(True, False):
        parts = [projected(g, x, count * size, g.pick(True, False)) for count in counts]
    else:
        whole = g.tap(projected(g, x, sum(counts) * size, g.pick(True, False)))
        starts = (sum(counts[:i]) * size for i in range(3))
        parts = [
            g.slice(whole, (0, at), (users * tokens, n * size))
            for at, n in zip(starts, counts, strict=True)
        ]
    normed, results = g.pick(True, False), []
    for part, count in zip(parts, counts, strict=True):
        heads = g.reshape(part, (users, tokens, count, size))
        if normed and len(results) < 2:
            heads = g.op("rms_norm", heads, g.parameter((size,), "bf16"), epsilon=1e-5)
        heads = g.permute(heads, (1, 0, 2, 3) if tokens == 1 else (0, 2, 1, 3))
        if size == 48:
            heads = g.op("pad", heads, padding=(*[0] * 7, 16), use_multicore=True)
        results.append(g.op("neg", heads))
    return results


@plant("split-heads", always=False)
def one_projection_into_heads(g):
    needs(g, 2)
    users, tokens, heads = g.pick(1, 2), g.pick(64, 96), g.pick(4, 6)
    weight = g.input if g.miss else None
    y = projected(g, g.input((users, tokens, 32), "bf16"), heads * 64, g.pick(True, False), weight)
    return g.permute(g.reshape(y, (users, tokens, heads, 64)), (0, 2, 1, 3))


@plant("join-heads", always=False)
def heads_side_by_side(g):
    needs(g, 2)
    users, heads, tokens, size = g.pick(1, 2), g.pick(2, 3), g.size(5), g.pick(32, 64)
    x = g.permute(g.input((users, heads, tokens, size)), (0, 2, 3, 1) if g.miss else (0, 2, 1, 3))
    return g.reshape(g.tap(x), (*g.pick((users, tokens), (users * tokens,)), heads * size))


@plant("join-heads", always=False)
def heads_of_one_token(g):
    needs(g, 2)
    users, heads = g.pick(8, 32), g.pick(4, 8)
    x = g.input((1, users, heads, 48 if g.miss else 64), "bf16")
    return g.reshape(x, (users, heads * x.shape[3]))


@plant("join-heads", always=False)
def padded_heads_into_projection(g):
    needs(g, 2)
    shape = (1, 3, g.pick(32, 50), 64)
    y = g.op(SDPA, *(g.input(shape, "bf16") for _ in "qkv"), is_causal=False)
    heads = g.slice(y, (0, 0, 0, 16 * g.miss), (*shape[:3], 48))
    return projected(g, g.reshape(g.permute(heads, (0, 2, 1, 3)), (shape[2], 144)), 64)


@plant("batch-cache-fills", always=False)
def fill_for_each_user(g):
    needs(g, 2)
    users, tokens, fault = 8, g.pick(1, 2), g.fault("missing", "swapped")
    cache, x = g.input((users, 2, 64, 64), "bf16"), g.input((users, 2, tokens, 64), "bf16")
    for user in range(users - (fault == "missing")):
        part = g.slice(x, (user ^ (fault == "swapped"), 0, 0, 0), (1, *x.shape[1:]))
        g.multi_op("fill_cache", cache, part, batch_offset=user)
    return g.op("abs", cache)
