"""Attention and the ops around it: they split by batch and by head."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.mesh.local import Value, resized
from xdsl_ttnn.mesh.rules.movement import sliced_range
from xdsl_ttnn.mesh.rules.rule import FUSED, Rule, RuleTable, Site, part


def _present(call: Call, spellings: Sequence[str]) -> list[str]:
    """The spellings of the operands that the call has."""
    sizes = call.attrs.get("operandSegmentSizes", (1,) * len(spellings))
    return [spelling for spelling, size in zip(spellings, sizes, strict=False) if size]


def _grouped(query_heads: int, key_heads: int) -> tuple[str, dict[str, int]]:
    """The factors of the query heads: a key head `h`, and a place `g` in its group of queries.

    Devices that split a group hold copies of its key head.
    """
    if key_heads in (1, query_heads):
        return "h", {"h": query_heads}
    return "h*g", {"h": key_heads, "g": query_heads // key_heads}


def _prefill(call: Call) -> Rule:
    """Query rows split only if a row's result doesn't depend on its position."""
    query, key = (tensor.shape for tensor in call.operands[:2])
    positional = call.attrs.get("is_causal", True) or "sliding_window_size" in call.attrs
    heads, exact = _grouped(query[1], key[1])
    rows = f"b {heads} {'.' if positional else 's'} ."
    operands = _present(call, [rows, "b h . .", "b h . .", rows, f". {heads} . ."])
    return Rule.of(call, operands, [rows], exact=exact, heads=key[1])


def _decode(call: Call) -> Rule | None:
    query, key = (tensor.shape for tensor in call.operands[:2])
    heads, exact = _grouped(query[2], key[1])
    caches = [". h . .", ". h . .", "b ."] if "paged" in call.kind else ["b h . .", "b h . ."]
    # A mask has its users in either of the first two dimensions.
    spellings = [f". b {heads} .", *caches, f"b b {heads} .", "b", f"{heads} ."]
    exact["b"] = query[1]
    rule = Rule.of(call, _present(call, spellings), spellings[:1], exact=exact, heads=key[1])
    # A mask or a sink may come with its heads padded to a tile.
    for dims, tensor in zip(rule.operands, call.operands, strict=True):
        sizes = (math.prod(map(exact.__getitem__, dim)) for dim in dims if dim)
        if list(sizes) != [n for dim, n in zip(dims, tensor.shape, strict=True) if dim]:
            return None
    return None if any(dims.count(("b",)) > 1 for dims in rule.operands) else rule


def _join_heads(call: Call) -> Rule:
    result = "b s h" if call.kind == "concatenate_heads" else "b . s h"
    return Rule.of(call, ["b h s ."], [result], exact={"h": call.operands[0].shape[1]})


def _join_decoded_heads(call: Call) -> Rule | None:
    heads = call.attrs["num_heads"]
    if call.operands[0].shape[2] != heads:
        return None
    users = call.operands[0].shape[1]
    batch = "b" if call.results[0].shape[2] == users else "."
    operand, result, exact = f". {batch} h .", f". . {batch} h", {"h": heads, "b": users}
    return Rule.of(call, [operand], [result], exact=exact, emit=_with_local_heads)


def _with_local_heads(site: Site) -> Sequence[Value]:
    return _padded_to_tiles(site, num_heads=site.operands[0].shape[2])


def _padded_to_tiles(site: Site, **changes: int) -> Sequence[Value]:
    """The library gives the rows of these ops' results as whole tiles, which are trimmed again."""
    shape = site.results[0].shape
    padded = site.results[0]._replace(shape=resized(shape, 2, round_up(shape[2], TILE)))
    (result,) = replace(site, results=(padded,)).keep(**changes)
    return [site.local.fit(result, shape)]


def _split_heads(call: Call) -> Rule | None:
    """The input holds all queries, then all keys, then all values, so it splits within each."""
    if any(len(tensor.shape) != 3 for tensor in call.operands):
        return None
    fused = len(call.operands) == 1
    query, key, value = map(part, range(3)) if fused else "..."
    keys = f"b {key} . s" if call.attrs.get("transpose_key") else f"b {key} s ."
    operands, results = (
        [f"b s {FUSED if fused else '.'}"] * 2,
        [f"b {query} s .", keys, f"b {value} s ."],
    )
    return _with_heads(call, operands, results, {"s": call.operands[0].shape[1]}, 1)


def _split_decoded_heads(call: Call) -> Rule | None:
    users = call.results[0].shape[1]
    if len(call.operands) > 1 or "slice_size" in call.attrs or call.operands[0].shape[-2] != users:
        return None
    results = [f". b {part(index)} ." for index in range(3)]
    return _with_heads(call, [f"b {FUSED}"], results, {"b": users}, 2)


def _with_heads(
    call: Call, operands: list[str], results: list[str], exact: dict[str, int], dim: int
) -> Rule:
    """For an op that splits a projection into heads, which its results have along `dim`."""

    def emit(site: Site) -> Sequence[Value]:
        heads, shared = (tensor.shape[dim] for tensor in site.results[:2])
        stated = "num_kv_heads" in call.attrs or heads != shared
        return site.keep(num_heads=heads, num_kv_heads=shared if stated else None)

    parts = tuple(tensor.shape[dim] for tensor in call.results)
    return Rule.of(call, operands, results, exact=exact, emit=emit, parts=parts, heads=parts[1])


def _rotary(call: Call) -> Rule | None:
    x, result = call.operands[0].shape, call.results[0].shape
    if len(x) != 4 or any(max(t.shape[:-2], default=1) > 1 for t in call.operands[1:]):
        return None
    if "token_index" in call.attrs and x == result:  # every row is at one position
        return Rule.of(call, ["b h r .", "", ""], ["b h r ."], emit=_padded_to_tiles)
    dims = ". . h ." if call.attrs.get("is_decode_mode") else "b h . ."
    return Rule.of(call, [dims, "", "", ""], [dims])


def trims_rotary(call: Call, maker: Call) -> bool:
    """Whether the call cuts one token's rotary embedding back to the shape of its operand."""
    if not (maker.kind == "rotary_embedding" and "token_index" in maker.attrs):
        return False
    taken, x = sliced_range(call), maker.operands[0]
    return taken == (2, range(x.shape[2])) and call.results[0].shape == x.shape


def _cache_update(call: Call) -> Rule | None:
    """Users split too where each has its own place in the cache, with no page table."""
    (users, heads), update = call.operands[0].shape[:2], call.operands[1].shape
    paged = call.kind == "paged_update_cache"
    if update[2 if paged else 1] != heads:
        return None
    own_places = paged and len(call.operands) == 3 and not call.attrs.get("share_cache")
    own_places = own_places and (update[1], *call.operands[2].shape) == (users, users)
    batch = "b" if own_places else "."
    operands = [f"{batch} h . .", f". {batch} h ." if paged else ". h . .", batch, ""]
    return Rule.of(call, operands, [], exact={"h": heads, "b": users}, heads=heads)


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
