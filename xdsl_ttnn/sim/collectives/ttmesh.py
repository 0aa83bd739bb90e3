"""The mesh-level ops of partitioned programs that TTNN cannot express. They list their groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.sim.collectives.exchange import (
    WITHIN_GROUPS,
    Collective,
    Exchange,
    WithinGroup,
    all_gather,
    all_reduce,
    in_groups,
    own_piece,
)
from xdsl_ttnn.sim.rounding import Array


def _among_members(function: WithinGroup, exchange: Exchange) -> Sequence[Array]:
    return in_groups(function, exchange, exchange.call.attrs["groups"])


def _rooted(exchange: Exchange) -> Iterator[tuple[int, list[int]]]:
    for root, group in zip(
        exchange.call.attrs["roots"], exchange.call.attrs["groups"], strict=True
    ):
        yield exchange.device(root), [exchange.device(member) for member in group]


def _to_root(function: WithinGroup, exchange: Exchange) -> Sequence[Array]:
    results, shards = exchange.blank(), exchange.inputs[0]
    for root, group in _rooted(exchange):
        results[root] = function(exchange.call.attrs, [shards[member] for member in group])[0]
    return results


def _from_root(function: WithinGroup, exchange: Exchange) -> Sequence[Array]:
    results, shards = exchange.blank(), exchange.inputs[0]
    for root, group in _rooted(exchange):
        pieces = function(exchange.call.attrs, [shards[root]] * len(group))
        for member, piece in zip(group, pieces, strict=True):
            results[member] = piece
    return results


def _unchanged(attrs: Record, pieces: Sequence[Array]) -> Sequence[Array]:
    return pieces


def _send(exchange: Exchange) -> Sequence[Array]:
    results = exchange.blank()
    for sender, operand, receiver in exchange.call.attrs["routes"]:
        results[exchange.device(receiver)] = exchange.inputs[operand][exchange.device(sender)]
    return results


_OPS = {
    **{kind: partial(_among_members, function) for kind, function in WITHIN_GROUPS.items()},
    "slice": partial(_among_members, own_piece),
    "gather": partial(_to_root, all_gather),
    "reduce": partial(_to_root, all_reduce),
    "scatter": partial(_from_root, own_piece),
    "broadcast": partial(_from_root, _unchanged),
}

COLLECTIVES = {
    **{f"ttmesh.{kind}": Collective(compute) for kind, compute in _OPS.items()},
    "ttmesh.send": Collective(_send),
    "ttmesh.sharding_constraint": Collective(lambda exchange: exchange.inputs[0]),
}
