"""Arrays as MLIR's dense attributes, and back."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdsl_ttnn.graph.record import Opaque
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.shapes import Malformed

_DENSE = re.compile(r"dense<(?P<body>[^>]*)>\s*:\s*tensor<(?:\d+x)*(?P<element>\w+)")
_STORAGE = {"bf16": "<u2", "f16": "<f2", "f32": "<f4", "f64": "<f8", "i1": "u1"}
_STORAGE |= {f"{sign}i{bits}": f"<i{bits // 8}" for sign in ("", "s") for bits in (8, 16, 32, 64)}
_STORAGE |= {f"ui{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)}
_ELEMENTS = {"f32": "f32", "f16": "f16", "si32": "si32", "u8": "ui8", "u16": "ui16", "u32": "ui32"}


def dense(values: ArrayLike, dtype: str) -> Opaque:
    """The values, rounded to the data type. Those of a block float are given as bf16."""
    element = _ELEMENTS.get(dtype, "bf16")
    array = np.asarray(values).astype("<f4" if element == "bf16" else _STORAGE[element])
    flat = array.ravel()
    if element == "bf16":  # to the nearest, with ties to even
        bits = flat.view("<u4")
        rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        flat = np.where(np.isnan(flat), 0x7FC0, rounded).astype("<u2")
    data, first = flat.tobytes(), flat[:1].tobytes()
    data = first if data == first * len(flat) else data
    sizes = "".join(f"{size}x" for size in array.shape)
    return Opaque(f'dense<"0x{data.hex().upper()}"> : tensor<{sizes}{element}>')


def array_of(value: object, shape: Shape) -> NDArray[Any]:
    """The values of a dense attribute. Raises `Malformed` for anything else."""
    match = _DENSE.match(value.text) if isinstance(value, Opaque) else None
    try:
        if match is not None:
            values = _listed(match["body"].strip(), match["element"], math.prod(shape))
            return np.full(shape, values[0]) if len(values) == 1 else values.reshape(shape)
    except (KeyError, ValueError, OverflowError):
        pass
    raise Malformed("its value is not a dense tensor of numbers of its shape")


def _listed(body: str, element: str, count: int) -> NDArray[Any]:
    if not body.startswith('"0x'):
        return np.array([_literal(word, element) for word in re.findall(r"[^\s,\[\]]+", body)])
    values = _decoded(bytes.fromhex(body[3:-1]), element)
    if element == "i1" and len(values) < count:
        return np.resize(np.unpackbits(values, bitorder="little"), count)
    return values


def _decoded(data: bytes, element: str) -> NDArray[Any]:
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
