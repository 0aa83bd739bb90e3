"""The data movement steps that composite ops share. None of them frees its input."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace


def _copy(trace: Trace, kind: str, x: Buffer, shape: Shape, placement: Placement | None) -> Buffer:
    result = trace.allocate(Tensor(shape, x.tensor.dtype, placement or x.tensor.placement))
    trace.run(Kernel(kind, trace.chip.cores, (x.tensor,), (result.tensor,)), 1 << 15)
    trace.exact = False
    return result


def reshape(trace: Trace, x: Buffer, shape: Shape, placement: Placement | None = None) -> Buffer:
    (rows, width), (new_rows, new_width) = (1, 1, *x.tensor.shape)[-2:], (1, 1, *shape)[-2:]
    same_pages = not x.tensor.tiled or rows == new_rows or rows % TILE == new_rows % TILE == 0
    if width == new_width and same_pages:
        return x.viewed_as(Tensor(shape, x.tensor.dtype, x.tensor.placement))
    return _copy(trace, "reshape", x, shape, placement)


def permute(
    trace: Trace, x: Buffer, order: Sequence[int], placement: Placement | None = None
) -> Buffer:
    return _copy(trace, "permute", x, tuple(x.tensor.shape[i] for i in order), placement)


def transpose(
    trace: Trace, x: Buffer, a: int, b: int, placement: Placement | None = None
) -> Buffer:
    order = list(range(len(x.tensor.shape)))
    order[a], order[b] = order[b], order[a]
    return permute(trace, x, order, placement)


def slice_tensor(
    trace: Trace,
    x: Buffer,
    begins: Sequence[int],
    ends: Sequence[int],
    steps: Sequence[int],
    placement: Placement | None = None,
) -> Buffer:
    shape = tuple(len(range(*bounds)) for bounds in zip(begins, ends, steps, strict=True))
    return _copy(trace, "slice", x, shape, placement)


def pad(
    trace: Trace, x: Buffer, padding: Sequence[tuple[int, int]], placement: Placement | None = None
) -> Buffer:
    """`padding` holds the elements before and after, for each dimension."""
    shape = tuple(size + sum(ends) for size, ends in zip(x.tensor.shape, padding, strict=True))
    return _copy(trace, "pad", x, shape, placement)


def fill_tile_padding(trace: Trace, x: Buffer) -> Buffer:
    if any(size % TILE for size in x.tensor.shape[-2:]):
        trace.run(Kernel("fill_pad", trace.chip.cores, (), ()), 1 << 15)
        trace.exact = False
    return x
