"""Where an op stood in the input, and what its values were called there.

xDSL keeps neither, and its name hints cannot be numbers, so they are noted on ops and blocks.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, CallSiteLoc, FusedLoc, NameLoc
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_ttnn.errors import Position

_NOTE = "_provenance"


class Source:
    """An input file's text."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(self.name, line, offset - self._line_starts[line - 1] + 1)


class Provenance(NamedTuple):
    source: Source
    offset: int
    names: tuple[str, ...]  # of an op's results or a block's arguments: `%3`, `%4#1`


def note(owner: Operation | Block, provenance: Provenance) -> None:
    setattr(owner, _NOTE, provenance)


def provenance_of(owner: Operation | Block) -> Provenance | None:
    return getattr(owner, _NOTE, None)


def inherit(new: Operation, old: Operation) -> None:
    """Lets an op stand for another: with its location, its position and its results' names."""
    new.location = old.location
    if (provenance := provenance_of(old)) is not None:
        note(new, provenance)


def position_of(op: Operation) -> Position | None:
    provenance = provenance_of(op)
    return None if provenance is None else provenance.source.position(provenance.offset)


def ssa_name(value: SSAValue) -> str:
    """As the input spells it, such as `%12`. Empty for a new value that has no name hint."""
    if isinstance(value, OpResult | BlockArgument):
        provenance = provenance_of(value.owner)
        if provenance is not None and value.index < len(provenance.names):
            return provenance.names[value.index]
    return f"%{value.name_hint}" if value.name_hint else ""


def location_name(op: Operation) -> str:
    """The outermost name in the op's location, which overrides match. Empty if it has none."""
    pending: list[Attribute] = [op.location]
    seen: set[int] = set()
    while pending:
        location = pending.pop()
        if isinstance(location, NameLoc):
            return location.desc.data
        if id(location) in seen:
            continue
        seen.add(id(location))
        if isinstance(location, CallSiteLoc):
            pending += location.caller, location.callee
        elif isinstance(location, FusedLoc) and isinstance(location.locations, ArrayAttr):
            pending += reversed(location.locations.data)
    return ""
