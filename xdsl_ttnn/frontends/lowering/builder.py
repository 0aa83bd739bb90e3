"""The builder that a front end lowers one function into."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.program import Handle, ProgramBuilder

BOOLEAN = "bf16"  # the chip has no type for them
FLOATS = ("bf16", "f32")


class Unsupported(Exception):
    """An op of the source cannot be lowered. The message follows the op's name."""


def supported(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unsupported(otherwise)


class Lowering(ProgramBuilder):
    def __init__(self, name: str = "main", generation: int = NEWEST) -> None:
        super().__init__(name, generation)
        self.source = ""  # the name of the op that is being lowered, which new ops take

    def emit(self, call: Call, operands: Sequence[Handle], name: str = "") -> tuple[Handle, ...]:
        return super().emit(call, operands, name or self.source)

    def tiled(self, x: Handle) -> Handle:
        return self.to_layout(x, True)

    def rows(self, x: Handle, dtype: str | None = None) -> Handle:
        return self.to_layout(self.cast(x, dtype or x.dtype), False)

    def conform(self, x: Handle, like: Tensor) -> Handle:
        return self.reshape(self.cast(self.tiled(x), like.dtype), like.shape)

    def scalar(self, value: float, like: Handle) -> Handle:
        return self.filled((1,) * len(like.shape), value, like.dtype)

    def filled(self, shape: Shape, value: float, dtype: str) -> Handle:
        return self.full(shape, float(value) if dtype in FLOATS else int(value), dtype)

    def literal(self, values: NDArray[Any], dtype: str) -> Handle:
        """A constant. It is stored once along each dimension in which it repeats."""
        compact = values
        for dim in range(values.ndim):
            if ((first := compact.take([0], dim)) == compact).all():
                compact = first
        if compact.size == 1:
            return self.filled(values.shape, compact.item(), dtype)
        return self.broadcast(self.constant(compact, dtype), values.shape)

    def with_rank(self, x: Handle, rank: int) -> Handle:
        """Adds leading dimensions of one, or folds the leading ones together."""
        sizes = (1,) * (rank - len(x.shape)) + x.shape
        kept = len(sizes) - rank + 1
        return self.reshape(x, (math.prod(sizes[:kept]), *sizes[kept:]) if rank else ())

    def broadcast(self, x: Handle, shape: Shape) -> Handle:
        x = self.with_rank(x, len(shape))
        counts = [new // old for new, old in zip(shape, x.shape, strict=True)]
        return x if x.shape == tuple(shape) else self.op("repeat", x, repeat_dims=counts)


class Refusals:
    """Collects what cannot be lowered, so that the user learns of it all at once."""

    def __init__(self) -> None:
        self._found: dict[tuple[Position | None, str], None] = {}

    def add(self, position: Position | None, subject: str, why: Exception) -> None:
        reason = f"is not valid: {why.diagnostic.message}" if isinstance(why, TTNNError) else why
        self._found[position, f"{subject} {reason}"] = None

    def raise_if_any(self) -> None:
        if self._found:
            (position, first), *others = self._found
            notes = (f"{place}: {message}" if place else message for place, message in others)
            raise TTNNError(first, position, tuple(notes))


def stand_in(tensor: Tensor) -> Handle:
    """Takes the place of a refused op's result, so that the ops after it are tried too."""
    return Handle(-1, tensor)


def fits(values: NDArray[Any], dtype: str) -> bool:
    """Whether the chip's type holds these integers, which the source may keep in 64 bits."""
    if dtype in FLOATS or values.dtype.kind not in "iu":
        return True
    limits = np.iinfo(dtype.replace("si", "int").replace("u", "uint"))
    return bool(limits.min <= values.min() and values.max() <= limits.max)
