"""Attention, its head splitting and joining, rotary embeddings and cache updates."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import TILE, Shape, round_up
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    EVERY,
    F32,
    I32,
    NEVER,
    SDPA_CONFIG,
    UI32,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import operand, optional_operand
from xdsl_ttnn.ops.shapes import expect_shape, ranked, require, resized, show
from xdsl_ttnn.ops.spec import OneInput, SameShape, Spec


class Attention(Spec):
    query = operand()
    key = operand()
    value = operand()
    is_causal = defaulted(BOOL, True)
    scale = optional(F32)
    sliding_window_size = optional(UI32)
    program_config = optional(SDPA_CONFIG)
    compute_config = optional(COMPUTE_CONFIG, generations=NEVER)
    segmented = True
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        query, key = ranked(self.query, 4, "query"), ranked(self.key, 4, "key")
        value = ranked(self.value, 4, "value")
        require(query[3] == key[3], f"query has heads of size {query[3]}, key of {key[3]}")
        require(key[:3] == value[:3], f"key {show(key)} and value {show(value)} differ")
        return [(*query[:3], value[3])]


class Prefill(Attention, kind="scaled_dot_product_attention"):
    attention_mask = optional_operand()
    attention_sink = optional_operand()
    program_config = optional(SDPA_CONFIG, generations=NEVER)


class Decode(Attention, kind="scaled_dot_product_attention_decode"):
    attention_mask = optional_operand()
    cur_pos_tensor = optional_operand()
    attention_sink = optional_operand()
    sliding_window_size = optional(UI32, generations=since(4))


class PagedDecode(Attention, kind="paged_scaled_dot_product_attention_decode"):
    page_table = operand()
    attention_mask = optional_operand()
    cur_pos_tensor = optional_operand()
    attention_sink = optional_operand()
    sliding_window_size = optional(UI32, generations=since(3))
    program_config = optional(SDPA_CONFIG, generations=since(4))


class ConcatenateHeads(OneInput, kind="concatenate_heads"):
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        batch, heads, sequence, size = ranked(self.input, 4)
        return [(batch, sequence, heads * size)]


class ConcatHeads(OneInput, kind="nlp_concat_heads"):
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        batch, heads, sequence, size = ranked(self.input, 4)
        return [(batch, 1, sequence, heads * size)]


class ConcatHeadsDecode(OneInput, kind="nlp_concat_heads_decode"):
    num_heads = required(UI32)
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        sequence, batch, _, size = ranked(self.input, 4)
        return [(sequence, 1, round_up(batch, TILE), self.num_heads * size)]

    def check(self) -> None:
        # The library pads the batch to a tile, so only the hidden size is certain.
        hidden = self.shapes()[0][3]
        expect_shape(self.result, (*ranked(self.result, 4, "result")[:3], hidden))


class SplitHeads(OneInput):
    num_heads = required(UI32)
    num_kv_heads = optional(UI32)
    RESULTS = ("query", "key", "value")
    generations = since(2)

    @property
    def head_counts(self) -> tuple[int, int, int]:
        """Of the query, the key and the value."""
        shared = self.num_heads if self.num_kv_heads is None else self.num_kv_heads
        return self.num_heads, shared, shared

    def head_size(self, hidden: int) -> int:
        heads = sum(self.head_counts)
        require(heads and hidden % heads == 0, f"cannot split {hidden} into {heads} heads")
        return hidden // heads

    def expect_heads(self, dim: int) -> None:
        for tensor, count, role in zip(
            self.call.results, self.head_counts, self.RESULTS, strict=True
        ):
            expect_shape(tensor, resized(ranked(tensor, 4, role), dim, count), role)


class SplitQKV(SplitHeads, kind="split_query_key_value_and_split_heads"):
    kv_input = optional_operand()
    transpose_key = defaulted(BOOL, False, required=EVERY)

    def shapes(self) -> Sequence[Shape]:
        batch, sequence, _ = ranked(self.input, 3)
        size = self.head_size(sum(each.shape[-1] for each in self.call.operands))
        query, key, value = ((batch, count, sequence, size) for count in self.head_counts)
        return query, (*key[:2], size, sequence) if self.transpose_key else key, value

    def check(self) -> None:
        self.expect_heads(1)


class SplitQKVDecode(SplitHeads, kind="nlp_create_qkv_heads_decode"):
    batch_offset = optional_operand()
    overlap_qk_coregrid = optional(BOOL)
    slice_size = optional(UI32)

    def shapes(self) -> Sequence[Shape]:
        sequence, _, batch, hidden = ranked(self.input, 4)
        size = self.head_size(hidden)
        return [(sequence, self.slice_size or batch, count, size) for count in self.head_counts]

    def check(self) -> None:
        self.expect_heads(2)


class Rotary(SameShape):
    cos_cache = operand()
    sin_cache = operand()
    compute_config = optional(COMPUTE_CONFIG)
    generations = since(2)


class RotaryEmbedding(Rotary, kind="rotary_embedding"):
    token_index = optional(UI32)

    def shapes(self) -> Sequence[Shape]:
        """The library pads the sequence to a tile."""
        expect_shape(self.sin_cache, self.cos_cache.shape, "the sine cache")
        sizes = self.input.shape
        require(len(sizes) >= 2, "the input has no sequence dimension")
        return [(*sizes[:-2], round_up(sizes[-2], TILE), sizes[-1])]

    def check(self) -> None:
        """tt-mlir may declare the padding or not."""
        if self.result.shape != self.shapes()[0]:
            expect_shape(self.result, self.input.shape)


class RotaryEmbeddingLlama(Rotary, kind="rotary_embedding_llama"):
    trans_mat = operand()
    is_decode_mode = defaulted(BOOL, False)


class CacheUpdate(Spec):
    cache = operand()
    input = operand()
    RESULTS = ()
    writes = ("cache",)

    def check(self) -> None:
        held, given = ranked(self.cache, 4, "cache")[3], ranked(self.input, 4)[3]
        require(held == given, f"cache has heads of size {held}, input of {given}")


class FillCache(CacheUpdate, kind="fill_cache"):
    batch_offset = defaulted(I32, 0, required=EVERY)


class UpdateCache(CacheUpdate, kind="update_cache"):
    update_index = operand()
    batch_offset = defaulted(I32, 0, required=EVERY)


class PagedFillCache(CacheUpdate, kind="paged_fill_cache"):
    page_table = operand()
    batch_idx_tensor = optional_operand()
    generations = since(2)


class PagedUpdateCache(CacheUpdate, kind="paged_update_cache"):
    update_index = operand()
    page_table = optional_operand()
    share_cache = defaulted(BOOL, False)
    generations = since(2)
