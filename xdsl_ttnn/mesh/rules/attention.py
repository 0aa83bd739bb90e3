"""Attention and the ops around it: they split by batch and by head."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.mesh.local import Value
from xdsl_ttnn.mesh.rules.rule import Rule, RuleTable, Site


def _present(call: Call, spellings: Sequence[str]) -> list[str]:
    """The spellings of the operands that the call has."""
    sizes = call.attrs.get("operandSegmentSizes", (1,) * len(spellings))
    return [spelling for spelling, size in zip(spellings, sizes, strict=False) if size]


def _whole_groups(query_heads: int, key_heads: int) -> int:
    """A key head stays with its query heads. A single one serves every device."""
    return query_heads if key_heads == 1 else key_heads


def _prefill(call: Call) -> Rule:
    """Query rows split only if a row's result doesn't depend on its position."""
    query, key = (tensor.shape for tensor in call.operands[:2])
    positional = call.attrs.get("is_causal", True) or "sliding_window_size" in call.attrs
    rows = f"b h {'.' if positional else 's'} ."
    operands = _present(call, [rows, "b h . .", "b h . .", rows, ". h . ."])
    return Rule.of(call, operands, [rows], exact={"h": _whole_groups(query[1], key[1])})


def _decode(call: Call) -> Rule | None:
    query, key = (tensor.shape for tensor in call.operands[:2])
    caches = [". h . .", ". h . .", "b ."] if "paged" in call.kind else ["b h . .", "b h . ."]
    operands = _present(call, [". b h .", *caches, "b . h .", "b", "h ."])
    rule = Rule.of(
        call, operands, [". b h ."], exact={"b": query[1], "h": _whole_groups(query[2], key[1])}
    )
    # A mask or a sink may come with its heads padded to a tile.
    sizes = {"b": (query[1],), "h": (query[2], key[1])}
    for dims, tensor in zip(rule.operands, call.operands, strict=True):
        if any(dim and n not in sizes[dim[0]] for dim, n in zip(dims, tensor.shape, strict=True)):
            return None
    return rule


def _join_heads(call: Call) -> Rule:
    result = "b s h" if call.kind == "concatenate_heads" else "b . s h"
    return Rule.of(call, ["b h s ."], [result], exact={"h": call.operands[0].shape[1]})


def _join_decoded_heads(call: Call) -> Rule | None:
    heads = call.attrs["num_heads"]
    if call.operands[0].shape[2] != heads:
        return None
    return Rule.of(call, [". . h ."], [". . . h"], exact={"h": heads}, emit=_with_local_heads)


def _with_local_heads(site: Site) -> Sequence[Value]:
    return site.keep(num_heads=site.operands[0].shape[2])


def _split_heads(call: Call) -> Rule | None:
    """The input holds all queries, then all keys, then all values: no piece of it is some heads."""
    if any(len(tensor.shape) != 3 for tensor in call.operands):
        return None
    key = "b . . s" if call.attrs.get("transpose_key") else "b . s ."
    exact = {"s": call.operands[0].shape[1]}
    return Rule.of(call, ["b s ."] * 2, ["b . s .", key, "b . s ."], exact=exact)


def _rotary(call: Call) -> Rule | None:
    if len(call.operands[0].shape) != 4 or any(
        max(t.shape[:-2], default=1) > 1 for t in call.operands[1:]
    ):
        return None
    dims = ". . h ." if call.attrs.get("is_decode_mode") else "b h . ."
    return Rule.of(call, [dims, "", "", ""], [dims])


def _cache_update(call: Call) -> Rule | None:
    heads, dim = call.operands[0].shape[1], 2 if call.kind == "paged_update_cache" else 1
    if call.operands[1].shape[dim] != heads:
        return None
    update = ["h" if each == dim else "." for each in range(4)]
    return Rule.of(call, [". h . .", update, "", ""], [], exact={"h": heads})


RULES: RuleTable = {
    "scaled_dot_product_attention": _prefill,
    "scaled_dot_product_attention_decode": _decode,
    "paged_scaled_dot_product_attention_decode": _decode,
    "concatenate_heads": _join_heads,
    "nlp_concat_heads": _join_heads,
    "nlp_concat_heads_decode": _join_decoded_heads,
    "split_query_key_value_and_split_heads": _split_heads,
    "rotary_embedding": _rotary,
    "rotary_embedding_llama": _rotary,
    **dict.fromkeys(
        ("fill_cache", "update_cache", "paged_fill_cache", "paged_update_cache"), _cache_update
    ),
}
