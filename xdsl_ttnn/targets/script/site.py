"""One op as its writer sees it: operands by name, and attributes that are ticked off when read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.targets.script import constants
from xdsl_ttnn.targets.script.code import Code, Expression, Unwritable, escaped
from xdsl_ttnn.targets.script.constants import Constants

Keywords = dict[str, Any]
DEVICE = Code("device")


class Site:
    def __init__(self, call: Call, operands: Sequence[Code], named: Constants) -> None:
        self.call, self.operands, self.named = call, list(operands), named
        self._read = {"operandSegmentSizes"}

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

    def get(self, name: str, default: Any = None) -> Any:
        self._read.add(name)
        return self.call.attrs.get(name, default)

    def __getitem__(self, name: str) -> Any:
        if (value := self.get(name)) is None:
            raise Unwritable(f"it has no attribute {name}")
        return value

    def pick(self, *names: str, **renamed: str) -> Keywords:
        """Attributes by the library's keyword for each, which is mostly the same."""
        keys = {name: name for name in names} | renamed
        return {keyword: self.get(name) for keyword, name in keys.items()}

    def ignore(self, *names: str) -> None:
        self._read.update(names)

    def config(self, name: str) -> Code | None:
        return self.named.config(self.get(name))

    def compute(self, keyword: str = "compute_kernel_config") -> Keywords:
        return {keyword: self.config("compute_config")}

    def optional(self, required: int, *names: str) -> Keywords:
        """Those of the operands after the `required` ones that are there, by keyword."""
        if counts := self.get("operandSegmentSizes"):
            names = tuple(n for n, count in zip(names, counts[required:], strict=False) if count)
        return dict(zip(names, self.operands[required:], strict=False))

    def written_by(self, writer: Writer) -> Expression:
        """An attribute that the writer passed over might change the result, so it is an error."""
        expression = writer(self)
        if unread := [escaped(name) for name in self.call.attrs if name not in self._read]:
            raise Unwritable(f"the meaning of its {', '.join(unread)} is unknown")
        return expression


Writer = Callable[[Site], Expression]
