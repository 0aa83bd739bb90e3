"""Finds the tensors that hold one number throughout."""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Callable

from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.graph.record import Opaque
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.creation import Full
from xdsl_ttnn.ops.layout import Conversion
from xdsl_ttnn.rewrite.logical.context import Context, kind_of

_KEEPING = [
    "reshape",
    "permute",
    "transpose",
    "repeat",
    "repeat_interleave",
    "slice",
    "slice_static",
]
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **dict.fromkeys((*_KEEPING, *kinds_of(Conversion)), float),
    "zeros": lambda: 0.0,
    "ones": lambda: 1.0,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "neg": operator.neg,
    "sqrt": math.sqrt,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "reciprocal": lambda x: 1 / x,
}
_DENSE = re.compile(r'dense<\[*"?([-+.\w]+)"?\]*>\s*:\s*tensor<(?:\d+x)*(bf16|f32|[su]?i32)\b')
_DEEPEST = 32  # ops between a number and its use


class Splats:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._known: dict[SSAValue, float | None] = {}

    def of(self, value: SSAValue, depth: int = 0) -> float | None:
        op = value.owner
        if not isinstance(op, Operation) or op in self.context.frozen or depth > _DEEPEST:
            return None
        if value not in self._known:
            number = self._compute(op, depth)
            if number is not None and self.context.tensor(value).dtype[0] in "us":
                whole = number.is_integer() and 0 <= number < 2**8
                signed = self.context.tensor(value).dtype == "si32" and abs(number) < 2**31
                number = number if whole or (signed and number.is_integer()) else None
            self._known[value] = number
        return self._known[value]

    def _compute(self, op: Operation, depth: int) -> float | None:
        if (kind := kind_of(op)) == "full":
            return float(Full(self.context.call(op)).value)
        if kind == "constant":
            return _only_value(self.context.attrs(op)["value"])
        if kind not in _FUNCTIONS:
            return None
        numbers = []
        for value in op.operands:
            if self.context.scope.tensor(value.type):
                if (number := self.of(value, depth + 1)) is None:
                    return None
                numbers.append(number)
        try:
            return _FUNCTIONS[kind](*numbers)
        except (ArithmeticError, ValueError):
            return None


def _only_value(value: object) -> float | None:
    """The number in a dense attribute that spells out just one."""
    dense = _DENSE.match(value.text) if isinstance(value, Opaque) else None
    if dense is None:
        return None
    (word, element), size = dense.groups(), 2 if dense[2] == "bf16" else 4
    if not word.startswith("0x"):
        return float(word)
    if len(word) != 2 + 2 * size:
        return None
    data = bytes.fromhex(word[2:])[:: 1 if '"' in dense[0] else -1]  # a string holds raw bytes
    return float(struct.unpack("<f" if "f" in element else "<i", data.rjust(4, b"\0"))[0])
