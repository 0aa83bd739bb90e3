"""The costliest things that a plan leaves: overall, and of each kind that an override may save."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.targets.report.flow import Role, Row

LISTED = 10
SPILLS = (Role.SPILL, Role.THROUGH_DRAM)


class Cost(NamedTuple):
    """Rows with the same call, as a model's layers repeat them, count as one thing."""

    row: Row  # the one with the most traffic, or the first
    repeats: int
    estimated_us: float
    dram_bytes: int


class Ranking(NamedTuple):
    title: str
    row_count: int
    costliest: list[Cost]


def rankings(rows: Sequence[Row]) -> list[Ranking]:
    """Spills go by their traffic: an op that writes to DRAM spends only part of its time on it."""
    alike: defaultdict[tuple[Role, Call], list[Row]] = defaultdict(list)
    for row in rows:
        if row.role is not Role.IDLE:
            alike[row.role, row.call].append(row)
    costs = sorted(map(_cost, alike.values()), key=lambda cost: -round(cost.estimated_us, 6))

    def those(*roles: Role) -> list[Cost]:
        return [cost for cost in costs if cost.row.role in roles]

    lists = {
        "All": costs,
        "Spills": sorted(those(*SPILLS), key=lambda cost: -cost.dram_bytes),
        "Reshards and moves": those(Role.RESHARD, Role.LOAD, Role.MOVE),
        "Collectives": those(Role.COLLECTIVE),
    }
    return [
        Ranking(title, sum(cost.repeats for cost in found), found[:LISTED])
        for title, found in lists.items()
    ]


def _cost(rows: list[Row]) -> Cost:
    return Cost(
        max(rows, key=lambda row: sum(row.traffic)),
        len(rows),
        math.fsum(row.replayed.estimated_us for row in rows),
        sum(sum(row.traffic) for row in rows),
    )
