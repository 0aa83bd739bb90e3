"""Ops that only training uses, those that draw random numbers, and reinterpretation of bits."""

from __future__ import annotations

from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import DEVICE, Site, Writer
from xdsl_ttnn.ops.sampling import Dropout, Rand
from xdsl_ttnn.ops.training import BatchNormTraining, EmbeddingBackward


def _batch_norm(s: Site[BatchNormTraining]) -> Expression:
    options = s.tensors("running_mean", "running_var", "weight", "bias")
    options |= s.pick("momentum", eps="epsilon") | s.compute() | s.destination
    return invoke("ttnn.batch_norm", s.input, training=True, **options)


def _embedding_backward(s: Site[EmbeddingBackward]) -> Expression:
    return invoke("ttnn.embedding_bw", *s.operands, dtype=s.dtype, **s.destination)


def _dropout(s: Site[Dropout]) -> Expression:
    options = s.pick("scale", "seed", "use_per_device_seed", probability="prob")
    return invoke("ttnn.experimental.dropout", s.input, **options)


def _rand(s: Site[Rand]) -> Expression:
    options = {"dtype": s.dtype, "layout": s.layout} | s.pick("low", "high", "seed")
    return invoke("ttnn.rand", s["size"], device=DEVICE, **options, **s.destination)


WRITERS: dict[str, Writer] = {
    "batch_norm_training": _batch_norm,
    "bitcast_convert": lambda s: invoke("ttnn.bitcast", s.input, s.dtype, **s.destination),
    "dropout": _dropout,
    "embedding_bw": _embedding_backward,
    "rand": _rand,
    "sampling": lambda s: invoke("ttnn.sampling", *s.operands, **s.pick("seed")),
}
