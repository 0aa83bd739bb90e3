"""A TTIR op and its types, as the table reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import NoneAttr, TensorType
from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.plain import op_name, to_plain
from xdsl_ttnn.frontends.lowering.builder import BOOLEAN, Unsupported, supported
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.ops.program import Handle

_DTYPES = {
    **dict.fromkeys(("f32", "f64"), "f32"),
    **dict.fromkeys(("bf16", "f16"), "bf16"),
    **{f"{sign}i{bits}": "si32" for sign in ("", "s") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"u{min(bits, 32)}" for bits in (8, 16, 32, 64)},
    "i1": BOOLEAN,
}
_REQUIRED: Any = object()


def tensor_of(type: Attribute) -> Tensor:
    """The nearest that the chip has."""
    if not isinstance(type, TensorType) or str(type.element_type) not in _DTYPES:
        raise Unsupported(f"has the type {type}, which the chip lacks")
    supported(isinstance(type.encoding, NoneAttr), "has a tensor with a layout already")
    shape = type.get_shape()
    supported(min(shape, default=1) > 0, "has an empty or dynamic shape, which the chip lacks")
    return Tensor(shape, _DTYPES[str(type.element_type)])


def is_boolean(type: Attribute) -> bool:
    return isinstance(type, TensorType) and str(type.element_type) == "i1"


class SourceOp:
    """Notes which attributes are read, so that none is dropped in silence."""

    def __init__(self, op: Operation, operands: Sequence[Handle]) -> None:
        self.op, self.kind, self.inputs = op, op_name(op).removeprefix("ttir."), list(operands)
        self.results = [tensor_of(type) for type in op.result_types]
        self.unread = dict.fromkeys(op.properties)

    @property
    def x(self) -> Handle:
        return self.operands(max(len(self.inputs), 1))[0]

    @property
    def shape(self) -> Shape:
        supported(self.results, "needs a result")
        return self.results[0].shape

    @property
    def dtype(self) -> str:
        supported(self.results, "needs a result")
        return self.results[0].dtype

    def operands(self, count: int) -> list[Handle]:
        supported(len(self.inputs) == count, f"needs {count} operands")
        return self.inputs

    def optional(self, required: int, count: int) -> list[Any]:
        """`count` operands, with None for each that is absent."""
        supported(required <= len(self.inputs) <= count, f"needs {required} to {count} operands")
        present, rest = self.attr(SEGMENT_SIZES, (1,) * count), iter(self.inputs)
        return [next(rest, None) if size else None for size in (*present, *[0] * count)[:count]]

    def attr(self, key: str, default: Any = _REQUIRED) -> Any:
        self.unread.pop(key, None)
        if (found := self.op.get_attr_or_prop(key)) is not None:
            return to_plain(found)
        supported(default is not _REQUIRED, f"needs its attribute '{key}'")
        return default

    def repeated(self, key: str, count: int, default: Any = _REQUIRED) -> Shape:
        """An attribute that may give one number for all, or one for each side or dimension."""
        value = self.attr(key, default)
        return (((value,) if isinstance(value, int) else tuple(value)) * count)[:count]

    def rest(self) -> dict[str, Any]:
        return {key: self.attr(key) for key in list(self.unread)}
