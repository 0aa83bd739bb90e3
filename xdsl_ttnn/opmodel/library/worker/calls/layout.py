"""Changes of memory, page layout and data type."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Request


def _to_layout(r: Request) -> Any:
    new_dtype = None if r.results[0].dtype == r.operands[0].dtype else r.dtype
    return ttnn.to_layout(r.input, r.results[0].layout, new_dtype, **r.destination)


CALLS: dict[str, Caller] = {
    "to_layout": _to_layout,
    "to_memory_config": lambda r: ttnn.to_memory_config(r.input, **r.destination),
    "typecast": lambda r: ttnn.typecast(r.input, r.dtype, **r.destination),
}
