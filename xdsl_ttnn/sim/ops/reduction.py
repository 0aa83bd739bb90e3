"""Reductions, scans and selections. Of equal elements, the first wins."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xdsl_ttnn.sim.kernel import Kernel, Op, widened
from xdsl_ttnn.sim.rounding import Array

_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": partial(np.sum, dtype=np.float64),
    "mean": partial(np.mean, dtype=np.float64),
    "prod": partial(np.prod, dtype=np.float64),
    "max": np.max,
    "min": np.min,
}


def _reduce(function: Callable[..., Array], op: Op) -> Array:
    dims, values = op.attrs.get("dim_arg", ()), np.atleast_1d(op.input)
    dims = (dims,) if isinstance(dims, int) else dims
    return function(values, axis=tuple({dim % values.ndim for dim in dims}) or None)


def _ordered(op: Op, descending: bool, count: int | None) -> tuple[Array, Array]:
    dim, keys = op.attrs.get("dim", -1), widened(op.input)
    order = np.argsort(-keys if descending else keys, axis=dim, kind="stable")
    order = order if count is None else order.take(range(count), axis=dim)
    return np.take_along_axis(op.input, order, dim), order


KERNELS = {
    **{kind: Kernel(partial(_reduce, function)) for kind, function in _REDUCTIONS.items()},
    "argmax": Kernel(lambda op: np.argmax(op.input, axis=op.attrs.get("dim"))),
    "cumsum": Kernel(lambda op: np.cumsum(op.input, op.attrs["dim"], np.float64)),
    "sort": Kernel(lambda op: _ordered(op, op.attrs.get("descending", False), None)),
    "topk": Kernel(lambda op: _ordered(op, op.attrs.get("largest", True), op.attrs["k"])),
}
