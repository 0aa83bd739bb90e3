"""The placements worth trying for an elementwise op."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations, product

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import Placement, Scheme, dram, l1_interleaved
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.rule import Space

# A call's operands. None stands for one that takes the sharding in question.
Pattern = tuple[Tensor | None, ...]


def propose(call: Call, space: Space) -> Iterator[Call]:
    """Interleaved in every combination; then, for each sharding, full-sized operands on it or not.

    A tiled result gets tiled operands, since the library would tilize a copy for each call.
    """
    kind, attrs, _, (result,) = call
    loose = [_interleaved(call, space, index) for index in range(len(call.operands))]
    results = space.interleaved(result)
    for operands in product(*loose):
        yield from (Call(kind, attrs, operands, (made,)) for made in results)
    if not result.tiled:
        if len(loose) == 1 and not space.fixed[0]:  # the other ops would tilize their shards
            for placement in space.sharded(result):
                yield Call(kind, attrs, (call.operands[0].at(placement),), (result.at(placement),))
        return
    full = [i for i in range(len(loose)) if not space.fixed[i] and _is_full(call, i)]
    patterns, shardings = _patterns(loose, full, results), space.sharded(result)
    for placement in shardings:
        matching = [operand.at(placement) for operand in call.operands]
        sharded = result.at(placement)
        for pattern, others in patterns.items():
            operands = tuple([own or match for own, match in zip(pattern, matching, strict=True)])
            yield from (Call(kind, attrs, operands, (made,)) for made in (sharded, *others))
    if len(full) == len(loose) == 2:
        yield from _across_schemes(call, shardings)


def _interleaved(call: Call, space: Space, index: int) -> tuple[Tensor, ...]:
    operand = call.operands[index]
    if space.fixed[index]:
        return (operand,)
    tiled = call.results[0].tiled or operand.tiled
    return operand.at(dram(tiled)), operand.at(l1_interleaved(tiled))


def _is_full(call: Call, index: int) -> bool:
    shape, whole = call.operands[index].shape, call.results[0].shape
    return (1,) * (len(whole) - len(shape)) + shape == whole


def _patterns(
    loose: Sequence[tuple[Tensor, ...]], full: Sequence[int], results: tuple[Tensor, Tensor]
) -> dict[Pattern, list[Tensor]]:
    """Each pattern, with the interleaved results that go with it besides the sharded one.

    The full-sized tensors that are interleaved share one memory, which keeps the patterns few.
    """
    patterns: dict[Pattern, list[Tensor]] = {}
    for memory, result in enumerate(results):
        choices = [(None, own[memory]) if i in full else own for i, own in enumerate(loose)]
        for pattern in product(*choices):
            others = patterns.setdefault(pattern, [])
            if None in pattern:
                others.append(result)
    return patterns


def _across_schemes(call: Call, shardings: Sequence[Placement]) -> Iterator[Call]:
    """One operand read from another scheme's widest sharding, which saves a reshard's launch."""
    widest: dict[Scheme, Placement] = {}
    for placement in shardings:
        widest.setdefault(placement.scheme, placement)
    (a, b), (result,) = call.operands, call.results
    for left, right in permutations(widest.values(), 2):
        for made in (left, right):
            yield Call(call.kind, call.attrs, (a.at(left), b.at(right)), (result.at(made),))
