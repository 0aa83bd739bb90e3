"""What a collective asks of the links between chips, and how long that takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

COLLECTIVES = ("all_gather", "reduce_scatter", "all_reduce", "all_to_all", "point_to_point")


class LinkDemand(NamedTuple):
    hops: int
    link_bytes: float  # over the busiest link, one way
    sent_bytes: float = 0  # that a single core reads and sends, packet by packet

    def duration_us(self, constants: Sequence[float]) -> float:
        """`constants` are the values of `constants.names_for`, in its order."""
        link_rate, send_rate, pace, start, hop = constants
        moving = max(self.link_bytes / link_rate, self.sent_bytes / send_rate) / 1000
        return start * pace + self.hops * hop + moving


def farthest_hops(group_size: int, ring: bool = False) -> int:
    """The links between the two devices of a group of neighbours that lie farthest apart."""
    return group_size // 2 if ring else max(group_size - 1, 0)


def link_demand(kind: str, operand_bytes: int, group_size: int, hops: int) -> LinkDemand:
    """A link passes on one piece for each hop that the farthest piece has come."""
    if kind == "point_to_point":
        return LinkDemand(hops, operand_bytes, operand_bytes)
    if kind == "all_gather":
        return LinkDemand(hops, operand_bytes * hops)
    piece = operand_bytes / max(group_size, 1)
    if kind == "all_to_all":  # nothing is summed on the way, so each half sends to the other
        return LinkDemand(hops, piece * max(hops, group_size * (hops + 1) / 4))
    rounds = 2 if kind == "all_reduce" else 1
    return LinkDemand(rounds * hops, rounds * piece * hops)
