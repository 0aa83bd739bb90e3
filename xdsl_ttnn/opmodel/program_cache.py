"""Hazards of pairs of calls: the library's program cache takes one for the other.

A program is built once for each key. Where the key omits something that the program has built in,
a later call that differs in just that runs with the first one's.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.answer import Answer, Kernel
from xdsl_ttnn.opmodel.elementwise import shapes

_SHARD_SHAPES = "the shape of a sharded tensor (tt-metal 54138)"
_STRIDES = "the strides of a broadcast (tt-metal 54235)"
_TOKEN = "the token index (tt-metal 51284)"


class CachedProgram(NamedTuple):
    key: Hashable
    built_in: Hashable  # what the program depends on although its key omits it
    omission: str  # names that, and the report


class ProgramCache:
    """The programs that calls have built so far, each with the name of its first call."""

    def __init__(self) -> None:
        self._built: dict[Hashable, tuple[Hashable, str]] = {}

    def hazard(self, programs: Iterable[CachedProgram]) -> str:
        """Why a call that launches these would run another call's program, if it would."""
        for key, built_in, omission in programs:
            first, builder = self._built.get(key, (built_in, ""))
            if first != built_in:
                return f"it shares a cached program with {builder}, but differs in {omission}"
        return ""

    def add(self, programs: Iterable[CachedProgram], builder: str) -> None:
        for key, built_in, _ in programs:
            self._built.setdefault(key, (built_in, builder))


def cached_programs(call: Call, answer: Answer) -> list[CachedProgram]:
    """The call's programs whose keys omit something that they depend on."""
    if call.kind == "rotary_embedding" and "token_index" in call.attrs:
        return [CachedProgram(call.with_attrs(token_index=None), call.attrs["token_index"], _TOKEN)]
    found = []
    for kernel in answer.kernels:
        if kernel.kind == "ternary":
            found.append(_ternary(kernel))
        elif kernel.kind in ("unary", "binary") and _addresses_shards(kernel):
            found.append(_addressed(kernel))
    return found


def _addresses_shards(kernel: Kernel) -> bool:
    """Whether it finds tiles in shards by their number, and not each core in its own shard."""
    tensors = (*kernel.reads, *kernel.writes)
    if not tensors[0].tiled or not any(tensor.placement.shard for tensor in tensors):
        return False
    if len(tensors) == 2:
        return not shapes.is_local_unary(*tensors)
    return len(tensors) == 3 and not shapes.is_local_binary(*tensors)


def _addressed(kernel: Kernel) -> CachedProgram:
    tensors = (*kernel.reads, *kernel.writes)
    forms = tuple([(tensor.dtype, tensor.placement) for tensor in tensors])
    tiles = tuple([tensor.tiles for tensor in tensors if tensor.placement.shard])
    return CachedProgram((kernel.function, forms, _spreads(kernel.reads)), tiles, _SHARD_SHAPES)


def _spreads(operands: tuple[Tensor, ...]) -> tuple[int, ...]:
    """For the height and the width, which operand is broadcast along it: -1, 1, or 0 for none."""
    first, last = shapes.plane(operands[0].shape), shapes.plane(operands[-1].shape)
    return tuple(
        [(ours > theirs) - (ours < theirs) for ours, theirs in zip(first, last, strict=True)]
    )


def _ternary(kernel: Kernel) -> CachedProgram:
    """Its key has each operand's volume and last two dimensions, but not the others."""
    operands, (result,) = kernel.reads, kernel.writes
    forms = tuple([(t.dtype, t.placement, t.tiles, shapes.plane(t.shape)) for t in operands])
    batches = tuple(
        [((1,) * len(result.shape) + t.shape)[-len(result.shape) : -2] for t in operands]
    )
    strides = batches if len(set(batches)) > 1 else None
    return CachedProgram((forms, result.dtype, result.placement), strides, _STRIDES)
