"""Ops that make a tensor from attributes alone."""

from __future__ import annotations

import re

import numpy as np

from xdsl_ttnn.graph.record import Opaque
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op
from xdsl_ttnn.sim.rounding import Array, meaningless

_DENSE = re.compile(r"dense<(?P<body>[^>]*)>\s*:\s*tensor<(?:\d+x)*(?P<element>\w+)")
_STORAGE = {"bf16": "<u2", "f16": "<f2", "f32": "<f4", "f64": "<f8", "i1": "u1"}
_STORAGE |= {f"{sign}i{bits}": f"<i{bits // 8}" for sign in ("", "s") for bits in (8, 16, 32, 64)}
_STORAGE |= {f"ui{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)}


def _decoded(data: bytes, element: str) -> Array:
    values = np.frombuffer(data, _STORAGE[element])
    return (values.astype(np.uint32) << 16).view(np.float32) if element == "bf16" else values


def _literal(word: str, element: str) -> float:
    if word in ("true", "false"):
        return word == "true"
    if "f" not in element:
        return int(word, 16 if "0x" in word else 10)
    if not word.startswith("0x"):
        return float(word)
    size = np.dtype(_STORAGE[element]).itemsize
    return float(_decoded(int(word, 16).to_bytes(size, "little"), element)[0])


def _constant(op: Op) -> Array:
    value = op.attrs["value"]
    dense = _DENSE.match(value.text) if isinstance(value, Opaque) else None
    if dense is None or dense["element"] not in _STORAGE:
        raise Fault("cannot be simulated: its value is not a dense tensor of numbers")
    body, element = dense["body"].strip(), dense["element"]
    if body.startswith('"0x'):
        values = _decoded(bytes.fromhex(body[3:-1]), element)
        if element == "i1" and len(values) < (count := int(np.prod(op.shape))):
            values = np.resize(np.unpackbits(values, bitorder="little"), count)
    else:
        values = np.array([_literal(word, element) for word in re.findall(r"[^\s,\[\]]+", body)])
    return np.full(op.shape, values[0]) if len(values) == 1 else values


def _full(op: Op) -> Array:
    return np.full(op.shape, op.attrs.get("fill_value", op.attrs.get("fillValue")))


KERNELS = {
    "empty": Kernel(lambda op: meaningless(op.shape, op.dtype)),
    "zeros": Kernel(lambda op: np.zeros(op.shape, np.float32)),
    "ones": Kernel(lambda op: np.ones(op.shape, np.float32)),
    "full": Kernel(_full),
    "arange": Kernel(lambda op: np.arange(op.attrs["start"], op.attrs["end"], op.attrs["step"])),
    "constant": Kernel(_constant),
}
