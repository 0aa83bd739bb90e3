"""Every op family's rules, by op name."""

from __future__ import annotations

from xdsl_ttnn.opmodel import (
    attention,
    convolution,
    creation,
    elementwise,
    layout,
    matmul,
    movement,
    norm,
    pool,
    reduction,
    scan,
    selection,
)
from xdsl_ttnn.opmodel.rule import Rule

_FAMILIES = (
    *(attention, convolution, creation, elementwise, layout, matmul),
    *(movement, norm, pool, reduction, scan, selection),
)
RULES: dict[str, Rule] = {kind: rule for family in _FAMILIES for kind, rule in family.RULES.items()}
