"""How each ATen op is lowered. The importer gives results their shapes and types."""

from __future__ import annotations

from typing import Any

from xdsl_ttnn.frontends.torch.aten import layers, movement, pointwise, reductions, windows
from xdsl_ttnn.frontends.torch.node import ENTRIES, Entry

__all__ = ["layers", "lowering_of", "movement", "pointwise", "reductions", "windows"]


def lowering_of(target: Any) -> Entry | None:
    namespace, _, name = str(target).partition(".")
    found = ENTRIES.get(name) or ENTRIES.get(name.partition(".")[0])
    return found if namespace == "aten" else None
