"""What a collective is given, and what happens within one group of devices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.sim.kernel import Fault, Shards, widened
from xdsl_ttnn.sim.ops.movement import COMBINERS
from xdsl_ttnn.sim.rounding import Array, meaningless


class Exchange(NamedTuple):
    """One call on all devices, which are numbered row by row."""

    call: Call
    inputs: tuple[Shards, ...]
    mesh_shape: Shape

    def blank(self) -> list[Array]:
        """The result before any device has received anything."""
        result = self.call.results[0]
        return [meaningless(result.shape, result.dtype)] * len(self.inputs[0])

    def device(self, number: int) -> int:
        if not 0 <= number < len(self.inputs[0]):
            raise Fault(f"names the device {number}, but the mesh has {len(self.inputs[0])}")
        return number


class Collective(NamedTuple):
    compute: Callable[[Exchange], Sequence[Array]]  # its result on each device


# From what the devices of one group hold to what they get, both in the group's order.
WithinGroup = Callable[[Record, Sequence[Array]], Sequence[Array]]


def in_groups(
    function: WithinGroup, exchange: Exchange, groups: Iterable[Sequence[int]]
) -> list[Array]:
    results = exchange.blank()
    for group in groups:
        pieces = [exchange.inputs[0][exchange.device(member)] for member in group]
        for member, result in zip(group, function(exchange.call.attrs, pieces), strict=True):
            results[member] = result
    return results


def dimension(attrs: Record) -> int:
    return int(attrs.get("all_gather_dim", attrs.get("scatter_dim", attrs.get("dim"))))


def all_gather(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    return [np.concatenate(pieces, dimension(attrs))] * len(pieces)


def all_reduce(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    how = attrs["reduce_type"]
    if how not in COMBINERS:
        raise Fault(f"cannot be simulated: it reduces by {how}")
    return [reduce(COMBINERS[how], map(widened, pieces))] * len(pieces)


def reduce_scatter(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    return own_piece(attrs, all_reduce(attrs, pieces))


def all_to_all(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    sent = [np.split(piece, len(pieces), attrs["split_dim"]) for piece in pieces]
    return [np.concatenate(got, attrs["concat_dim"]) for got in zip(*sent, strict=True)]


def own_piece(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    return [np.split(piece, len(pieces), dimension(attrs))[i] for i, piece in enumerate(pieces)]


WITHIN_GROUPS: dict[str, WithinGroup] = {
    "all_gather": all_gather,
    "all_reduce": all_reduce,
    "reduce_scatter": reduce_scatter,
    "all_to_all": all_to_all,
}
