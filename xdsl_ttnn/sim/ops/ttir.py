"""The TTIR ops of functions hoisted to the host, where they differ from their TTNN namesakes."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops import Spec
from xdsl_ttnn.sim.kernel import Kernel, Op, widened
from xdsl_ttnn.sim.ops import creation, elementwise, matmul, movement, norm, reduction
from xdsl_ttnn.sim.rounding import Array


def _arange(op: Op[Spec]) -> Array:
    dim = op.call.attrs.get("arange_dimension", 0)
    values = op.call.attrs["start"] + op.call.attrs["step"] * np.arange(op.shape[dim])
    return np.broadcast_to(values.reshape(-1, *(1,) * (len(op.shape) - 1 - dim)), op.shape)


def _argmax(op: Op[Spec]) -> Array:
    (dim,) = op.call.attrs.get("dim_arg") or (None,)
    return np.asarray(np.argmax(op.input, axis=dim))


def _dot_general(op: Op[Spec]) -> Array:
    a, b = map(widened, op.inputs)
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for role in ("batch", "contract"):
        for i, j in zip(
            op.call.attrs[f"{role}_dims_lhs"], op.call.attrs[f"{role}_dims_rhs"], strict=True
        ):
            right[j] = left[i]
    free = [label for label in (*left, *right) if (label in left) != (label in right)]
    kept = [*op.call.attrs["batch_dims_lhs"], *free]
    return np.asarray(np.einsum(a, left, b, right, kept, optimize=True))


_NAMESAKES = {
    kind: kernel
    for family in (creation, elementwise, matmul, movement, norm, reduction)
    for kind, kernel in family.KERNELS.items()
}
_OWN = {
    "arange": Kernel(_arange),
    "argmax": Kernel(_argmax),
    "broadcast": Kernel(lambda op: np.broadcast_to(op.input, op.shape), copies=True),
    "div": _NAMESAKES["divide"],
    "dot_general": Kernel(_dot_general),
    "repeat": Kernel(lambda op: np.tile(op.input, op.call.attrs["repeat_dimensions"]), copies=True),
    "reverse": Kernel(lambda op: np.flip(op.input, op.call.attrs["dimensions"]), copies=True),
    "squeeze": _NAMESAKES["reshape"],
    "unsqueeze": _NAMESAKES["reshape"],
}

KERNELS = {f"ttir.{kind}": kernel for kind, kernel in (_NAMESAKES | _OWN).items()}
