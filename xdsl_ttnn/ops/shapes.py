"""Arithmetic on shapes, for inferring and checking results."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from xdsl_ttnn.hardware.tensor import Shape, Tensor


class Malformed(ValueError):
    """An op's operands, attributes and results don't agree. The message follows the op's name."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Malformed(message)


def show(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes)) or "()"


def expect_shape(tensor: Tensor, expected: Sequence[int], role: str = "result") -> None:
    if tensor.shape != tuple(expected):
        raise Malformed(f"{role} has shape {show(tensor.shape)}, expected {show(expected)}")


def ranked(tensor: Tensor, rank: int, role: str = "input") -> Shape:
    require(len(tensor.shape) == rank, f"{role} has rank {len(tensor.shape)}, expected {rank}")
    return tensor.shape


def axis(dim: int, sizes: Shape) -> int:
    """A dimension that may count from the end, counted from the start."""
    require(-len(sizes) <= dim < len(sizes), f"dimension {dim} is outside rank {len(sizes)}")
    return dim % len(sizes)


def resized(sizes: Shape, index: int, size: int) -> Shape:
    return (*sizes[:index], size, *sizes[index + 1 :])


def broadcast(*shapes: Shape) -> Shape:
    result = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        larger = set(sizes) - {1}
        if len(larger) > 1:
            raise Malformed(f"shapes {' and '.join(map(show, shapes))} do not broadcast")
        result.append(larger.pop() if larger else 1)
    return tuple(reversed(result))
