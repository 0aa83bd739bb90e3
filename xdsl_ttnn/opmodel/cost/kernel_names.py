"""The profiler's names, old and new, for kernel kinds, functions and data types."""

from __future__ import annotations

import re

from xdsl_ttnn.bounded import remembered

# Searched in order, in the op code in lower case without punctuation.
_KIND_PATTERNS = (
    ("allgather(async)?$", "all_gather"),
    ("^reducescatter", "reduce_scatter"),
    ("^allreduce", "all_reduce"),
    ("^alltoall", "all_to_all"),
    ("^minimalmatmul", "minimal_matmul"),
    ("^matmul|^linear", "matmul"),
    ("^conv2d|^optimizedconv", "conv2d"),
    ("halo", "halo"),
    ("^(max|avg)?pool", "pool"),
    ("^move$", "move"),
    ("^upsample", "upsample"),
    ("^gridsample", "grid_sample"),
    ("^(eltwise)?unary(ng)?$", "unary"),
    ("^(eltwise)?binary(ng)?$|^eltwisebinarybroadcast", "binary"),
    ("^ternary|^where", "ternary"),
    ("^typecast", "typecast"),
    ("^reduce$|^fastreduce|^morehsum|^morehmean", "reduce"),
    ("^accumulation|^cumsum|^cumprod|^prod", "scan"),
    ("^gather$|^scatter$", "gather"),
    ("^sort$|^topk$", "sort"),
    ("^argmax", "argmax"),
    ("softmax", "softmax"),
    ("^layernorm|^rmsnorm", "layernorm"),
    ("^groupnorm", "groupnorm"),
    ("^batchnorm", "batchnorm"),
    ("(sdpa|scaleddotproductattention)decode", "sdpa_decode"),
    ("sdpa|scaleddotproductattention", "sdpa"),
    ("^rotary", "rotary"),
    ("create(qkv)?heads|^splitfusedqkv", "create_heads"),
    ("concat(enate)?heads", "concat_heads"),
    ("(update|fill)(kv)?cache", "update_cache"),
    ("^embeddings?$", "embedding"),
    ("^tilize", "tilize"),
    ("^untilize", "untilize"),
    ("^interleavedtosharded", "interleaved_to_sharded"),
    ("^shardedtointerleaved", "sharded_to_interleaved"),
    ("^reshard", "reshard"),
    ("^copy$|^clone$", "copy"),
    ("^reshape", "reshape"),
    ("^transpose", "transpose"),
    ("^permute", "permute"),
    ("^concat$", "concat"),
    ("^slicewrite", "slice_write"),
    ("^(padded)?slice|^unpad$", "slice"),
    ("^pad$", "pad"),
    ("^fillpad", "fill_pad"),
    ("^repeat", "repeat"),
)
_FUNCTIONS = {
    "mul": "multiply",
    "sub": "subtract",
    "div": "divide",
    "recip": "reciprocal",
    "power": "pow",
    "gte": "ge",
    "lte": "le",
}
DTYPES = {
    "BFLOAT16": "bf16",
    "FLOAT32": "f32",
    "BFLOAT8_B": "bfp_bf8",
    "BFLOAT4_B": "bfp_bf4",
    "UINT32": "u32",
    "INT32": "si32",
    "UINT16": "u16",
    "UINT8": "u8",
    "INT8": "u8",
    "FP8_E4M3": "u8",
}


@remembered
def kind_of(op_code: str) -> str:
    name = re.sub(r"[^a-z0-9]", "", op_code.rpartition("::")[2].lower())
    name = re.sub(r"(device)?op(eration)?$", "", name)
    return next((kind for pattern, kind in _KIND_PATTERNS if re.search(pattern, name)), "other")


def function_of(attributes: str) -> str:
    """An elementwise kernel's function under its op's name, such as `multiply`."""
    found = re.search(r"BinaryOpType::(\w+)", attributes)
    found = found or re.search(r"OpType::(\w+)", attributes)
    name = found[1].lower() if found else ""
    return _FUNCTIONS.get(name, name)
