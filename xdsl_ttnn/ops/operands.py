"""How a spec declares its operands, and where each lies among those of a call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, Self, TypeVar, overload

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Tensor

T = TypeVar("T")
SEGMENT_SIZES = "operandSegmentSizes"


class _HasOperands(Protocol):
    call: Call

    def pick(self, name: str, values: Sequence[Any]) -> Any: ...


@dataclass
class Operand(Generic[T]):
    """An op's operand. On an instance of the spec, it reads as its tensor."""

    arity: Literal["one", "optional", "variadic"] = "one"
    holds: Literal["tensor", "device", "handle", "any"] = "tensor"
    name: str = ""

    @property
    def listed(self) -> bool:
        """Whether a call lists it: calls have only tensors."""
        return self.holds in ("tensor", "any")

    def __set_name__(self, owner: object, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, op: None, owner: object) -> Self: ...
    @overload
    def __get__(self, op: _HasOperands, owner: object) -> T: ...
    def __get__(self, op: _HasOperands | None, owner: object) -> Any:
        return self if op is None else op.pick(self.name, op.call.operands)


def operand() -> Operand[Tensor]:
    return Operand()


def optional_operand() -> Operand[Tensor | None]:
    return Operand("optional")


def variadic_operand() -> Operand[tuple[Tensor, ...]]:
    return Operand("variadic")


def device_operand(optional: bool = False) -> Operand[None]:
    return Operand("optional" if optional else "one", "device")


def segment_sizes(
    operands: Sequence[Operand[Any]], stated: Sequence[int] | None, count: int
) -> tuple[int, ...]:
    """How many values each operand has, of `count` in all.

    Older ops had fewer optional operands, and stated no sizes while they had only one. With no
    sizes, the optional operands are filled in order.
    """
    if stated is not None:
        return (*stated, *(0,) * (len(operands) - len(stated)))
    spare, sizes = max(0, count - sum(each.arity == "one" for each in operands)), []
    for each in operands:
        taken = {"one": 0, "optional": min(spare, 1), "variadic": spare}[each.arity]
        sizes.append(taken or int(each.arity == "one"))
        spare -= taken
    return tuple(sizes)
