"""Where an op stood in the input, and what its values were called there.

xDSL keeps neither, and its name hints cannot be numbers, so they are noted on ops and blocks.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_ttnn.errors import Position

SIMPLIFIED = "ttnn.simplified"  # marks a function that a rewrite has changed
_NOTE = "_provenance"
_REWRITTEN = StringAttr("ttnn-simplify")  # marks the fused locations that a rewrite made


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


def inherit(new: Operation, old: Operation, location: bool = True) -> None:
    """Lets an op stand for another: with its location, its position and its results' names."""
    if location:
        new.location = old.location
    if (provenance := provenance_of(old)) is not None:
        note(new, provenance)


def note_position(new: Operation, old: Operation) -> None:
    """Lets diagnostics about a new op point at an op of the input."""
    if (provenance := provenance_of(old)) is not None:
        note(new, provenance._replace(names=()))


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


def argument_name(argument: BlockArgument) -> str:
    """The `ttir.name` of a function's argument. Empty if it has none."""
    function = argument.block.parent_op()
    attributes = function.arg_attrs if isinstance(function, FuncOp) else None
    name = attributes.data[argument.index].data.get("ttir.name") if attributes else None
    return name.data if isinstance(name, StringAttr) else ""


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


def location_names(op: Operation) -> tuple[str, ...]:
    """Its location's name, and after a rewrite those of all the ops that it stands for."""
    location = op.location
    if isinstance(location, FusedLoc) and str(location.metadata) == str(_REWRITTEN):
        parts = cast(ArrayAttr[Attribute], location.locations)
        return tuple(part.desc.data for part in parts if isinstance(part, NameLoc))
    return (name,) if (name := location_name(op)) else ()


def fuse_locations(ops: Sequence[Operation]) -> LocationAttr:
    """A location with the names of all these ops, the first one's first."""
    names = dict.fromkeys(name for op in ops for name in location_names(op))
    if tuple(names) == location_names(ops[0]):
        return ops[0].location
    parts = [NameLoc(StringAttr(name), NoneAttr()) for name in names]
    return parts[0] if len(parts) == 1 else FusedLoc(ArrayAttr(parts), _REWRITTEN)
