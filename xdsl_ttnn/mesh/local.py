"""Collects the instructions of a per-device program."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import Placement, dram
from xdsl_ttnn.hardware.tensor import Shape, Tensor

MAIN = -1  # the home of what runs on every inference; const-eval calls count up from 0
FIRST_TRACE = -2  # and traces down from here
_PADDABLE_RANK = 4


class Value(NamedTuple):
    number: int
    tensor: Tensor

    @property
    def shape(self) -> Shape:
        return self.tensor.shape


class Instruction(NamedTuple):
    """Operands and results are value numbers."""

    call: Call
    operands: tuple[int, ...]
    results: tuple[int, ...]
    source: int  # the op of the input that it is, or that it serves
    home: int = MAIN
    kept: bool = True  # it is that op, with whatever the call doesn't show
    resident: tuple[bool, ...] = ()  # the operands that arrive in DRAM, as weights do


class Local:
    """`source` and `home` go to each instruction that is added."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.source, self.home = 0, MAIN
        self.resident: tuple[bool, ...] = ()  # of the op that is kept
        self._numbers = count()

    def value(self, tensor: Tensor) -> Value:
        return Value(next(self._numbers), tensor)

    def add(
        self,
        kind: str,
        attrs: Record,
        operands: Sequence[Value],
        results: Sequence[Tensor],
        kept: bool = False,
    ) -> tuple[Value, ...]:
        values = tuple(map(self.value, results))
        self.append(kind, attrs, operands, values, kept)
        return values

    def append(
        self,
        kind: str,
        attrs: Record,
        operands: Sequence[Value],
        results: Sequence[Value],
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

    def op(
        self, kind: str, operands: Sequence[Value], result: Tensor | Shape, /, **attrs: Any
    ) -> Value:
        """A result that is given as a shape is otherwise like the first operand."""
        if not isinstance(result, Tensor):
            result = operands[0].tensor._replace(shape=result)
        return self.add(kind, Record(**attrs), operands, [result])[0]

    def apply(self, kind: str, first: Value, *others: Value) -> Value:
        """An elementwise op whose other operands broadcast to the first."""
        return self.op(kind, [first, *others], first.shape)

    def scalar(self, value: float, like: Value) -> Value:
        return self.filled(like.tensor._replace(shape=(1,) * max(len(like.shape), 1)), value)

    def filled(self, tensor: Tensor, value: float) -> Value:
        return self.op("full", [], tensor, shape=tensor.shape, fill_value=value)

    def positions(self, shape: Shape, size: int) -> Value:
        """The numbers from 0 to `size`, as row-major f32."""
        numbers = Tensor((size,), "f32", dram(False))
        return self.reshape(self.op("arange", [], numbers, start=0, end=size, step=1), shape)

    def reshape(self, x: Value, shape: Shape) -> Value:
        return x if shape == x.shape else self.op("reshape", [x], shape, shape=shape)

    def cut(self, x: Value, begins: Shape, shape: Shape) -> Value:
        if shape == x.shape:
            return x
        ends = tuple(begin + size for begin, size in zip(begins, shape, strict=True))
        return self.op("slice_static", [x], shape, begins=begins, ends=ends, step=(1,) * len(ends))

    def fit(self, x: Value, shape: Shape) -> Value:
        """Trims or pads the end of each dimension."""
        x = self.cut(x, (0,) * len(shape), tuple(map(min, x.shape, shape)))
        if shape == x.shape:
            return x
        if len(shape) > _PADDABLE_RANK:
            return self._padded_as_views(x, shape)
        padding = tuple(n for old, new in zip(x.shape, shape, strict=True) for n in (0, new - old))
        return self.op("pad", [x], shape, padding=padding, value=0.0, use_multicore=True)

    def _padded_as_views(self, x: Value, shape: Shape) -> Value:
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

    def concat(self, parts: Sequence[Value], dim: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        shape = resized(parts[0].shape, dim, sum(part.shape[dim] for part in parts))
        return self.op("concat", parts, shape, dim=dim)

    def cast(self, x: Value, dtype: str) -> Value:
        same = dtype == x.tensor.dtype
        return x if same else self.op("typecast", [x], x.tensor._replace(dtype=dtype))

    def paged(self, x: Value, tiled: bool) -> Value:
        result = x.tensor.at(x.tensor.placement._replace(tiled=tiled))
        return x if tiled == x.tensor.tiled else self.op("to_layout", [x], result)

    def moved(self, x: Value, placement: Placement) -> Value:
        """To another memory, with the pages that it has."""
        old, new = x.tensor.placement, placement._replace(tiled=x.tensor.tiled)
        if old == new:
            return x
        kind = "to_device" if old.memory == "system_memory" else "to_memory_config"
        kind = "from_device" if new.memory == "system_memory" else kind
        return self.op(kind, [x], x.tensor.at(new))


def runs_once(home: int) -> bool:
    return home > MAIN


def resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim + 1 :])


def with_deallocations(instructions: Sequence[Instruction], owned: set[int]) -> list[Instruction]:
    """Frees each of the owned values after its last use."""
    last = {n: i for i, each in enumerate(instructions) for n in (*each.operands, *each.results)}
    found = []
    for index, each in enumerate(instructions):
        found.append(each)
        tensors = (*each.call.operands, *each.call.results)
        for number, tensor in dict(
            zip((*each.operands, *each.results), tensors, strict=True)
        ).items():
            if number in owned and last[number] == index:
                free = Call(DEALLOCATE, Record(force=False), (tensor,), ())
                found.append(Instruction(free, (number,), (), each.source, each.home, kept=False))
    return found
