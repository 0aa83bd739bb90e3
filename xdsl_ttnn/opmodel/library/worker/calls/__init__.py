"""How each op of the IR is put to the library, a file for each family."""

from __future__ import annotations

from ..request import Caller
from . import attention, convolution, elementwise, layout, matmul, movement, norm, pool, reduction

_FAMILIES = attention, convolution, elementwise, layout, matmul, movement, norm, pool, reduction
CALLS: dict[str, Caller] = {
    kind: caller for family in _FAMILIES for kind, caller in family.CALLS.items()
}
