"""One function with its moves and deallocations dissolved: what every policy plans."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Origin, Program
from xdsl_ttnn.hardware.tensor import Tensor

RETURN = "func.return"


class Use(NamedTuple):
    op: int
    operand: int


class GraphValue(NamedTuple):
    tensor: Tensor  # where the input defines it
    producer: int | None  # None for an argument
    uses: tuple[Use, ...]
    constant: bool = False  # a weight, or a result of a const-eval function
    mutable: bool = False  # updated in place, so it stays where it is and gets no copy
    owned: bool = True  # the function may free it


class Op(NamedTuple):
    call: Call  # as the input has it
    operands: tuple[int, ...]
    results: tuple[int, ...]
    origin: Origin
    after: tuple[int, ...] = ()  # ops that must run first, other than its operands' producers
    added: bool = False  # not in the input; `origin` is the op that it was added for


@dataclass(frozen=True)
class Graph:
    """Ops stand in the input's order, and the last one is the return."""

    source: Program
    ops: tuple[Op, ...]
    values: dict[int, GraphValue]

    @cached_property
    def predecessors(self) -> tuple[tuple[int, ...], ...]:
        found = []
        for op in self.ops:
            producers = (self.values[value].producer for value in op.operands)
            found.append(tuple(sorted({p for p in producers if p is not None}.union(op.after))))
        return tuple(found)

    @cached_property
    def successors(self) -> tuple[tuple[int, ...], ...]:
        found: list[list[int]] = [[] for _ in self.ops]
        for index, predecessors in enumerate(self.predecessors):
            for predecessor in predecessors:
                found[predecessor].append(index)
        return tuple(map(tuple, found))

    def consumers(self, op: int) -> list[int]:
        uses = (use for value in self.ops[op].results for use in self.values[value].uses)
        return list(dict.fromkeys(use.op for use in uses))

    def is_computed(self, value: int) -> bool:
        return self.values[value].producer is not None and not self.values[value].constant
