"""Turns a worker's reply into an answer."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Answer, Event, Kernel
from xdsl_ttnn.opmodel.cost.demand import ELEMENTWISE
from xdsl_ttnn.opmodel.cost.kernel_names import kind_of
from xdsl_ttnn.opmodel.library.wire import Json, decode_tensor
from xdsl_ttnn.ops.attention import Attention
from xdsl_ttnn.ops.matmul import Product

_SLOWEST_FIDELITY = "hifi4"


def answer_of(reply: Json) -> Answer:
    """Its kernels have only what the graph shows: kinds, whole tensors, and reserved cores."""
    if "illegal" in reply:
        return Answer("illegal", reply["illegal"])
    if "events" not in reply:
        return Answer("unknown", reply.get("unknown") or reply["failed"])
    results = tuple(map(decode_tensor, reply["results"]))
    return Answer(
        "legal",
        results=results,
        buffers=tuple(reply["buffers"]),
        events=tuple(Event(*event) for event in reply["events"]),
        kernels=tuple(_kernel(program, results) for program in reply["programs"]),
        dram_temporaries=reply["dram_temporaries"],
    )


def _kernel(program: Json, results: tuple[Tensor, ...]) -> Kernel:
    reads, writes = (tuple(map(decode_tensor, program[side])) for side in ("reads", "writes"))
    # The graph leaves out what a program with several outputs writes.
    return Kernel(kind_of(program["name"]), max(program["cores"], 1), reads, writes or results)


def with_work(kernel: Kernel, call: Call) -> Kernel:
    """Adds what the cost model needs and the graph lacks: arithmetic, and partial accesses."""
    kind, reads = kernel.kind, kernel.reads
    if not reads or not kernel.writes:
        return kernel
    result = kernel.writes[0]
    if depth := _depth(kernel, call):
        tiles = math.prod(result.tiles)
        fidelity = call.attrs.get("compute_config", EMPTY).get("math_fidelity", _SLOWEST_FIDELITY)
        cores = min(kernel.cores, result.placement.core_count or tiles)
        products = tiles * ceil_div(depth, TILE)
        return kernel._replace(cores=max(cores, 1), products=products, fidelity=fidelity)
    if kind in ELEMENTWISE:
        return kernel._replace(function=call.kind)
    if kind == "pool":
        return kernel._replace(window=math.prod(call.attrs.get("kernel_size", ())))
    if kind in ("slice", "embedding"):
        return kernel._replace(reads=(*reads[:-1], reads[-1]._replace(shape=result.shape)))
    if kind == "update_cache":
        update = call.operands[1]
        return kernel._replace(reads=(update,), writes=(result._replace(shape=update.shape),))
    return kernel


def _depth(kernel: Kernel, call: Call) -> int:
    """How many products go into each element of the result."""
    if len(kernel.reads) < 2 or kernel.kind not in ("matmul", "conv2d", "sdpa"):
        return 0
    if kernel.kind == "conv2d":  # prepared weights have a row for each element of the window
        return kernel.reads[1].extent[0]
    if kernel.kind == "sdpa":
        return kernel.reads[1].shape[-2] * (1 if Attention(call).is_causal else 2)
    left = call.operands[0].shape
    return left[-2] if Product(call).transpose_a and len(left) > 1 else left[-1]
