"""Attention, head splitting and joining, rotary embedding and cache updates."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Request, keywords
from ..tensors import core_set

_transformer, _experimental = ttnn.transformer, ttnn.experimental
_DECODE_OPERANDS = "attn_mask", "cur_pos_tensor", "attention_sink"


def _attention(function: Any, required: int, *optional: str) -> Caller:
    def call(r: Request) -> Any:
        options = r.optional_operands(required, *optional) | r.destination
        options.update(is_causal=r.flag("is_causal", default=True), scale=r.number("scale"))
        if window := r.attrs.get("sliding_window_size"):
            options["sliding_window_size"] = window
        if config := r.attrs.get("program_config"):
            options["program_config"] = ttnn.SDPAProgramConfig(**keywords(config))
        return function(*r.tensors[:required], **options)

    return call


def _concat_heads_decode(r: Request) -> Any:
    options = r.pick("num_heads") | r.destination
    cores = r.operands[0].cores
    if len(cores) > 1 or any(x0 or y0 for x0, y0, _, _ in cores):
        options["sub_core_grids"] = core_set(cores)  # required off a rectangle at the origin
    return _experimental.nlp_concat_heads_decode(r.input, **options)


def _head_counts(r: Request) -> dict[str, int | None]:
    return r.pick("num_heads") | {"num_kv_heads": r.attrs.get("num_kv_heads")}


def _create_heads_decode(r: Request) -> Any:
    return _experimental.nlp_create_qkv_heads_decode(r.input, **_head_counts(r), **r.destination)


def _split_heads(r: Request) -> Any:
    return _transformer.split_query_key_value_and_split_heads(
        *r.tensors, **_head_counts(r), transpose_key=r.flag("transpose_key"), **r.destination
    )


def _rotary_embedding(r: Request) -> Any:
    token = r.attrs.get("token_index")
    return _experimental.rotary_embedding(*r.tensors, token, **r.compute(), **r.destination)


def _paged_update_cache(r: Request) -> Any:
    indices = r.optional_operands(2, "update_idxs_tensor", "page_table")
    return _experimental.paged_update_cache(
        *r.tensors[:2], **indices, share_cache=r.flag("share_cache")
    )


def _paged_fill_cache(r: Request) -> Any:
    batch = r.optional_operands(3, "batch_idx_tensor")
    return _experimental.paged_fill_cache(*r.tensors[:3], **batch)


def _update_cache(r: Request) -> Any:
    """The runtime reads the position back to the host. Its value has no bearing on memory."""
    return ttnn.update_cache(*r.tensors[:2], 0, batch_offset=r.attrs.get("batch_offset", 0))


CALLS: dict[str, Caller] = {
    "concatenate_heads": lambda r: _transformer.concatenate_heads(r.input, **r.destination),
    "fill_cache": lambda r: ttnn.fill_cache(*r.tensors, r.attrs["batch_offset"]),
    "nlp_concat_heads_decode": _concat_heads_decode,
    "nlp_create_qkv_heads_decode": _create_heads_decode,
    "paged_fill_cache": _paged_fill_cache,
    "paged_scaled_dot_product_attention_decode": _attention(
        _transformer.paged_scaled_dot_product_attention_decode, 4, *_DECODE_OPERANDS
    ),
    "paged_update_cache": _paged_update_cache,
    "rotary_embedding": _rotary_embedding,
    "scaled_dot_product_attention": _attention(
        _transformer.scaled_dot_product_attention, 3, "attn_mask", "attention_sink"
    ),
    "scaled_dot_product_attention_decode": _attention(
        _transformer.scaled_dot_product_attention_decode, 3, *_DECODE_OPERANDS
    ),
    "split_query_key_value_and_split_heads": _split_heads,
    "update_cache": _update_cache,
}
