"""The padding that a pool's interleaved result takes along, and that no type shows."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import round_up
from xdsl_ttnn.opmodel.answer import Answer

POOLS = ("max_pool2d", "avg_pool2d")
HIDDEN_PADDING = (
    "it reads a pool's rows, which keep the padding of their shards until they are tilized: "
    "a reshape fails, and a concat copies the padding in (as in tt-metal 54226)"
)


def hidden_columns(call: Call, answer: Answer) -> int:
    """How much wider than its channels the call's result is stored, if that is a pool's."""
    if call.kind not in POOLS or call.results[0].placement.sharded:
        return 0
    for kernel in answer.kernels:
        if kernel.kind == "pool" and (shard := kernel.writes[0].placement.shard):
            channels = call.results[0].shape[-1]
            return round_up(channels, shard[1]) - channels
    return 0
