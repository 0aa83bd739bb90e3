"""Arrays as MLIR's dense attributes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from xdsl_ttnn.graph.record import Opaque

# By the device's data type: MLIR's name for it, and NumPy's.
_ELEMENTS = {
    "f32": ("f32", "<f4"),
    "f16": ("f16", "<f2"),
    "si32": ("si32", "<i4"),
    **{f"u{bits}": (f"ui{bits}", f"<u{bits // 8}") for bits in (8, 16, 32)},
}


def dense(values: ArrayLike, dtype: str) -> Opaque:
    """The values, rounded to the data type. Those of a block float are given as bf16."""
    element, storage = _ELEMENTS.get(dtype, ("bf16", "<f4"))
    array = np.asarray(values).astype(storage)
    flat = array.ravel()
    if element == "bf16":  # to the nearest, with ties to even
        bits = flat.view("<u4")
        rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        flat = np.where(np.isnan(flat), 0x7FC0, rounded).astype("<u2")
    data, first = flat.tobytes(), flat[:1].tobytes()
    data = first if data == first * len(flat) else data
    sizes = "".join(f"{size}x" for size in array.shape)
    return Opaque(f'dense<"0x{data.hex().upper()}"> : tensor<{sizes}{element}>')
