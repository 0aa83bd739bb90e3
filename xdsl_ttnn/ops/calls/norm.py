"""Normalizations and softmax."""

from __future__ import annotations

from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer
from xdsl_ttnn.ops.norm import BatchNorm, GroupNorm, RowNorm, Softmax


def _row_norm(s: Site[RowNorm]) -> Expression:
    s.drop("program_config")
    options = s.tensors("weight", "bias") | s.pick("epsilon")
    return invoke(f"ttnn.{s.op.kind}", s.input, **options, **s.compute(), **s.destination)


def _batch_norm(s: Site[BatchNorm]) -> Expression:
    options = s.tensors("running_mean", "running_var", "weight", "bias") | s.pick(eps="epsilon")
    return invoke("ttnn.batch_norm", s.input, **options, **s.compute(), **s.destination)


def _group_norm(s: Site[GroupNorm]) -> Expression:
    options = s.pick("num_groups", "epsilon") | s.tensors("input_mask", "weight", "bias")
    return invoke("ttnn.group_norm", s.input, **options, inplace=False, **s.destination)


def _softmax(s: Site[Softmax]) -> Expression:
    options = {"numeric_stable": s.op.numeric_stable} | s.compute() | s.destination
    return invoke("ttnn.softmax", s.input, s["dimension"], **options)


WRITERS: dict[str, Writer] = {
    "batch_norm_inference": _batch_norm,
    "group_norm": _group_norm,
    "layer_norm": _row_norm,
    "rms_norm": _row_norm,
    "softmax": _softmax,
}
