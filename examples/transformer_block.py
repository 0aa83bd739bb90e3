"""Prints one decoder block, with causal attention and a gated MLP, as TTNN IR in DRAM."""

from xdsl_ttnn import Builder, Document, to_text

HEAD_SIZE = 64


def project(b, x, features, name):
    return b.matmul(x, b.parameter((x.shape[-1], features), name=f"{name}.weight"), name=name)


def norm(b, x, name):
    return b.rms_norm(x, b.parameter(x.shape[-1:], name=f"{name}.weight"), name=name)


def attention(b, x):
    batch, tokens, hidden = x.shape
    heads = hidden // HEAD_SIZE
    per_head = (batch, heads, tokens, HEAD_SIZE)
    qkv = b.multi_op(
        "split_query_key_value_and_split_heads",
        [project(b, x, 3 * hidden, "attention.qkv")],
        [per_head] * 3,
        name="attention.split",
        num_heads=heads,
        transpose_key=False,
    )
    y = b.op(
        "scaled_dot_product_attention",
        qkv,
        per_head,
        name="attention.scores",
        is_causal=True,
    )
    y = b.op("concatenate_heads", [y], x.shape, name="attention.join")
    return project(b, y, hidden, "attention.out")


def mlp(b, x):
    hidden = x.shape[-1]
    gate = b.elementwise("silu", project(b, x, 4 * hidden, "mlp.gate"), name="mlp.silu")
    y = b.elementwise("multiply", gate, project(b, x, 4 * hidden, "mlp.up"), name="mlp.gated")
    return project(b, y, hidden, "mlp.down")


def build(tokens: int = 256, hidden: int = 512) -> Document:
    b = Builder()
    x = b.input((1, tokens, hidden), name="tokens")
    x = b.elementwise("add", x, attention(b, norm(b, x, "attention.norm")), name="attention.add")
    x = b.elementwise("add", x, mlp(b, norm(b, x, "mlp.norm")), name="mlp.add")
    return b.finish(x)


if __name__ == "__main__":
    print(to_text(build()), end="")
