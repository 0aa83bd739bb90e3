"""Turns the update of a key or value cache into the library's own, which writes in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import indexing
from xdsl_ttnn.frontends.torch.node import Node
from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.ops.program import Handle

_TOKENS = 2  # a cache is users x heads x tokens x size
_MOST_USERS = 32  # the kernel gives each a core, and takes as many heads


def updated_in_place(op: Node, args: Sequence[Any], updates: dict[Any, Any]) -> Handle | None:
    """The cache, if the op is the only one to read its old value and the library can update it."""
    if (
        op.kind not in ("index_copy", "index_put", "slice_scatter")
        or op.node.args[0] not in updates
    ):
        return None
    buffer, last, cache = op.node.args[0], updates[op.node.args[0]], args[0]
    written_back = last.target is torch.ops.aten.copy.default and last.args == (buffer, op.node)
    if not (last is op.node or written_back) or not set(buffer.users) <= {op.node, last}:
        return None
    if len(cache.shape) != 4 or cache.shape[3] % TILE or not (found := _rows(op.kind, *args)):
        return None
    b, (positions, new) = op.b, found
    count = positions.shape[0]
    if new.shape != (*cache.shape[:2], count, cache.shape[3]):
        return None
    if not isinstance(positions, Handle) and positions.tolist() == list(range(count)):
        parts = [op.tensor(new)]
        if count < (
            end := min(round_up(count, TILE), cache.shape[_TOKENS])
        ):  # it writes whole tiles
            parts.append(indexing.narrow(b, cache, _TOKENS, slice(count, end)))
        indexing.fill_cache(b, cache, b.concat(parts, _TOKENS))
    elif count == 1 and max(cache.shape[:2]) <= _MOST_USERS:
        token = b.permute(op.tensor(new), (2, 0, 1, 3))
        indexing.update_cache(b, cache, token, op.tensor(positions))
    else:
        return None
    assert isinstance(cache, Handle)
    return cache


def _rows(kind: str, cache: Handle, *args: Any) -> tuple[Any, Any] | None:
    """The positions of the tokens that are written, and their values."""
    match kind, args:
        case "index_copy", (2 | -2, positions, new):
            pass
        case "index_put", ([None, None, positions], new) | ([None, None, positions], new, False):
            pass
        case "slice_scatter", (new, 2 | -2, *bounds):
            positions = torch.arange(cache.shape[_TOKENS])[
                slice(*bounds, *[None] * (3 - len(bounds)))
            ]
        case _:
            return None
    is_mask = getattr(positions, "dtype", None) in (torch.bool, "bf16")
    return (positions, new) if len(positions.shape) == 1 and not is_mask else None
