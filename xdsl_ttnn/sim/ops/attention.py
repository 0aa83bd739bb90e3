"""Attention, its head splitting and joining, and rotary embeddings."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.ops.attention import (
    Attention,
    ConcatHeadsDecode,
    RotaryEmbedding,
    RotaryEmbeddingLlama,
    SplitQKV,
    SplitQKVDecode,
)
from xdsl_ttnn.sim.kernel import Kernel, Op, floats, indices, padded_to
from xdsl_ttnn.sim.rounding import Array


def _scale(op: Op[Attention]) -> float:
    return 1 / math.sqrt(op.input.shape[-1]) if op.spec.scale is None else op.spec.scale


def _attend(
    op: Op[Attention], query: Array, key: Array, value: Array, bias: Array, sink: Array | None
) -> Array:
    """Operands are batch x heads x tokens x size. A query that may see no key gives zeros."""
    heads = query.shape[1]
    key, value = (floats(x).repeat(heads // x.shape[1], axis=1) for x in (key, value))
    scale = _scale(op)
    scores = floats(query) @ key.swapaxes(-1, -2) * scale + bias
    # A sink is one more logit for each head, with no value. The library scales it too.
    drain = np.float32(-np.inf) if sink is None else floats(sink).reshape(heads, 1, 1) * scale
    peak = np.maximum(scores.max(axis=-1, keepdims=True), drain)
    peak[np.isneginf(peak)] = 0
    weights = np.exp(scores - peak)
    total = weights.sum(axis=-1, keepdims=True) + np.exp(drain - peak)
    return np.asarray(weights @ value / np.where(total == 0, 1, total))


def _bias(op: Op[Attention], behind: Array, causal: bool, mask: Array | None) -> Array:
    """What is added to the scores, given how far each key lies behind each query."""
    visible = behind >= 0 if causal else np.ones(behind.shape, bool)
    if window := op.spec.sliding_window_size:
        visible &= behind < window if causal else np.abs(behind) <= window // 2
    return floats(np.where(visible, 0 if mask is None else mask, -np.inf))


def _prefill(op: Op[Attention]) -> Array:
    query, key, value = op.inputs[:3]
    mask, sink = op.operand("attention_mask"), op.operand("attention_sink")
    behind = np.arange(query.shape[2])[:, None] - np.arange(key.shape[2])
    bias = _bias(op, behind, op.spec.is_causal, mask)
    return _attend(op, query, key, value, bias, sink)


def _decode(op: Op[Attention], key: Array, value: Array) -> Array:
    """The query is 1 x batch x heads x size. Position -1 skips a user."""
    mask, position, sink = map(op.operand, ("attention_mask", "cur_pos_tensor", "attention_sink"))
    query, length = op.input[0, :, :, None], key.shape[2]
    batch, heads = query.shape[:2]
    causal = position is not None and op.spec.is_causal
    last = np.array(length - 1)
    if position is not None and causal:
        last = indices(position.reshape(-1)[:batch], length, "position", lowest=-1)
    if mask is not None:
        # The kernel scales the sum of scores and mask. Only prefill divides the mask beforehand.
        mask = floats(mask).reshape(-1, *mask.shape[-2:])[:, :heads, None] * _scale(op)
    if sink is not None:
        sink = sink.reshape(-1, sink.shape[-1])[:heads, 0] if sink.size > heads else sink
    bias = _bias(op, last.reshape(-1, 1, 1, 1) - np.arange(length), True, mask)
    return _attend(op, query, key[:batch], value[:batch], bias, sink)


def _paged_decode(op: Op[Attention]) -> Array:
    pages = indices(op.inputs[3], len(op.inputs[1]), "page")
    key, value = (
        cache[pages].swapaxes(1, 2).reshape(len(pages), cache.shape[1], -1, cache.shape[3])
        for cache in op.inputs[1:3]
    )
    return _decode(op, key, value)


def _heads(op: Op[Any], fused: Array) -> list[Array]:
    """Query, key and value lie side by side in the last dimension, which becomes two."""
    heads, shared, _ = op.spec.head_counts
    split = fused.reshape(*fused.shape[:-1], heads + 2 * shared, -1)
    return np.split(split, [heads, heads + shared], axis=-2)


def _split_heads(op: Op[SplitQKV]) -> tuple[Array, Array, Array]:
    fused = np.concatenate(op.inputs, axis=-1)
    parts = _heads(op, fused.reshape(-1, *fused.shape[-2:]))
    query, key, value = (part.swapaxes(1, 2) for part in parts)
    return query, key.swapaxes(2, 3) if op.spec.transpose_key else key, value


def _split_heads_decode(op: Op[SplitQKVDecode]) -> list[Array]:
    users, batch = op.input.reshape(1, -1, op.input.shape[-1]), op.shape[1]
    if (offset := op.operand("batch_offset")) is not None:
        first = indices(offset, users.shape[1] - batch + 1, "batch offset").flat[0]
        users = users[:, first:]
    return _heads(op, users[:, :batch])


def _join_heads_decode(op: Op[ConcatHeadsDecode]) -> Array:
    users = op.input[:, :, : op.spec.num_heads]
    return padded_to(users.reshape(len(users), 1, users.shape[1], -1), op.shape)


def _rotary(op: Op[RotaryEmbedding]) -> Array:
    values, cosine, sine = map(floats, op.inputs)
    token = op.spec.token_index
    if token is not None:
        indices(np.array(token), cosine.shape[-2], "token index")
    rows = slice(values.shape[-2]) if token is None else slice(token, token + 1)
    low, high = np.split(values, 2, axis=-1)
    turned = np.concatenate([-high, low], axis=-1)
    return padded_to(values * cosine[..., rows, :] + turned * sine[..., rows, :], op.shape)


def _rotary_llama(op: Op[RotaryEmbeddingLlama]) -> Array:
    values, cosine, sine, matrix = map(floats, op.inputs)
    turned = values.reshape(-1, TILE) @ matrix.reshape(-1, TILE)[:TILE]
    rows = slice(1 if op.spec.is_decode_mode else values.shape[-2])
    return floats(values * cosine[..., rows, :] + turned.reshape(values.shape) * sine[..., rows, :])


KERNELS = {
    "scaled_dot_product_attention": Kernel(_prefill),
    "scaled_dot_product_attention_decode": Kernel(
        lambda op: _decode(op, op.inputs[1], op.inputs[2])
    ),
    "paged_scaled_dot_product_attention_decode": Kernel(_paged_decode),
    "split_query_key_value_and_split_heads": Kernel(_split_heads, copies=True),
    "nlp_create_qkv_heads_decode": Kernel(_split_heads_decode, copies=True),
    "concatenate_heads": Kernel(lambda op: op.input.swapaxes(1, 2), copies=True),
    "nlp_concat_heads": Kernel(lambda op: op.input.swapaxes(1, 2), copies=True),
    "nlp_concat_heads_decode": Kernel(_join_heads_decode, copies=True),
    "rotary_embedding": Kernel(_rotary),
    "rotary_embedding_llama": Kernel(_rotary_llama),
}
