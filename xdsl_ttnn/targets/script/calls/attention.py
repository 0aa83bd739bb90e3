"""Attention, head splitting and joining, rotary embedding and cache updates."""

from __future__ import annotations

from xdsl_ttnn.targets.script.calls.compute import plain
from xdsl_ttnn.targets.script.code import Expression, invoke
from xdsl_ttnn.targets.script.constants import core_set
from xdsl_ttnn.targets.script.site import Site, Writer

_DECODE_OPERANDS = "attn_mask", "cur_pos_tensor", "attention_sink"
# How many operands each requires, and the keywords of the others.
_ATTENTIONS = {
    "scaled_dot_product_attention": (3, ("attn_mask", "attention_sink")),
    "scaled_dot_product_attention_decode": (3, _DECODE_OPERANDS),
    "paged_scaled_dot_product_attention_decode": (4, _DECODE_OPERANDS),
}


def _attention(name: str, required: int, optional: tuple[str, ...]) -> Writer:
    def write(s: Site) -> Expression:
        return invoke(
            f"ttnn.transformer.{name}",
            *s.operands[:required],
            **s.optional(required, *optional),
            is_causal=s.get("is_causal", True),
            scale=s.get("scale"),
            sliding_window_size=s.get("sliding_window_size") or None,
            program_config=s.config("program_config"),
            **s.compute(),
            **s.destination,
        )

    return write


def _concat_heads_decode(s: Site) -> Expression:
    options, cores = s.pick("num_heads") | s.destination, s.call.operands[0].placement.cores
    if len(cores) > 1 or any(x0 or y0 for x0, y0, _, _ in cores):
        options["sub_core_grids"] = core_set(cores)  # required off a rectangle at the origin
    return invoke("ttnn.experimental.nlp_concat_heads_decode", s.input, **options)


def _create_heads_decode(s: Site) -> Expression:
    options = s.pick("num_heads", "num_kv_heads", "overlap_qk_coregrid", "slice_size")
    options |= s.optional(1, "batch_offset") | s.destination
    return invoke("ttnn.experimental.nlp_create_qkv_heads_decode", s.input, **options)


def _split_heads(s: Site) -> Expression:
    options = s.pick("num_heads", "num_kv_heads") | {"transpose_key": s.get("transpose_key", False)}
    function = "ttnn.transformer.split_query_key_value_and_split_heads"
    return invoke(function, *s.operands, **options, **s.destination)


def _rotary(name: str, attribute: str) -> Writer:
    def write(s: Site) -> Expression:
        options = s.pick(attribute) | s.compute() | s.destination
        return invoke(f"ttnn.experimental.{name}", *s.operands, **options)

    return write


def _update_cache(s: Site) -> Expression:
    cache, update, index = s.operands
    position = invoke("first_integer", index)
    return invoke("ttnn.update_cache", cache, update, position, **s.pick("batch_offset"))


def _paged_update_cache(s: Site) -> Expression:
    options = s.optional(2, "update_idxs_tensor", "page_table") | s.pick("share_cache")
    return invoke("ttnn.experimental.paged_update_cache", *s.operands[:2], **options)


def _paged_fill_cache(s: Site) -> Expression:
    batch = s.optional(3, "batch_idx_tensor")
    return invoke("ttnn.experimental.paged_fill_cache", *s.operands[:3], **batch)


WRITERS: dict[str, Writer] = {
    **{name: _attention(name, *operands) for name, operands in _ATTENTIONS.items()},
    "concatenate_heads": plain("transformer.concatenate_heads"),
    "fill_cache": lambda s: invoke("ttnn.fill_cache", *s.operands, s.get("batch_offset", 0)),
    "nlp_concat_heads": plain("experimental.nlp_concat_heads"),
    "nlp_concat_heads_decode": _concat_heads_decode,
    "nlp_create_qkv_heads_decode": _create_heads_decode,
    "paged_fill_cache": _paged_fill_cache,
    "paged_update_cache": _paged_update_cache,
    "rotary_embedding": _rotary("rotary_embedding", "token_index"),
    "rotary_embedding_llama": _rotary("rotary_embedding_llama", "is_decode_mode"),
    "split_query_key_value_and_split_heads": _split_heads,
    "update_cache": _update_cache,
}
