"""Norms and softmax."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Request


def _row_norm(function: Any) -> Caller:
    def call(r: Request) -> Any:
        options = r.optional_operands(1, "weight", "bias") | r.compute() | r.destination
        if "epsilon" in r.attrs:
            options["epsilon"] = r.number("epsilon")
        return function(r.input, **options)

    return call


def _batch_norm(r: Request) -> Any:
    statistics = r.optional_operands(1, "running_mean", "running_var", "weight", "bias")
    return ttnn.batch_norm(r.input, **statistics, **r.destination)


def _softmax(r: Request) -> Any:
    options = r.compute() | r.destination | {"numeric_stable": r.flag("numericStable")}
    return ttnn.softmax(r.input, r.attrs["dimension"], **options)


CALLS: dict[str, Caller] = {
    "batch_norm_inference": _batch_norm,
    "layer_norm": _row_norm(ttnn.layer_norm),
    "rms_norm": _row_norm(ttnn.rms_norm),
    "softmax": _softmax,
}
