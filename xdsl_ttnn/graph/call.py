"""One op with everything that decides its behaviour on the device."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor


class Call(NamedTuple):
    """Operands and results list tensors only: a device or a trace id is left out.

    `attrs` holds the op's own attributes under their IR names, less those that repeat the result
    type (`memory_config`, `dtype`, `layout`). A result's placement is the one that is asked for.
    """

    kind: str  # `add` for ttnn.add; ops of other dialects keep their prefix
    attrs: Record
    operands: tuple[Tensor, ...]
    results: tuple[Tensor, ...]

    def with_attrs(self, **changes: object) -> Call:
        return Call(self.kind, self.attrs.with_fields(**changes), self.operands, self.results)

    def __str__(self) -> str:
        operands, results = (", ".join(map(str, side)) for side in (self.operands, self.results))
        return f"{self.kind}({operands}) -> ({results})"
