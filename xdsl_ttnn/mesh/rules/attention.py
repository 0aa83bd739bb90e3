"""Attention and the ops around it: they split by batch and by head."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.mesh.rules.movement import sliced_range
from xdsl_ttnn.mesh.rules.rule import FUSED, Rule, RuleTable, Site, part
from xdsl_ttnn.ops import Spec, attention, view
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized


def _by_name(op: Spec, **spellings: str) -> list[str]:
    """The spellings of the operands that the call has. One that is not named is never split."""
    return [spellings.get(name, "") for name, places in op.places.items() for _ in places]


def _grouped(query_heads: int, key_heads: int) -> tuple[str, dict[str, int]]:
    """The factors of the query heads: a key head `h`, and a place `g` in its group of queries.

    Devices that split a group hold copies of its key head.
    """
    if key_heads in (1, query_heads):
        return "h", {"h": query_heads}
    return "h*g", {"h": key_heads, "g": query_heads // key_heads}


def _prefill(op: attention.Prefill) -> Rule:
    """Query rows split only if a row's result doesn't depend on its position."""
    query, key = op.query.shape, op.key.shape
    positional = op.is_causal or op.sliding_window_size is not None
    heads, exact = _grouped(query[1], key[1])
    rows, keys, sink = f"b {heads} {'.' if positional else 's'} .", "b h . .", f". {heads} . ."
    operands = _by_name(
        op, query=rows, key=keys, value=keys, attention_mask=rows, attention_sink=sink
    )
    return Rule.of(op.call, operands, [rows], exact=exact, heads=key[1])


def _decode(op: attention.Attention) -> Rule | None:
    call, query, key = op.call, op.query.shape, op.key.shape
    heads, exact = _grouped(query[2], key[1])
    rows, cache = (
        f". b {heads} .",
        ". h . ." if isinstance(op, attention.PagedDecode) else "b h . .",
    )
    mask = f"b b {heads} ."  # with its users in either of the first two dimensions
    optional = {"attention_mask": mask, "cur_pos_tensor": "b", "attention_sink": f"{heads} ."}
    operands = _by_name(op, query=rows, key=cache, value=cache, page_table="b .", **optional)
    exact["b"] = query[1]
    rule = Rule.of(call, operands, [rows], exact=exact, heads=key[1])
    # A mask or a sink may come with its heads padded to a tile.
    for dims, tensor in zip(rule.operands, call.operands, strict=True):
        sizes = (math.prod(map(exact.__getitem__, dim)) for dim in dims if dim)
        if list(sizes) != [n for dim, n in zip(dims, tensor.shape, strict=True) if dim]:
            return None
    return None if any(dims.count(("b",)) > 1 for dims in rule.operands) else rule


def _join_heads(op: attention.ConcatenateHeads | attention.ConcatHeads) -> Rule:
    result = "b s h" if isinstance(op, attention.ConcatenateHeads) else "b . s h"
    return Rule.of(op.call, ["b h s ."], [result], exact={"h": op.input.shape[1]})


def _join_decoded_heads(op: attention.ConcatHeadsDecode) -> Rule | None:
    _, users, heads, _ = op.input.shape
    if heads != op.num_heads:
        return None
    batch = "b" if op.result.shape[2] == users else "."
    operand, result, exact = f". {batch} h .", f". . {batch} h", {"h": heads, "b": users}
    return Rule.of(op.call, [operand], [result], exact=exact, emit=_with_local_heads)


def _with_local_heads(site: Site) -> Sequence[Handle]:
    return _padded_to_tiles(site, num_heads=site.operands[0].shape[2])


def _padded_to_tiles(site: Site, **changes: int) -> Sequence[Handle]:
    """The library gives the rows of these ops' results as whole tiles, which are trimmed again."""
    shape = site.results[0].shape
    padded = site.results[0]._replace(shape=resized(shape, 2, round_up(shape[2], TILE)))
    (result,) = replace(site, results=(padded,)).keep(**changes)
    return [site.local.fit(result, shape)]


def _split_heads(op: attention.SplitQKV) -> Rule | None:
    """The input holds all queries, then all keys, then all values, so it splits within each."""
    if any(len(tensor.shape) != 3 for tensor in op.call.operands):
        return None
    query, key, value = "..." if op.kv_input else map(part, range(3))
    keys = f"b {key} . s" if op.transpose_key else f"b {key} s ."
    operand, results = (
        f"b s {'.' if op.kv_input else FUSED}",
        [f"b {query} s .", keys, f"b {value} s ."],
    )
    return _with_heads(op, [operand] * 2, results, {"s": op.input.shape[1]}, 1)


def _split_decoded_heads(op: attention.SplitQKVDecode) -> Rule | None:
    users = op.result.shape[1]
    if op.batch_offset or op.slice_size is not None or op.input.shape[-2] != users:
        return None
    results = [f". b {part(index)} ." for index in range(3)]
    return _with_heads(op, [f"b {FUSED}"], results, {"b": users}, 2)


def _with_heads(
    op: attention.SplitHeads,
    operands: list[str],
    results: list[str],
    exact: dict[str, int],
    dim: int,
) -> Rule:
    """For an op that splits a projection into heads, which its results have along `dim`."""

    def emit(site: Site) -> Sequence[Handle]:
        heads, shared = (tensor.shape[dim] for tensor in site.results[:2])
        return site.keep(num_heads=heads, num_kv_heads=op.num_kv_heads and shared)

    parts = op.head_counts
    return Rule.of(op.call, operands, results, exact=exact, emit=emit, parts=parts, heads=parts[1])


def _rotary(op: attention.Rotary) -> Rule | None:
    call, x = op.call, op.input.shape
    if len(x) != 4 or any(max(t.shape[:-2], default=1) > 1 for t in call.operands[1:]):
        return None
    if _is_of_one_token(op) and x == op.result.shape:
        return Rule.of(call, ["b h r .", "", ""], ["b h r ."], emit=_padded_to_tiles)
    by_user = isinstance(op, attention.RotaryEmbeddingLlama) and op.is_decode_mode
    dims = ". . h ." if by_user else "b h . ."
    return Rule.of(call, [dims, "", "", ""], [dims])


def _is_of_one_token(op: Spec) -> bool:
    return isinstance(op, attention.RotaryEmbedding) and op.token_index is not None


def trims_rotary(call: Call, maker: Call) -> bool:
    """Whether the call cuts one token's rotary embedding back to the shape of its operand."""
    if not _is_of_one_token(view(maker)):
        return False
    x = maker.operands[0]
    return sliced_range(call) == (2, range(x.shape[2])) and call.results[0].shape == x.shape


def _cache_update(op: attention.CacheUpdate) -> Rule | None:
    """Users split too where each has its own place in the cache, with no page table."""
    (users, heads), update = op.cache.shape[:2], op.input.shape
    batch, dim = ".", 1
    if isinstance(op, attention.PagedUpdateCache):
        own_places = (update[1], *op.update_index.shape) == (users, users)
        batch, dim = "b" if own_places and not (op.page_table or op.share_cache) else ".", 2
    if update[dim] != heads:
        return None
    new = f". {batch} h ." if dim == 2 else ". h . ."
    operands = _by_name(op, cache=f"{batch} h . .", input=new, update_index=batch)
    return Rule.of(op.call, operands, [], exact={"h": heads, "b": users}, heads=heads)


RULES: RuleTable = {
    "scaled_dot_product_attention": _prefill,
    "scaled_dot_product_attention_decode": _decode,
    "paged_scaled_dot_product_attention_decode": _decode,
    "concatenate_heads": _join_heads,
    "nlp_concat_heads": _join_heads,
    "nlp_concat_heads_decode": _join_decoded_heads,
    "split_query_key_value_and_split_heads": _split_heads,
    "nlp_create_qkv_heads_decode": _split_decoded_heads,
    "rotary_embedding": _rotary,
    "rotary_embedding_llama": _rotary,
    **dict.fromkeys(
        ("fill_cache", "update_cache", "paged_fill_cache", "paged_update_cache"), _cache_update
    ),
}
