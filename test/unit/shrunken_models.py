"""Shrunken models for the tests of the partitioner."""

import xdsl_ttnn
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.builder import ModuleBuilder

HEAD = 32


class Model(ModuleBuilder):
    def given(self, name, *shape):
        return self.argument(Tensor(shape, "bf16"), name)

    def weight(self, name, *shape):
        return self.argument(Tensor(shape, "bf16"), name, parameter=True)

    def parts(self, x, sizes):
        starts = (sum(sizes[:index]) for index in range(len(sizes)))
        before = (0,) * (len(x.shape) - 1)
        pairs = zip(starts, sizes, strict=True)
        return [self.slice(x, (*before, start), (*x.shape[:-1], size)) for start, size in pairs]

    def gated(self, x, width, name="mlp"):
        hidden = x.shape[-1]
        both = self.op("matmul", x, self.weight(f"{name}.gate_up", hidden, 2 * width), name=name)
        gate, up = self.parts(both, (width, width))
        product = self.op("multiply", self.op("silu", gate), up)
        return self.op("matmul", product, self.weight(f"{name}.down", width, hidden))


def gated_layers(layers=1, hidden=64, width=128):
    b = Model()
    x = b.given("x", 32, hidden)
    for index in range(layers):
        x = b.op("add", x, b.gated(x, width, f"layer{index}"))
    return b.document(x)


def prefill(heads, shared, by_slices):
    """Attention behind a fused projection, which slices or one op take apart."""
    b, sizes = Model(), (heads * HEAD, shared * HEAD, shared * HEAD)
    fused = b.op("matmul", b.given("x", 2, 32, 64), b.weight("qkv", 64, sum(sizes)))
    if by_slices:
        rows = (
            b.reshape(part, (2, 32, part.shape[-1] // HEAD, HEAD)) for part in b.parts(fused, sizes)
        )
        q, k, v = (b.permute(each, (0, 2, 1, 3)) for each in rows)
    else:
        counts = {"num_heads": heads, "num_kv_heads": shared, "transpose_key": False}
        q, k, v = b.multi_op("split_query_key_value_and_split_heads", fused, **counts)
    joined = b.op("concatenate_heads", b.op("scaled_dot_product_attention", q, k, v))
    return b.document(b.op("matmul", joined, b.weight("out", sizes[0], 64)))


def decode(heads, shared):
    """One step of 32 users, with rotary embedding and caches that are updated in place."""
    b, size = Model(), 2 * HEAD
    fused = b.op(
        "matmul", b.given("x", 1, 1, 32, 64), b.weight("qkv", 64, (heads + 2 * shared) * size)
    )
    q, k, v = b.multi_op("nlp_create_qkv_heads_decode", fused, num_heads=heads, num_kv_heads=shared)
    turned = b.op(
        "rotary_embedding", k, *(b.given(n, 1, 1, 1, size) for n in ("cos", "sin")), token_index=0
    )
    caches = [b.given(f"{name}_cache", 32, shared, 32, size) for name in "kv"]
    at = b.argument(Tensor((32,), "si32", DRAM_ROW_MAJOR), "positions")
    for cache, new in zip(caches, (b.slice(turned, (0, 0, 0, 0), k.shape), v), strict=True):
        b.multi_op("paged_update_cache", cache, new, at)
    y = b.op("scaled_dot_product_attention_decode", q, *caches, cur_pos_tensor=at)
    y = b.op("nlp_concat_heads_decode", y, num_heads=heads)
    document = b.document(b.op("matmul", y, b.weight("out", heads * size, 64)))
    xdsl_ttnn.strip_placement(document)  # which gives these ops the shards that they need
    return document


def vocabulary_head(words):
    b = Model()
    logits = b.op("matmul", b.given("x", 32, 32), b.weight("head", 32, words))
    return b.document(b.op("argmax", b.to_layout(logits, False), dim=1, keep_dim=True))
