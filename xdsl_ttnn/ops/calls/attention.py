"""Attention, head splitting and joining, rotary embedding and cache updates."""

from __future__ import annotations

from typing import cast

from xdsl_ttnn.ops import Spec, kinds_of
from xdsl_ttnn.ops.attention import Attention
from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.constants import core_set
from xdsl_ttnn.ops.calls.site import Site, Writer, plain


def _attention(s: Site[Attention]) -> Expression:
    s.drop("compute_config")
    given = s.op.named(s.operands)
    required = [given.pop(name) for name, each in s.op.OPERANDS.items() if each.arity == "one"]
    return invoke(
        f"ttnn.transformer.{s.op.kind}",
        *required,
        attn_mask=given.pop("attention_mask", None),
        **given,
        **s.pick("is_causal", "scale"),
        sliding_window_size=s.op.sliding_window_size or None,
        program_config=s.config("program_config"),
        **s.destination,
    )


def _concat_heads_decode(s: Site[Spec]) -> Expression:
    options, cores = s.pick("num_heads") | s.destination, s.call.operands[0].placement.cores
    if len(cores) > 1 or any(x0 or y0 for x0, y0, _, _ in cores):
        options["sub_core_grids"] = core_set(cores)  # required off a rectangle at the origin
    return invoke("ttnn.experimental.nlp_concat_heads_decode", s.input, **options)


def _create_heads_decode(s: Site[Spec]) -> Expression:
    options = s.pick("num_heads", "num_kv_heads", "overlap_qk_coregrid", "slice_size")
    options |= s.tensors("batch_offset") | s.destination
    return invoke("ttnn.experimental.nlp_create_qkv_heads_decode", s.input, **options)


def _split_heads(s: Site[Spec]) -> Expression:
    options = s.pick("num_heads", "num_kv_heads", "transpose_key")
    function = "ttnn.transformer.split_query_key_value_and_split_heads"
    return invoke(function, *s.operands, **options, **s.destination)


def _rotary(name: str, attribute: str) -> Writer:
    def write(s: Site[Spec]) -> Expression:
        options = s.pick(attribute) | s.compute() | s.destination
        return invoke(f"ttnn.experimental.{name}", *s.operands, **options)

    return write


def _update_cache(s: Site[Spec]) -> Expression:
    cache, update, index = s.operands
    position = invoke("first_integer", index)
    return invoke("ttnn.update_cache", cache, update, position, **s.pick("batch_offset"))


def _paged_update_cache(s: Site[Spec]) -> Expression:
    options = s.tensors("page_table", update_idxs_tensor="update_index") | s.pick("share_cache")
    return invoke("ttnn.experimental.paged_update_cache", *s.operands[:2], **options)


def _paged_fill_cache(s: Site[Spec]) -> Expression:
    batch = s.tensors("batch_idx_tensor")
    return invoke("ttnn.experimental.paged_fill_cache", *s.operands[:3], **batch)


WRITERS: dict[str, Writer] = {
    **dict.fromkeys(kinds_of(Attention), cast(Writer, _attention)),
    "concatenate_heads": plain("transformer.concatenate_heads"),
    "fill_cache": lambda s: invoke("ttnn.fill_cache", *s.operands, s["batch_offset"]),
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
