"""Attention, the splitting and joining of its heads, rotary embedding and cache updates."""

from functools import partial

from xdsl_ttnn.opmodel.attention import caches, decode, join_heads, prefill, rotary, split_heads
from xdsl_ttnn.opmodel.attention.rotary_llama import trace_rotary_llama
from xdsl_ttnn.opmodel.interleaved import propose_first_interleaved
from xdsl_ttnn.opmodel.rule import Rule

_rule = partial(Rule, "attention")
_cache_rule = partial(_rule, hazard=caches.update_hazard, writes=0, unavoidable=caches.shape_hazard)
_DECODE = _rule(
    decode.trace_decode,
    decode.propose_decode,
    decode.decode_hazard,
    unavoidable=decode.shared_mask_hazard,
)

RULES: dict[str, Rule] = {
    "scaled_dot_product_attention": _rule(
        prefill.trace_prefill,
        prefill.propose_prefill,
        prefill.prefill_hazard,
        unavoidable=prefill.padded_mask_hazard,
    ),
    "scaled_dot_product_attention_decode": _DECODE,
    "paged_scaled_dot_product_attention_decode": _DECODE,
    "split_query_key_value_and_split_heads": _rule(
        split_heads.trace_split, split_heads.propose_split, split_heads.split_hazard
    ),
    "nlp_create_qkv_heads_decode": _rule(
        split_heads.trace_split_decode,
        split_heads.propose_split_decode,
        split_heads.split_decode_hazard,
    ),
    "concatenate_heads": _rule(
        join_heads.trace_concatenate, join_heads.propose_concatenate, join_heads.concatenate_hazard
    ),
    "nlp_concat_heads": _rule(join_heads.trace_concat_heads, join_heads.propose_concatenate),
    "nlp_concat_heads_decode": _rule(
        join_heads.trace_concatenate_decode, join_heads.propose_concatenate_decode
    ),
    "rotary_embedding": _rule(rotary.trace_rotary, rotary.propose_rotary, rotary.rotary_hazard),
    "rotary_embedding_llama": _rule(trace_rotary_llama, propose_first_interleaved),
    "fill_cache": _cache_rule(caches.trace_fill, caches.propose_fill),
    "paged_fill_cache": _cache_rule(caches.trace_paged_fill, caches.propose_interleaved),
    "update_cache": _cache_rule(caches.trace_update, caches.propose_interleaved),
    "paged_update_cache": _cache_rule(caches.trace_paged_update, caches.propose_paged_update),
}
