"""Reductions."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Request


def _reduction(function: Any) -> Caller:
    def call(r: Request) -> Any:
        dims = r.attrs.get("dim_arg")
        dims = [dims] if isinstance(dims, int) else dims
        return function(r.input, dims, r.flag("keep_dim"), **r.compute(), **r.destination)

    return call


def _argmax(r: Request) -> Any:
    return ttnn.argmax(r.input, r.attrs.get("dim"), r.flag("keep_dim"), **r.destination)


CALLS: dict[str, Caller] = {
    "argmax": _argmax,
    "max": _reduction(ttnn.max),
    "mean": _reduction(ttnn.mean),
    "min": _reduction(ttnn.min),
    "sum": _reduction(ttnn.sum),
}
