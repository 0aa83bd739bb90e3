"""Checks and placements that the attention ops share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import (
    HEIGHT,
    CoreRanges,
    Placement,
    canonical_cores,
    core_list,
    first_cores,
)
from xdsl_ttnn.hardware.sharding import has_empty_cores, is_uneven, sharding_problem
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, TILE_BYTES, Shape, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.rule import Space

BF16_TILE = TILE_BYTES["bf16"]
NARROW_FLOATS = "bf16", "bfp_bf8", "bfp_bf4"
WIDE_FLOATS = "f32", "bf16", "bfp_bf8"
PLAIN_FLOATS = "f32", "bf16"


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Illegal(reason)


def require_dtype(tensor: Tensor, dtypes: Sequence[str], role: str) -> None:
    if tensor.dtype not in dtypes:
        raise Illegal(f"{role} must be {' or '.join(dtypes)}")


def expect(call: Call, operands: range, results: int) -> None:
    """Leaves out the calls that no rule here is written for."""
    if len(call.operands) not in operands or len(call.results) != results:
        raise Unknown("it has an unexpected number of operands or results")
    for tensor in call.operands + call.results:
        placement = tensor.placement
        if placement.memory != "l1" and (placement.memory != "dram" or placement.shard):
            raise Unknown("only tensors in L1 or in interleaved DRAM are modelled")
        if 0 in tensor.shape:
            raise Unknown("empty tensors are not modelled")


def padded(tensor: Tensor) -> Shape:
    """The four dimensions of a tensor, with the last two in whole tiles."""
    if len(tensor.shape) != 4:
        raise Unknown("only tensors of rank 4 are modelled")
    first, second, height, width = tensor.shape
    return first, second, round_up(height, TILE), round_up(width, TILE)


def row_bytes(tensor: Tensor, chip: Chip) -> int:
    """One row of an interleaved row-major tensor, as its memory aligns it."""
    alignment = L1_PAGE_ALIGNMENT if tensor.placement.in_l1 else chip.alignment
    return round_up((1, *tensor.shape)[-1] * ELEMENT_BYTES[tensor.dtype], alignment)


def allocate(trace: Trace, shape: Shape, dtype: str, placement: Placement) -> Buffer:
    """A result, which is tiled whatever was asked for."""
    tensor = Tensor(shape, dtype, placement if placement.tiled else placement._replace(tiled=True))
    if placement.shard and (problem := sharding_problem(tensor, trace.chip)):
        raise Illegal(f"the result cannot be allocated: {problem}")
    return trace.allocate(tensor)


def by_user(tensor: Tensor, columns: int) -> Tensor:
    """A [1, users, heads, size] tensor with a core for each user, in rows of `columns` cores."""
    first, second, heads, size = padded(tensor)
    cores = first_cores(first * second, columns)  # a mask has its users first
    return tensor.at(Placement("l1", True, HEIGHT, (heads, size), cores))


def evenly_sharded(tensor: Tensor, scheme: str, space: Space) -> list[Tensor]:
    candidates = (tensor.at(p) for p in space.sharded(tensor) if p.scheme == scheme)
    return [candidate for candidate in candidates if not is_uneven(candidate)]


def has_stray_cores(tensor: Tensor) -> bool:
    """Whether shards are off the first cores of their bounding box, where kernels look for them."""
    placement = tensor.placement
    if not placement.shard:
        return False
    expected = first_cores(placement.core_count, placement.grid[1])
    return core_list(placement.cores) != core_list(expected) or has_empty_cores(tensor)


def combinations(
    call: Call, operands: Sequence[Sequence[Tensor]], results: Sequence[tuple[Tensor, ...]]
) -> Iterator[Call]:
    """The call with every mix of one choice for each operand and one set of results."""
    for chosen, made in product(product(*operands), results):
        yield Call(call.kind, call.attrs, chosen, made)


def interleaved_results(call: Call, space: Space) -> list[tuple[Tensor, ...]]:
    """All results in DRAM, and all in interleaved L1."""
    return list(zip(*map(space.interleaved, call.results), strict=True))


def is_corner_rectangle(cores: CoreRanges) -> bool:
    """Off such a grid, the head ops of decoding switch to their sub-grid programs."""
    return len(cores) == 1 and cores[0][:2] == (0, 0)


@remembered
def leading_cores(cores: CoreRanges, count: int) -> CoreRanges:
    """The first `count` cores, taken range by range."""
    listed = [(x, y, x, y) for part in cores for x, y in core_list((part,))]
    return canonical_cores(tuple(listed[:count]))
