"""A function as it runs: every call, move and deallocation, in order."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Tensor

DEALLOCATE = "deallocate"


class Origin(NamedTuple):
    """The op of the input that a step stands for."""

    number: int  # its index in the function's block
    position: Position | None = None
    name: str = ""  # from its location, if that has one
    ssa_name: str = ""  # of its first result, as the file spells it: `%12`
    after: tuple[int, ...] = ()  # ops that define its other operands, such as the device
    pinned: str = ""  # why its placements and attributes must stay, if the IR gives a reason
    effectful: bool = False  # unknown, or with effects that must keep their order
    understood: bool = True  # False: the op, or a part of it, is unknown, as `pinned` says
    writes: tuple[int, ...] = ()  # the tensor operands that it updates in place, or may, by index
    merged: tuple[str, ...] = ()  # the names of the other ops that a rewrite made part of it

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.merged) if self.name else ()


class Step(NamedTuple):
    """Operands and results are value numbers, one for each tensor of the call."""

    call: Call
    operands: tuple[int, ...]
    results: tuple[int, ...]
    origin: Origin | None = None  # None for a move or a deallocation that a plan adds


@dataclass(frozen=True)
class Program:
    """Arguments are the values 0 to n-1. The terminator is `returned`, not a step."""

    name: str
    arguments: tuple[Tensor, ...]
    steps: tuple[Step, ...]
    returned: tuple[int, ...]
    constant_arguments: frozenset[int] = frozenset()  # marked as parameters or constants
    explicit_frees: bool = True  # False: the module has no deallocations, so last uses free
    position: Position | None = None
    value_names: dict[int, str] = field(default_factory=dict, compare=False)
    to_layout_moves: bool = False  # its syntax lets `to_layout` change the memory config too
    return_position: Position | None = None
    generation: int | None = None  # of tt-mlir's syntax; None for the newest
    is_entry: bool = False  # no op calls or traces it, so it may load constants of its own

    def tensors(self) -> dict[int, Tensor]:
        found = dict(enumerate(self.arguments))
        for step in self.steps:
            found.update(zip(step.results, step.call.results, strict=True))
        return found
