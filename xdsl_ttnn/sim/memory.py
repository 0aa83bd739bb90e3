"""Tensors and the buffers that they share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl_ttnn.sim.kernel import Shards
from xdsl_ttnn.sim.rounding import Array


@dataclass(eq=False)
class Buffer:
    holders: list[Held] = field(default_factory=list)
    freed_by: str = ""
    written: bool = False
    # For a buffer that is a piece of another tensor: passes an update on to the whole.
    on_write: Callable[[Shards], None] | None = None

    def free(self, cause: str) -> None:
        self.freed_by = cause
        for holder in self.holders:
            holder.shards = ()


class Held:
    """One name for a buffer. Arrays never change: an update gives every name a new one."""

    def __init__(self, shards: Shards, buffer: Buffer | None = None) -> None:
        self.shards, self.buffer = shards, buffer or Buffer()
        self.buffer.holders.append(self)

    def alias(self) -> Held:
        return Held(self.shards, self.buffer)

    def drop(self) -> None:
        self.buffer.holders.remove(self)

    def write(self, shards: Shards) -> None:
        self.buffer.written = True
        for holder in self.buffer.holders:
            holder.shards = tuple(map(_as_seen_by, holder.shards, shards))
        if self.buffer.on_write:
            self.buffer.on_write(shards)


def _as_seen_by(view: Array, new: Array) -> Array:
    """A view has the buffer's elements in another shape, or with more or less of its padding."""
    if view.size == new.size:
        return new.reshape(view.shape)
    result, corner = view.copy(), tuple(map(slice, map(min, view.shape, new.shape)))
    result[corner] = new[corner]
    return result
