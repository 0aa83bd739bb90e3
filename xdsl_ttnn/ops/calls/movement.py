"""Ops that rearrange, select or repeat elements."""

from __future__ import annotations

from xdsl_ttnn.ops import Spec
from xdsl_ttnn.ops.calls.code import Expression, choice, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer, plain
from xdsl_ttnn.ops.movement import Pad, Permute, Scatter, SliceDynamic

_SCATTER_REDUCTIONS = {"invalid": None, "sum": "add", "prod": "multiply"}


def _pad(s: Site[Pad]) -> Expression:
    options = s.pick("use_multicore") | s.destination
    return invoke("ttnn.pad", s.input, s.op.sides, s.op.value, **options)


def _permute(s: Site[Permute]) -> Expression:
    options = {"pad_value": s.op.pad_value or None} | s.destination
    return invoke("ttnn.permute", s.input, s["permutation"], **options)


def _reshape(s: Site[Spec]) -> Expression:
    s.ignore("shape")
    return invoke("ttnn.reshape", s.input, s.result.shape, **s.destination)


def _repeat(s: Site[Spec]) -> Expression:
    return invoke("ttnn.repeat", s.input, invoke("ttnn.Shape", s["repeat_dims"]), **s.destination)


def _embedding(s: Site[Spec]) -> Expression:
    return invoke("ttnn.embedding", *s.operands, layout=s.layout, dtype=s.dtype, **s.destination)


def _slice_dynamic(s: Site[SliceDynamic]) -> Expression:
    return invoke("ttnn.slice", *s.operands, s.op.steps, **s.destination)


def _gather(s: Site[Spec]) -> Expression:
    return invoke("ttnn.gather", s.input, s["dim"], s.operands[1], **s.destination)


def _scatter(s: Site[Scatter]) -> Expression:
    how = choice(_SCATTER_REDUCTIONS, s.op.scatter_reduce_type, "scatter reduction")
    return invoke("ttnn.scatter", s.input, s["dim"], *s.operands[1:], reduce=how, **s.destination)


WRITERS: dict[str, Writer] = {
    **dict.fromkeys(("slice", "slice_static"), plain("slice", "begins", "ends", "step")),
    "concat": lambda s: invoke("ttnn.concat", s.operands, s["dim"], **s.destination),
    "embedding": _embedding,
    "gather": _gather,
    "pad": _pad,
    "permute": _permute,
    "repeat": _repeat,
    "repeat_interleave": plain("repeat_interleave", "repeats", "dim"),
    "reshape": _reshape,
    "scatter": _scatter,
    "slice_dynamic": _slice_dynamic,
    "transpose": plain("transpose", "dim0", "dim1"),
}
