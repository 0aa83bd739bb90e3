"""What a simulated op is given, and the forms in which the op families define one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.sim.rounding import Array

Shards = tuple[Array, ...]  # one tensor on every device, in the order of the device ids


class Fault(Exception):
    """The op cannot run on these values. The message follows the op's name."""


class Op(NamedTuple):
    """One call on one device. No kernel writes to its inputs."""

    call: Call
    inputs: tuple[Array, ...]

    @property
    def attrs(self) -> Record:
        return self.call.attrs

    @property
    def input(self) -> Array:
        return self.inputs[0]

    @property
    def shape(self) -> Shape:
        return self.call.results[0].shape

    @property
    def dtype(self) -> str:
        return self.call.results[0].dtype

    def optional(self, count: int) -> list[Array | None]:
        """The operands by their place in the op's definition, with None for those left out."""
        return [None if at is None else self.inputs[at] for at in operand_places(self.call, count)]


class Kernel(NamedTuple):
    """The simulator gives each result its declared shape, and rounds it to its data type."""

    compute: Callable[[Op], Array | Sequence[Array]]
    copies: bool = False  # its results hold only elements of its operands
    writes: int | None = None  # it returns the new contents of this operand


def operand_places(call: Call, count: int) -> list[int | None]:
    sizes = (*call.attrs.get("operandSegmentSizes", (1,) * len(call.operands)), *(0,) * count)
    return [sum(sizes[:place]) if sizes[place] else None for place in range(count)]


def config(op: Op, key: str) -> Record:
    found = op.attrs.get(key, EMPTY)
    if not isinstance(found, Record):
        raise Fault(f"cannot be simulated: the meaning of its {key} is unknown")
    return found


def floats(values: Array) -> Array:
    return np.asarray(values, np.float32)


def widened(values: Array) -> Array:
    """Integers as int64, so that mixed types and signs compute as numbers do."""
    return values if values.dtype.kind == "f" else values.astype(np.int64)


def indices(values: Array, bound: int, what: str = "index", lowest: int = 0) -> Array:
    outside = ~((values >= lowest) & (values < bound))
    if outside.any():
        raise Fault(f"has the {what} {values[outside].flat[0]}, outside {lowest} to {bound - 1}")
    return values.astype(np.int64)


def padded_to(values: Array, shape: Shape) -> Array:
    """Zeros after the end of each dimension."""
    if values.shape == shape:
        return values
    return np.pad(values, [(0, new - old) for old, new in zip(values.shape, shape, strict=True)])
