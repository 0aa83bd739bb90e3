"""The data types that each binary op takes, converts first, and gives."""

from __future__ import annotations

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.opmodel.answer import Illegal

FLOATS = frozenset({"f32", "bf16", "bfp_bf8", "bfp_bf4"})
WIDE_INTEGERS = frozenset({"u32", "si32"})
INTEGERS = WIDE_INTEGERS | {"u16"}

COMPARISONS = frozenset({"eq", "ne", "gt", "ge", "lt", "le"})
LOGICAL = frozenset({"logical_and", "logical_or", "logical_xor"})
_OF_ONE_TYPE = {
    **dict.fromkeys(("maximum", "minimum"), FLOATS | WIDE_INTEGERS),
    **dict.fromkeys(("pow", "pow_tensor", "atan2"), FLOATS),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor", "logical_left_shift"), INTEGERS),
    "logical_right_shift": WIDE_INTEGERS,
    "remainder": FLOATS | WIDE_INTEGERS,
}
BINARY = sorted({"add", "subtract", "multiply", "divide", *_OF_ONE_TYPE, *COMPARISONS, *LOGICAL})


@remembered
def binary_dtypes(function: str, a: str, b: str, asked: str) -> tuple[str, str, str]:
    """The types that the operands are cast to before the op, and the type of its result."""
    left, right = _promoted(function, a, b), _promoted(function, b, a)
    if function in _OF_ONE_TYPE:
        legal = left == right and left in _OF_ONE_TYPE[function]
        made = asked if function in ("remainder", "logical_right_shift") else left
    elif function == "divide" and left == right == "si32":
        legal, made = asked == "f32", "f32"
    elif function == "divide":
        legal, made = left in FLOATS and right in FLOATS, left
    else:
        legal, made = {left, right} <= FLOATS or (left == right and left in INTEGERS), asked
    if not legal:
        raise Illegal(f"{function} does not take {a} and {b} to give {asked}")
    return left, right, made


def _promoted(function: str, dtype: str, other: str) -> str:
    if function in COMPARISONS and dtype == "u8":
        return "u16"
    if function in ("multiply", "divide") and dtype in WIDE_INTEGERS and other in FLOATS:
        return "f32" if other == "f32" else "bf16"
    return dtype
