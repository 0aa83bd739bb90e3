"""One op as its writer sees it: operands by name, and attributes that are ticked off when read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import Spec, namesake
from xdsl_ttnn.ops.calls import constants
from xdsl_ttnn.ops.calls.code import Code, Expression, Unwritable, escaped, invoke
from xdsl_ttnn.ops.calls.constants import Constants
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.ops.shapes import Malformed

S = TypeVar("S", bound=Spec)
Keywords = dict[str, Any]
DEVICE = Code("device")


class Ticked(Record):
    """Attributes that note which of them are asked for."""

    def __init__(self, attrs: Record) -> None:
        super().__init__(attrs.name, **attrs)
        self.read = {SEGMENT_SIZES}

    def get(self, key: str, default: Any = None) -> Any:
        self.read.add(key)
        return super().get(key, default)


class Site(Generic[S]):
    """`op` is the call through its spec. A TTIR op on the host is read as its TTNN namesake."""

    def __init__(self, call: Call, operands: Sequence[Code], named: Constants) -> None:
        self.call, self.operands, self.named = call, list(operands), named
        self._attrs = Ticked(call.attrs)
        self.op = cast(S, namesake(call._replace(attrs=self._attrs)))
        self.dropped: list[str] = []

    @property
    def input(self) -> Code:
        return self.operands[0]

    @property
    def result(self) -> Tensor:
        return self.call.results[0]

    @property
    def dtype(self) -> Code:
        return constants.dtype(self.result.dtype)

    @property
    def layout(self) -> Code:
        return constants.pages(self.result.placement)

    @property
    def destination(self) -> Keywords:
        return {"memory_config": self.named.memory(self.result.placement)}

    def get(self, name: str) -> Any:
        """An attribute, or else its spec's default."""
        declared = self.op.ATTRIBUTES.get(name)
        return self._attrs.get(name, declared.default if declared else None)

    def __getitem__(self, name: str) -> Any:
        if (value := self.get(name)) is None:
            raise Unwritable(f"it has no attribute {name}")
        return value

    def pick(self, *names: str, **renamed: str) -> Keywords:
        """Attributes by the library's keyword for each, which is mostly the same."""
        keys = {name: name for name in names} | renamed
        return {keyword: self.get(name) for keyword, name in keys.items()}

    def tensors(self, *names: str, **renamed: str) -> Keywords:
        """Operands by the library's keyword for each. Those that are absent are None."""
        keys = {name: name for name in names} | renamed
        return {keyword: self.op.pick(name, self.operands) for keyword, name in keys.items()}

    def ignore(self, *names: str) -> None:
        """Passes over attributes that the call says in another way, or that mean nothing now."""
        self._attrs.read.update(names)

    def drop(self, name: str) -> None:
        """Leaves out an attribute that tt-mlir's runtime leaves out too, and notes it."""
        if self.get(name) is not None:
            self.dropped.append(name)

    def config(self, name: str) -> Code | None:
        return self.named.config(self.get(name))

    def compute(self, keyword: str = "compute_kernel_config") -> Keywords:
        return {keyword: self.config("compute_config")}

    def written_by(self, writer: Writer) -> Expression:
        """An attribute that the writer passed over might change the result, so it is an error."""
        try:
            expression = writer(self)
        except Malformed as error:
            raise Unwritable(escaped(str(error))) from None
        if unread := [escaped(name) for name in self.call.attrs if name not in self._attrs.read]:
            raise Unwritable(f"the meaning of its {', '.join(unread)} is unknown")
        return expression


Writer = Callable[[Site[Any]], Expression]


def plain(name: str, *attributes: str, **renamed: str) -> Writer:
    """Calls `ttnn.name` with its operands, `attributes` in order, and `renamed` by keyword."""

    def write(s: Site[Spec]) -> Expression:
        arguments = *s.operands, *(s[attribute] for attribute in attributes)
        return invoke(f"ttnn.{name}", *arguments, **s.pick(**renamed), **s.destination)

    return write
