"""What a simulated op is given, and the forms in which the op families define one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops import Spec, namesake
from xdsl_ttnn.sim.rounding import Array

S = TypeVar("S", bound=Spec)
Shards = tuple[Array, ...]  # one tensor on every device, in the order of the device ids


class Fault(Exception):
    """The op cannot run on these values. The message follows the op's name."""


class Op(Generic[S]):
    """One call on one device. No kernel writes to its inputs.

    `spec` is the call through its spec. A TTIR op on the host is read as its TTNN namesake.
    """

    def __init__(self, call: Call, inputs: tuple[Array, ...]) -> None:
        self.call, self.inputs = call, inputs
        self.spec = cast(S, namesake(call))

    @property
    def input(self) -> Array:
        return self.inputs[0]

    @property
    def shape(self) -> Shape:
        return self.call.results[0].shape

    @property
    def dtype(self) -> str:
        return self.call.results[0].dtype

    def operand(self, name: str) -> Array | None:
        """An optional operand's values, if it is there."""
        return cast(Array | None, self.spec.pick(name, self.inputs))


class Kernel(NamedTuple):
    """The simulator gives each result its declared shape, and rounds it to its data type.

    The kernel of an op that updates an operand in place returns that operand's new contents.
    """

    compute: Callable[[Op[Any]], Array | Sequence[Array]]
    copies: bool = False  # its results hold only elements of its operands


def config(op: Op[Any], key: str) -> Record:
    found = op.call.attrs.get(key, EMPTY)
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
