"""Ops that rearrange, select or repeat elements."""

from __future__ import annotations

from xdsl_ttnn.targets.script.calls.compute import plain
from xdsl_ttnn.targets.script.code import Expression, choice, invoke
from xdsl_ttnn.targets.script.site import Site, Writer

_SCATTER_REDUCTIONS = {"invalid": None, "sum": "add", "prod": "multiply"}


def padding_pairs(s: Site) -> list[tuple[int, int]]:
    return list(zip(s["padding"][0::2], s["padding"][1::2], strict=True))


def _pad(s: Site) -> Expression:
    options = {"use_multicore": s.get("use_multicore", False)} | s.destination
    return invoke("ttnn.pad", s.input, padding_pairs(s), s.get("value", 0.0), **options)


def _permute(s: Site) -> Expression:
    options = {"pad_value": s.get("pad_value") or None} | s.destination
    return invoke("ttnn.permute", s.input, s["permutation"], **options)


def _reshape(s: Site) -> Expression:
    s.ignore("shape")
    return invoke("ttnn.reshape", s.input, s.result.shape, **s.destination)


def _repeat(s: Site) -> Expression:
    return invoke("ttnn.repeat", s.input, invoke("ttnn.Shape", s["repeat_dims"]), **s.destination)


def _embedding(s: Site) -> Expression:
    return invoke("ttnn.embedding", *s.operands, layout=s.layout, dtype=s.dtype, **s.destination)


def _gather(s: Site) -> Expression:
    return invoke("ttnn.gather", s.input, s["dim"], s.operands[1], **s.destination)


def _scatter(s: Site) -> Expression:
    how = choice(_SCATTER_REDUCTIONS, s.get("scatter_reduce_type", "invalid"), "scatter reduction")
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
    "transpose": plain("transpose", "dim0", "dim1"),
}
