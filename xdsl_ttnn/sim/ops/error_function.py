"""`erf` and `erfc` for arrays, to ten digits. NumPy has neither, and `math`'s are slow."""

from __future__ import annotations

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from xdsl_ttnn.sim.rounding import Array, in_chunks

_LARGEST = 26.0  # beyond it, erfc is too small for a float64
_SMALL = 0.02  # below it, 1 - erfc loses digits, and three terms of erf's series are enough


def _smooth_part(ts: Array) -> Array:
    """erfc(x) exp(x²) is nearly a straight line in t = 1 / (1 + x / 3)."""
    return np.array([math.erfc(x) * math.exp(x * x) for x in 3 / ts - 3])


_FIT = Chebyshev.interpolate(_smooth_part, 15, (1 / (1 + _LARGEST / 3), 1))
_COEFFICIENTS = _FIT.convert(kind=Polynomial).coef[::-1]


def _erfc(flat: Array) -> Array:
    x = np.abs(flat, dtype=np.float64)
    t = 3 / (3 + x)
    tail: Array = np.zeros_like(t)
    for coefficient in _COEFFICIENTS:
        tail *= t
        tail += coefficient
    tail *= np.exp(-x * x)
    return np.asarray(np.where(flat < 0, 2 - tail, np.abs(tail)))


def erfc(values: Array) -> Array:
    return in_chunks(_erfc, np.asarray(values))


def erf(values: Array) -> Array:
    x = np.asarray(values, np.float64)
    series = 2 / math.sqrt(math.pi) * x * (1 - x * x * (1 / 3 - x * x / 10))
    return np.where(np.abs(x) < _SMALL, series, 1 - erfc(x))
