"""Turns a worker's reply into an answer."""

from __future__ import annotations

import re
from functools import cache

from xdsl_ttnn.opmodel.answer import Answer, Event, Kernel
from xdsl_ttnn.opmodel.library.wire import Json, decode_tensor

# Kernel kinds, by a pattern in the device op's name. The first match holds.
_KINDS = {
    "conv2d": "conv2d",
    "matmul": "matmul",
    "pool": "pool",
    "halo": "halo",
    "move": "^move",
    "upsample": "upsample",
    "typecast": "typecast",
    "unary": "unary",
    "binary": "binary",
    "ternary": "ternary|where",
    "argmax": "argmax",
    "reduce": "reduce",
    "softmax": "softmax",
    "layernorm": "layernorm",
    "batchnorm": "batchnorm",
    "sdpa_decode": "sdpadecode",
    "sdpa": "sdpa",
    "rotary": "rotary",
    "concat_heads": "concat.*heads",
    "create_heads": "heads",
    "update_cache": "cache",
    "embedding": "embedding",
    "untilize": "untilize",
    "tilize": "tilize",
    "interleaved_to_sharded": "interleavedtosharded",
    "sharded_to_interleaved": "shardedtointerleaved",
    "reshard": "reshard",
    "copy": "copy|clone",
    "reshape": "reshape",
    "transpose": "transpose",
    "permute": "permute",
    "concat": "concat",
    "slice": "slice",
    "fill_pad": "fillpad",
    "pad": "pad",
    "repeat": "repeat",
}


@cache
def _kind(device_op: str) -> str:
    found = (kind for kind, pattern in _KINDS.items() if re.search(pattern, device_op.lower()))
    return next(found, "other")


def _kernel(program: Json) -> Kernel:
    reads, writes = (tuple(map(decode_tensor, program[side])) for side in ("reads", "writes"))
    return Kernel(_kind(program["name"]), max(program["cores"], 1), reads, writes)


def answer_of(reply: Json) -> Answer:
    if "illegal" in reply:
        return Answer("illegal", reply["illegal"])
    if "events" not in reply:
        return Answer("unknown", reply.get("unknown") or reply["failed"])
    return Answer(
        "legal",
        results=tuple(map(decode_tensor, reply["results"])),
        buffers=tuple(reply["buffers"]),
        events=tuple(Event(*event) for event in reply["events"]),
        kernels=tuple(map(_kernel, reply["programs"])),
        dram_temporaries=reply["dram_temporaries"],
    )
