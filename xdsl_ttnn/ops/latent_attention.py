"""Attention over latent heads or in chunks, and the scores of sparse attention."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    BOOL,
    F32,
    SDPA_CONFIG,
    UI32,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import operand, optional_operand
from xdsl_ttnn.ops.shapes import ranked
from xdsl_ttnn.ops.spec import Spec


class LatentAttention(Spec):
    """With no `value`, the values are the first `head_dim_v` columns of the keys."""

    query = operand()
    key = operand()
    value = optional_operand()
    head_dim_v = required(UI32)
    is_causal = defaulted(BOOL, True)
    scale = optional(F32)
    segmented = True

    def shapes(self) -> Sequence[Shape]:
        return [(*ranked(self.query, 4, "query")[:3], self.head_dim_v)]


class LatentPrefill(LatentAttention, kind="flash_mla_prefill"):
    attention_mask = optional_operand()
    generations = since(4)


class PagedLatentDecode(LatentAttention, kind="paged_flash_multi_latent_attention_decode"):
    page_table = operand()
    attention_mask = optional_operand()
    cur_pos_tensor = optional_operand()
    attention_sink = optional_operand()
    generations = since(3)


class ChunkedPrefill(Spec, kind="chunked_scaled_dot_product_attention"):
    query = operand()
    key = operand()
    value = operand()
    page_table = operand()
    chunk_start_idx = operand()
    scale = optional(F32)
    program_config = optional(SDPA_CONFIG)
    generations = since(4)

    def shapes(self) -> Sequence[Shape]:
        return [self.query.shape]


class IndexerScore(Spec, kind="indexer_score_dsa"):
    query = operand()
    key = operand()
    weights = operand()
    chunk_start_idx = defaulted(UI32, 0)
    cluster_axis = optional(UI32)
    generations = since(4)
