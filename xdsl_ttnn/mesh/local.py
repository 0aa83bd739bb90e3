"""Collects the instructions of a per-device program."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Step
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import program
from xdsl_ttnn.ops.builder import OpBuilder
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized

MAIN = -1  # the home of what runs on every inference; const-eval calls count up from 0
FIRST_TRACE = -2  # and traces down from here
_PADDABLE_RANK = 4


class Instruction(NamedTuple):
    """Operands and results are value numbers."""

    call: Call
    operands: tuple[int, ...]
    results: tuple[int, ...]
    source: int  # the op of the input that it is, or that it serves
    home: int = MAIN
    kept: bool = True  # it is that op, with whatever the call doesn't show
    resident: tuple[bool, ...] = ()  # the operands that arrive in DRAM, as weights do


class Local(OpBuilder[Handle]):
    """`source` and `home` go to each instruction that is added."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.source, self.home = 0, MAIN
        self.resident: tuple[bool, ...] = ()  # of the op that is kept
        self._numbers = count()

    def value(self, tensor: Tensor) -> Handle:
        return Handle(next(self._numbers), tensor)

    def tensor(self, value: Handle) -> Tensor:
        return value.tensor

    def emit(self, call: Call, operands: Sequence[Handle], name: str = "") -> tuple[Handle, ...]:
        values = tuple(map(self.value, call.results))
        self.append(call.kind, call.attrs, operands, values, kept=False)
        return values

    def keep(
        self, kind: str, attrs: Record, operands: Sequence[Handle], results: Sequence[Tensor]
    ) -> tuple[Handle, ...]:
        """The op of the input itself, on local tensors."""
        values = tuple(map(self.value, results))
        self.append(kind, attrs, operands, values, kept=True)
        return values

    def append(
        self,
        kind: str,
        attrs: Record,
        operands: Sequence[Handle],
        results: Sequence[Handle],
        kept: bool,
    ) -> None:
        call = Call(
            kind, attrs, *(tuple(each.tensor for each in side) for side in (operands, results))
        )
        reads, writes = (tuple(each.number for each in side) for side in (operands, results))
        resident = self.resident[: len(operands)] if kept else ()
        self.instructions.append(
            Instruction(call, reads, writes, self.source, self.home, kept, resident)
        )

    def on_mesh(self, kind: str, operands: Sequence[Handle], shape: Shape, **attrs: Any) -> Handle:
        """A mesh-level op, whose result is like its first operand but for the shape."""
        tensors = tuple(each.tensor for each in operands)
        call = Call(f"ttmesh.{kind}", Record(**attrs), tensors, (tensors[0]._replace(shape=shape),))
        return self.emit(call, operands)[0]

    def scalar(self, value: float, like: Handle) -> Handle:
        return self.full((1,) * max(len(like.shape), 1), value, like.dtype, like.tensor.tiled)

    def positions(self, shape: Shape, size: int) -> Handle:
        """The numbers from 0 to `size`, as row-major f32."""
        numbers = self.op("arange", start=0, end=size, step=1, dtype="f32", tiled=False)
        return self.reshape(numbers, shape)

    def fit(self, x: Handle, shape: Shape) -> Handle:
        """Trims or pads the end of each dimension."""
        x = self.slice(x, (0,) * len(shape), tuple(map(min, x.shape, shape)))
        if shape == x.shape:
            return x
        if len(shape) > _PADDABLE_RANK:
            return self._padded_as_views(x, shape)
        padding = tuple(n for old, new in zip(x.shape, shape, strict=True) for n in (0, new - old))
        return self.op("pad", x, padding=padding, value=0.0, use_multicore=True)

    def _padded_as_views(self, x: Handle, shape: Shape) -> Handle:
        """Pads each dimension in a view of a rank that the library can pad."""
        for dim, size in enumerate(shape):
            if size != x.shape[dim]:
                outer, inner = x.shape[:dim], x.shape[dim + 1 :]
                rest = (math.prod(inner[:-1]), inner[-1]) if len(inner) > 1 else inner
                view = self.reshape(x, (math.prod(outer), x.shape[dim], *rest))
                x = self.reshape(
                    self.fit(view, resized(view.shape, 1, size)), (*outer, size, *inner)
                )
        return x


def runs_once(home: int) -> bool:
    return home > MAIN


def with_deallocations(instructions: Sequence[Instruction], owned: set[int]) -> list[Instruction]:
    """Frees each of the owned values after its last use."""
    steps = [Step(each.call, each.operands, each.results) for each in instructions]
    rest, found = iter(instructions), list[Instruction]()
    for call, operands, results, _ in program.with_deallocations(steps, owned):
        if call.kind == DEALLOCATE:
            found.append(
                Instruction(call, operands, results, found[-1].source, found[-1].home, False)
            )
        else:
            found.append(next(rest))
    return found
