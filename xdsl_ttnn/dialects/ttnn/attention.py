"""Attention, its head splitting and joining, rotary embeddings and cache updates."""

from __future__ import annotations

from xdsl.dialects.builtin import FloatAttr, TensorType
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I32,
    UI32,
    OneInputOp,
    PureOp,
    SameShapeOp,
    TTNNOp,
    WritesOperand,
    expect_shape,
    number,
    ranked,
    require,
    resized,
    shape,
    show,
)
from xdsl_ttnn.dialects.ttnn.configs import ComputeConfigAttr, SDPAConfigAttr


class AttentionOp(PureOp):
    is_causal = opt_prop_def(BOOL)
    scale = opt_prop_def(FloatAttr)
    sliding_window_size = opt_prop_def(UI32)
    program_config = opt_prop_def(SDPAConfigAttr)
    compute_config = opt_prop_def(ComputeConfigAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_shapes(self) -> None:
        query, key, value = (
            ranked(self.operands[index], 4, role)
            for index, role in enumerate(("query", "key", "value"))
        )
        require(query[3] == key[3], f"query has heads of size {query[3]}, key of {key[3]}")
        require(key[:3] == value[:3], f"key {show(key)} and value {show(value)} differ")
        self.expect_result((*query[:3], value[3]))


@irdl_op_definition
class SDPAOp(AttentionOp):
    name = "ttnn.scaled_dot_product_attention"

    query = operand_def(TensorType)
    key = operand_def(TensorType)
    value = operand_def(TensorType)
    attention_mask = opt_operand_def(TensorType)
    attention_sink = opt_operand_def(TensorType)


@irdl_op_definition
class SDPADecodeOp(AttentionOp):
    name = "ttnn.scaled_dot_product_attention_decode"

    query = operand_def(TensorType)
    key = operand_def(TensorType)
    value = operand_def(TensorType)
    attention_mask = opt_operand_def(TensorType)
    cur_pos_tensor = opt_operand_def(TensorType)
    attention_sink = opt_operand_def(TensorType)


@irdl_op_definition
class PagedSDPADecodeOp(AttentionOp):
    name = "ttnn.paged_scaled_dot_product_attention_decode"

    query = operand_def(TensorType)
    key = operand_def(TensorType)
    value = operand_def(TensorType)
    page_table = operand_def(TensorType)
    attention_mask = opt_operand_def(TensorType)
    cur_pos_tensor = opt_operand_def(TensorType)
    attention_sink = opt_operand_def(TensorType)


@irdl_op_definition
class ConcatenateHeadsOp(OneInputOp):
    name = "ttnn.concatenate_heads"

    def verify_shapes(self) -> None:
        batch, heads, sequence, size = ranked(self.input, 4)
        self.expect_result((batch, sequence, heads * size))


@irdl_op_definition
class NLPConcatHeadsOp(OneInputOp):
    name = "ttnn.nlp_concat_heads"

    def verify_shapes(self) -> None:
        batch, heads, sequence, size = ranked(self.input, 4)
        self.expect_result((batch, 1, sequence, heads * size))


@irdl_op_definition
class NLPConcatHeadsDecodeOp(OneInputOp):
    name = "ttnn.nlp_concat_heads_decode"

    num_heads = prop_def(UI32)

    def verify_shapes(self) -> None:
        # The library pads the batch to a tile, so only the hidden size is certain.
        hidden = number(self.num_heads) * ranked(self.input, 4)[3]
        self.expect_result((*ranked(self.result, 4, "result")[:3], hidden))


class SplitHeadsOp(TTNNOp):
    num_heads = prop_def(UI32)
    num_kv_heads = opt_prop_def(UI32)
    query = result_def(TensorType)
    key = result_def(TensorType)
    value = result_def(TensorType)

    traits = traits_def(Pure())

    def expect_heads(self, dim: int) -> None:
        heads = number(self.num_heads)
        shared = heads if self.num_kv_heads is None else number(self.num_kv_heads)
        roles = ("query", "key", "value")
        for value, count, role in zip(self.results, (heads, shared, shared), roles, strict=True):
            expect_shape(value, resized(ranked(value, 4, role), dim, count), role)


@irdl_op_definition
class SplitQKVOp(SplitHeadsOp):
    name = "ttnn.split_query_key_value_and_split_heads"

    input = operand_def(TensorType)
    kv_input = opt_operand_def(TensorType)
    transpose_key = opt_prop_def(BOOL)

    def verify_shapes(self) -> None:
        self.expect_heads(1)


@irdl_op_definition
class NLPCreateQKVHeadsDecodeOp(SplitHeadsOp):
    name = "ttnn.nlp_create_qkv_heads_decode"

    input = operand_def(TensorType)
    batch_offset = opt_operand_def(TensorType)
    overlap_qk_coregrid = opt_prop_def(BOOL)
    slice_size = opt_prop_def(UI32)

    def verify_shapes(self) -> None:
        self.expect_heads(2)


@irdl_op_definition
class RotaryEmbeddingOp(OneInputOp):
    name = "ttnn.rotary_embedding"

    input = operand_def(TensorType)
    cos_cache = operand_def(TensorType)
    sin_cache = operand_def(TensorType)
    token_index = opt_prop_def(UI32)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        expect_shape(self.sin_cache, shape(self.cos_cache), "the sine cache")
        # The library pads the sequence to a tile, and tt-mlir may declare that.
        sizes = shape(self.input)
        require(len(sizes) >= 2, "the input has no sequence dimension")
        if shape(self.result) != (*sizes[:-2], -(-sizes[-2] // 32) * 32, sizes[-1]):
            self.expect_result(sizes)


@irdl_op_definition
class RotaryEmbeddingLlamaOp(SameShapeOp):
    name = "ttnn.rotary_embedding_llama"

    input = operand_def(TensorType)
    cos_cache = operand_def(TensorType)
    sin_cache = operand_def(TensorType)
    trans_mat = operand_def(TensorType)
    is_decode_mode = opt_prop_def(BOOL)
    compute_config = opt_prop_def(ComputeConfigAttr)


class CacheOp(TTNNOp):
    """Writes into its first operand."""

    traits = traits_def(WritesOperand(0))

    def verify_shapes(self) -> None:
        held, given = ranked(self.operands[0], 4, "cache")[3], ranked(self.operands[1], 4)[3]
        require(held == given, f"cache has heads of size {held}, input of {given}")


@irdl_op_definition
class FillCacheOp(CacheOp):
    name = "ttnn.fill_cache"

    cache = operand_def(TensorType)
    input = operand_def(TensorType)
    batch_offset = opt_prop_def(I32)


@irdl_op_definition
class UpdateCacheOp(CacheOp):
    name = "ttnn.update_cache"

    cache = operand_def(TensorType)
    input = operand_def(TensorType)
    update_index = operand_def(TensorType)
    batch_offset = opt_prop_def(I32)


@irdl_op_definition
class PagedFillCacheOp(CacheOp):
    name = "ttnn.paged_fill_cache"

    cache = operand_def(TensorType)
    input = operand_def(TensorType)
    page_table = operand_def(TensorType)
    batch_idx_tensor = opt_operand_def(TensorType)


@irdl_op_definition
class PagedUpdateCacheOp(CacheOp):
    name = "ttnn.paged_update_cache"

    cache = operand_def(TensorType)
    input = operand_def(TensorType)
    update_index = operand_def(TensorType)
    page_table = opt_operand_def(TensorType)
    share_cache = opt_prop_def(BOOL)


OPS: list[type[TTNNOp]] = [
    SDPAOp,
    SDPADecodeOp,
    PagedSDPADecodeOp,
    ConcatenateHeadsOp,
    NLPConcatHeadsOp,
    NLPConcatHeadsDecodeOp,
    SplitQKVOp,
    NLPCreateQKVHeadsDecodeOp,
    RotaryEmbeddingOp,
    RotaryEmbeddingLlamaOp,
    FillCacheOp,
    UpdateCacheOp,
    PagedFillCacheOp,
    PagedUpdateCacheOp,
]
