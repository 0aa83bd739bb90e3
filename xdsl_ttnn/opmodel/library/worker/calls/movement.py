"""Ops that rearrange elements."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Request


def _positional(function: Any, *names: str) -> Caller:
    return lambda r: function(r.input, *r.pick(*names).values(), **r.destination)


def _pad(r: Request) -> Any:
    sides = iter(r.attrs["padding"])
    pairs = list(zip(sides, sides, strict=True))
    return ttnn.pad(r.input, pairs, 0.0, use_multicore=r.flag("use_multicore"), **r.destination)


def _repeat(r: Request) -> Any:
    return ttnn.repeat(r.input, ttnn.Shape(r.attrs["repeat_dims"]), **r.destination)


def _embedding(r: Request) -> Any:
    return ttnn.embedding(*r.tensors, layout=r.results[0].layout, dtype=r.dtype, **r.destination)


CALLS: dict[str, Caller] = {
    "concat": lambda r: ttnn.concat(r.tensors, r.attrs["dim"], **r.destination),
    "embedding": _embedding,
    "pad": _pad,
    "permute": _positional(ttnn.permute, "permutation"),
    "repeat": _repeat,
    "repeat_interleave": _positional(ttnn.repeat_interleave, "repeats", "dim"),
    "reshape": _positional(ttnn.reshape, "shape"),
    "slice_static": _positional(ttnn.slice, "begins", "ends", "step"),
    "transpose": _positional(ttnn.transpose, "dim0", "dim1"),
}
