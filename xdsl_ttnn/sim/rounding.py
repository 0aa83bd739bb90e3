"""How each data type is held in NumPy, and how a value is rounded to it.

Every float type is held as float32. Rounding looks at the logical shape alone, so no placement,
page layout or config changes a bit.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

INTEGERS: dict[str, type[np.integer[Any]]] = {
    "i1": np.uint8,  # this and the 64-bit type occur only on the host
    "si64": np.int64,
    "si32": np.int32,
    "u32": np.uint32,
    "u16": np.uint16,
    "u8": np.uint8,
}
# Bits of magnitude. Sixteen neighbours in a row, one row of a tile's face, share an exponent.
BLOCK_FLOATS = {
    "bfp_bf8": 7,
    "bfp_f8": 7,
    "bfp_bf4": 3,
    "bfp_f4": 3,
    "bfp_bf2": 1,
    "bfp_f2": 1,
}
BLOCK = 16
_LOWEST_EXPONENT = -126
_CHUNK = 2048 * BLOCK


def rounded(values: Array, dtype: str) -> Array:
    """A contiguous array. Floats round to nearest even; integers truncate, then wrap."""
    with np.errstate(all="ignore"):
        if dtype in INTEGERS:
            return _to_integer(values, dtype)
        single = np.asarray(values, np.float32, order="C")
        if dtype == "bf16":
            return in_chunks(_to_bf16, single)
        if dtype == "f16":
            return single.astype(np.float16).astype(np.float32)
        return _to_block_float(single, BLOCK_FLOATS[dtype]) if dtype in BLOCK_FLOATS else single


def meaningless(shape: tuple[int, ...], dtype: str) -> Array:
    """Stands for memory that nothing has written. NaNs show if a result depends on it."""
    return np.zeros(shape, INTEGERS[dtype]) if dtype in INTEGERS else np.full(shape, np.nan, "f4")


def _to_integer(values: Array, dtype: str) -> Array:
    if dtype == "i1":
        values = values != 0
    elif values.dtype.kind == "f":
        values = np.clip(np.nan_to_num(values), -(2.0**62), 2.0**62).astype(np.int64)
    return np.asarray(np.asarray(values).astype(INTEGERS[dtype], copy=False), order="C")


def in_chunks(function: Callable[[Array], Array], values: Array) -> Array:
    """An elementwise function of many passes, applied to pieces that stay in the cache."""
    flat = values.reshape(-1)
    first = function(flat[:_CHUNK])
    if flat.size <= _CHUNK:
        return first.reshape(values.shape)
    result = np.empty(flat.shape, first.dtype)
    result[:_CHUNK] = first
    for start in range(_CHUNK, flat.size, _CHUNK):
        result[start : start + _CHUNK] = function(flat[start : start + _CHUNK])
    return result.reshape(values.shape)


def _to_bf16(flat: Array) -> Array:
    bits = flat.view(np.uint32) >> 16
    bits &= 1
    bits += 0x7FFF
    bits += flat.view(np.uint32)
    bits &= 0xFFFF0000
    result = bits.view(np.float32)
    result[np.isnan(flat)] = np.nan
    return result


def _to_block_float(values: Array, bits: int) -> Array:
    if not values.size:
        return values
    width = values.shape[-1] if values.ndim else 1
    rows = values.reshape(-1, width)
    if width % BLOCK:
        rows = np.pad(rows, ((0, 0), (0, -width % BLOCK)))
    result = in_chunks(partial(_blocks_rounded, bits=bits), rows)
    return np.ascontiguousarray(result[:, :width]).reshape(values.shape)


def _blocks_rounded(flat: Array, bits: int) -> Array:
    finite: Array | bool = np.isfinite(flat)
    largest = np.abs(flat)
    if np.all(finite):
        finite = True
    else:
        largest[~np.asarray(finite)] = 0
    while largest.size > flat.size // BLOCK:  # several times as fast as `max` over a short axis
        largest = np.maximum(largest[::2], largest[1::2])
    exponent = np.maximum(np.frexp(largest)[1], _LOWEST_EXPONENT)
    step = np.ldexp(np.float32(1), exponent - bits).repeat(BLOCK)
    result: Array = flat / step
    np.rint(result, out=result)
    # Saturating keeps the block's exponent, so rounding twice is the same as rounding once.
    np.clip(result, 1 - 2**bits, 2**bits - 1, out=result, where=finite)
    result *= step
    return result
