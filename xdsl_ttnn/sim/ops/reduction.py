"""Reductions, scans and selections. Of equal elements, the first wins."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xdsl_ttnn.ops.reduction import Reducing, Selection
from xdsl_ttnn.sim.kernel import Kernel, Op, widened
from xdsl_ttnn.sim.rounding import Array

_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "sum": partial(np.sum, dtype=np.float64),
    "mean": partial(np.mean, dtype=np.float64),
    "prod": partial(np.prod, dtype=np.float64),
    "max": np.max,
    "min": np.min,
}


def _reduce(function: Callable[..., Array], op: Op[Reducing]) -> Array:
    return function(np.atleast_1d(op.input), axis=op.spec.dims or None)


def _ordered(op: Op[Selection], descending: bool, count: int | None) -> tuple[Array, Array]:
    dim, keys = op.spec.dim, widened(op.input)
    order = np.argsort(-keys if descending else keys, axis=dim, kind="stable")
    order = order if count is None else order.take(range(count), axis=dim)
    return np.take_along_axis(op.input, order, dim), order


KERNELS = {
    **{kind: Kernel(partial(_reduce, function)) for kind, function in _REDUCTIONS.items()},
    "argmax": Kernel(lambda op: np.argmax(op.input, axis=op.spec.dim)),
    "cumprod": Kernel(lambda op: np.cumprod(op.input, op.spec.dim, np.float64)),
    "cumsum": Kernel(lambda op: np.cumsum(op.input, op.spec.dim, np.float64)),
    "sort": Kernel(lambda op: _ordered(op, op.spec.descending, None)),
    "topk": Kernel(lambda op: _ordered(op, op.spec.largest, op.spec.k)),
}
