"""The types of attributes, and how a spec declares one."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, Protocol, Self, TypeVar, overload

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.shapes import Malformed

T = TypeVar("T")
NEWEST = 4  # of tt-mlir's generations of syntax
EVERY = range(1, NEWEST + 1)
NEVER = ()  # a branch of tt-mlir has written it, so it is read


def since(generation: int) -> range:
    return range(generation, NEWEST + 1)


def until(generation: int) -> range:
    return range(1, generation + 1)


@dataclass(frozen=True)
class Type(Generic[T]):
    """How the IR spells an attribute whose plain value is a `T`."""

    form: Literal["integer", "list", "array", "float", "scalar", "string", "symbol", "named", "any"]
    name: str = ""  # of the integers' type, or of the dialect's attribute
    several: Type[Any] | None = None  # the spelling of a tuple, if one number will do too


BOOL = Type[bool]("integer", "i1")
I32, I64 = Type[int]("integer", "i32"), Type[int]("integer", "i64")
SI8, SI32, SI64 = (Type[int]("integer", f"si{bits}") for bits in (8, 32, 64))
UI32 = Type[int]("integer", "ui32")
I32_LIST = Type[Shape]("list", "i32")
I32_ARRAY, I64_ARRAY = Type[Shape]("array", "i32"), Type[Shape]("array", "i64")
F32 = Type[float]("float")
SCALAR = Type[float]("scalar")  # an f32 or an i32
STRING, SYMBOL = Type[str]("string"), Type[str]("symbol")
ANY = Type[Any]("any")
SHAPE = Type[Shape]("named", "ttnn.shape")
PAGE_LAYOUT = Type[str]("named", "ttnn.layout")
DATA_TYPE = Type[str]("named", "ttcore.supportedDataTypes")
REDUCE_TYPE = Type[str]("named", "ttcore.reduce_type")
TOPOLOGY = Type[str]("named", "ttcore.topology")
MEMORY_CONFIG = Type[Record]("named", "ttnn.memory_config")
COMPUTE_CONFIG = Type[Record]("named", "ttnn.device_compute_kernel_config")
CORE_RANGES = Type[Any]("named", "ttnn.core_range_set")
NORM_CONFIG = Type[Record]("named", "ttnn.layernorm_sharded_multicore_program_config")
SDPA_CONFIG = Type[Record]("named", "ttnn.sdpa_program_config")

# Up to the third generation, any op may have these, which repeat what its result's type says.
REPEAT_THE_TYPE: dict[str, Type[Any]] = {
    "memory_config": MEMORY_CONFIG,
    "dtype": DATA_TYPE,
    "layout": PAGE_LAYOUT,
}


class _HasCall(Protocol):
    call: Call


@dataclass
class Attribute(Generic[T]):
    """An op's attribute. On an instance of the spec, it reads as its value or its default."""

    type: Type[Any]  # in the newest syntax
    default: Any = None
    needed: bool = False  # an op without it is malformed
    required: Container[int] = NEVER  # the generations in which tt-mlir wants it written
    generations: Container[int] = EVERY  # those in which tt-mlir has it
    name: str = ""  # in the IR
    older: tuple[tuple[int, Type[Any]], ...] = ()  # its type up to each of these generations

    def formerly(self, type: Type[Any], until: int) -> Self:
        return replace(self, older=(*self.older, (until, type)))

    def type_in(self, generation: int) -> Type[Any]:
        older = sorted(self.older, key=lambda entry: entry[0])
        return next((type for last, type in older if generation <= last), self.type)

    def __set_name__(self, owner: object, name: str) -> None:
        self.name = self.name or name

    @overload
    def __get__(self, op: None, owner: object) -> Self: ...
    @overload
    def __get__(self, op: _HasCall, owner: object) -> T: ...
    def __get__(self, op: _HasCall | None, owner: object) -> Any:
        if op is None:
            return self
        value = op.call.attrs.get(self.name, self.default)
        if value is None and self.needed:
            raise Malformed(f"it is without its attribute '{self.name}'")
        return value


def required(type: Type[T], *, generations: Container[int] = EVERY, name: str = "") -> Attribute[T]:
    return Attribute(type, None, True, generations, generations, name)


def defaulted(
    type: Type[T],
    default: T,
    *,
    required: Container[int] = NEVER,
    generations: Container[int] = EVERY,
    name: str = "",
) -> Attribute[T]:
    """Where tt-mlir requires it, the default is written out."""
    return Attribute(type, default, False, required, generations, name)


def optional(
    type: Type[T],
    *,
    required: Container[int] = NEVER,
    generations: Container[int] = EVERY,
    name: str = "",
) -> Attribute[T | None]:
    """Where tt-mlir requires it, the builder does too, but a file without it is still read."""
    return Attribute(type, None, False, required, generations, name)
