"""The TTIR ops of functions that are hoisted to the host, in NumPy.

The caller gives each result its declared shape and data type.
"""

from __future__ import annotations

from xdsl_ttnn.ops import Spec
from xdsl_ttnn.ops.calls.code import Code, Expression, invoke, literal
from xdsl_ttnn.ops.calls.creation import constant_values
from xdsl_ttnn.ops.calls.site import Site, Writer

_NAMESAKES = """abs add bitwise_and bitwise_or bitwise_xor cbrt ceil cos divide exp expm1 floor
    isfinite log log1p logical_and logical_not logical_or logical_xor maximum minimum multiply
    remainder sign sin sqrt subtract tan tanh where"""
_FUNCTIONS = {name: name for name in _NAMESAKES.split()} | {
    **{"acos": "arccos", "asin": "arcsin", "atan": "arctan", "atan2": "arctan2"},
    **{"eq": "equal", "ge": "greater_equal", "gt": "greater", "le": "less_equal", "lt": "less"},
    **{"ne": "not_equal", "bitwise_not": "invert", "clamp_tensor": "clip", "div": "divide"},
    **{"neg": "negative", "pow": "float_power"},
}
_FORMULAS = {
    "erf": "np.vectorize(math.erf)({0})",
    "gelu": "{0} * np.vectorize(math.erfc)({0} / -math.sqrt(2)) / 2",
    "reciprocal": "1 / {0}",
    "relu": "np.maximum({0}, 0)",
    "rsqrt": "1 / np.sqrt({0})",
    "sigmoid": "1 / (1 + np.exp(-{0}))",
    "silu": "{0} / (1 + np.exp(-{0}))",
}


def _function(name: str, *attributes: str) -> Writer:
    return lambda s: invoke(f"np.{name}", *s.operands, *(s[key] for key in attributes))


def _formula(template: str) -> Writer:
    return lambda s: Code(template.format(s.input))


def _unchanged(s: Site[Spec]) -> Expression:
    s.ignore("shape", "dim", "conservative_folding")
    return s.input


def _reduction(name: str) -> Writer:
    def write(s: Site[Spec]) -> Expression:
        s.ignore("keep_dim")
        dims = s.get("dim_arg") or (None,)
        return invoke(f"np.{name}", s.input, axis=dims if len(dims) > 1 else dims[0])

    return write


def _filled(s: Site[Spec], value: object) -> Expression:
    s.ignore("shape")
    return invoke("np.full", s.result.shape, value)


def _arange(s: Site[Spec]) -> Expression:
    s.ignore("end")
    places = invoke("np.indices", s.result.shape)
    dim, start, step = map(literal, (s.get("arange_dimension") or 0, s["start"], s["step"]))
    return Code(f"{start} + {step} * {places}[{dim}]")


def _broadcast(s: Site[Spec]) -> Expression:
    s.ignore("broadcast_dimensions")
    return invoke("np.broadcast_to", s.input, s.result.shape)


def _slice(s: Site[Spec]) -> Expression:
    spans = zip(s["begins"], s["ends"], s["step"], strict=True)
    return Code(f"{s.input}[{', '.join(':'.join(map(literal, span)) for span in spans) or '()'}]")


def _product(s: Site[Spec]) -> Expression:
    a, b = (
        invoke("np.swapaxes", operand, -1, -2) if s.get(key) else operand
        for operand, key in zip(s.operands, ("transpose_a", "transpose_b"), strict=False)
    )
    return Code(" + ".join([f"{a} @ {b}", *s.operands[2:]]))


def _dot_general(s: Site[Spec]) -> Expression:
    rank, other = (len(operand.shape) for operand in s.call.operands)
    left, right = list(range(rank)), list(range(rank, rank + other))
    for role in ("batch", "contract"):
        for i, j in zip(s[f"{role}_dims_lhs"], s[f"{role}_dims_rhs"], strict=True):
            right[j] = left[i]
    free = [label for label in (*left, *right) if (label in left) != (label in right)]
    kept = [*s["batch_dims_lhs"], *free]
    return invoke("np.einsum", s.input, left, s.operands[1], right, kept, optimize=True)


def _embedding(s: Site[Spec]) -> Expression:
    table = invoke("np.reshape", s.operands[1], (-1, s.result.shape[-1]))
    return Code(f"{table}[{s.input}.astype(int)]")


_WRITERS: dict[str, Writer] = {
    **{kind: _function(name) for kind, name in _FUNCTIONS.items()},
    **{kind: _formula(template) for kind, template in _FORMULAS.items()},
    **{kind: _reduction(kind) for kind in ("argmax", "max", "mean", "min", "prod", "sum")},
    **dict.fromkeys(("reshape", "squeeze", "typecast", "unsqueeze"), _unchanged),
    **dict.fromkeys(("linear", "matmul"), _product),
    **dict.fromkeys(("slice", "slice_static"), _slice),
    "arange": _arange,
    "broadcast": _broadcast,
    "clamp_scalar": _function("clip", "min", "max"),
    "concat": lambda s: invoke("np.concatenate", s.operands, s["dim"]),
    "constant": constant_values,
    "cumsum": _function("cumsum", "dim"),
    "dot_general": _dot_general,
    "embedding": _embedding,
    "empty": lambda s: _filled(s, 0),
    "full": lambda s: _filled(s, s.op.value),
    "ones": lambda s: _filled(s, 1),
    "pad": lambda s: invoke("np.pad", s.input, s.op.sides, constant_values=s.op.value),
    "permute": _function("transpose", "permutation"),
    "repeat": _function("tile", "repeat_dimensions"),
    "repeat_interleave": _function("repeat", "repeats", "dim"),
    "reverse": _function("flip", "dimensions"),
    "transpose": _function("swapaxes", "dim0", "dim1"),
    "zeros": lambda s: _filled(s, 0),
}

WRITERS = {f"ttir.{kind}": writer for kind, writer in _WRITERS.items()}
