"""Pad. Padding that stays inside a tensor's edge tiles is written in place."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.placement import HEIGHT, L1_ROW_MAJOR, Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, ceil_div, extent, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.layout.steps import to_memory_config, typecast
from xdsl_ttnn.opmodel.movement.fill import fill_tile_padding
from xdsl_ttnn.opmodel.movement.programs import (
    advance,
    allocate,
    destination,
    element_bytes,
    launch,
    page_alignment,
    page_count,
    release,
    row_bytes,
    view,
)

_PADDABLE = ("bf16", "f32", "u32", "si32", "u16")
_READ_BYTES = 2048
_PAGES_IN_FLIGHT = 16
_PAD_VALUES = Tensor((32,), "bf16", L1_ROW_MAJOR)


def pad(
    trace: Trace,
    x: Buffer,
    padding: Sequence[tuple[int, int]],
    placement: Placement | None = None,
    *,
    multicore: bool = True,
) -> Buffer:
    """`padding` holds the elements before and after, for each of the last dimensions."""
    tensor, rank = x.tensor, len(x.tensor.shape)
    if len(padding) > rank:
        raise Illegal("a pad cannot have more pairs than its operand has axes")
    padding = [(0, 0)] * (rank - len(padding)) + list(padding)
    if min(map(min, padding), default=0) < 0:
        raise Unknown("negative padding")
    shape = tuple(size + sum(ends) for size, ends in zip(tensor.shape, padding, strict=True))
    if shape == tensor.shape:
        return x
    if rank > 4 and any(after for _, after in padding[:-3]):
        raise Illegal("above rank 4, only the last three axes can be padded")
    result = Tensor(shape, tensor.dtype, destination(tensor, placement))
    if not tensor.tiled:
        if rank > 4 and shape[:-2] != tensor.shape[:-2]:
            raise Unknown("above rank 4, a row-major pad of more than the last two axes")
        return _pad_rows(trace, tensor, result, padding[-1][0], multicore=multicore)
    if any(before for before, _ in padding):
        raise Illegal("a tiled tensor cannot be padded at the front")
    filled = fill_tile_padding(trace, x)
    if fits_own_tiles(tensor.shape, shape):
        padded = view(filled, shape)
    else:
        padded = advance(trace, filled, _pad_tiles(trace, filled, result, multicore=multicore), x)
    if padded.tensor.placement.sharded == result.placement.sharded:
        return padded
    return advance(trace, padded, to_memory_config(trace, padded, result.placement), x)


def fits_own_tiles(shape: Shape, padded: Shape) -> bool:
    return shape[:-2] == padded[:-2] and extent(shape, True) == extent(padded, True)


def _check(x: Tensor, result: Tensor) -> None:
    if x.dtype not in _PADDABLE:
        raise Illegal(f"a pad cannot take {x.dtype}")
    width = result.extent[1]
    if x.placement.scheme == HEIGHT and result.placement.sharded and x.shape[-1] != width:
        raise Unknown("widening height shards, for which the library picks shards of its own")
    for shard in (x.placement.shard, result.placement.shard):
        if shard and shard[1] * element_bytes(x) % L1_PAGE_ALIGNMENT:
            raise Illegal(f"a pad needs shard rows in multiples of {L1_PAGE_ALIGNMENT} bytes")


def _pad_tiles(trace: Trace, x: Buffer, result: Tensor, *, multicore: bool) -> Buffer:
    if len(result.shape) == 1:
        raise Unknown("padding a tiled vector beyond its last tile")
    if result.dtype == "bfp_bf8":
        widened = typecast(trace, x, "bf16")
        padded = _pad_tiles(trace, widened, result._replace(dtype="bf16"), multicore=multicore)
        narrowed = typecast(trace, padded, result.dtype)
        release(trace, (padded, widened))
        return narrowed
    _check(x.tensor, result)
    units, tiles = (page_count(result), 5) if multicore else (1, 3)
    return launch(trace, "pad", (x.tensor,), result, units, tiles * result.tile_bytes)


def _pad_rows(trace: Trace, x: Tensor, result: Tensor, left: int, *, multicore: bool) -> Buffer:
    _check(x, result)
    chip, row = trace.chip, row_bytes(result)
    source, target = x.placement, result.placement
    if source.scheme == target.scheme == HEIGHT and (target.shard or ()) >= (source.shard or ()):
        return launch(trace, "pad", (x,), result, target.core_count, row)
    if multicore or source.sharded:
        page = round_up(row, L1_PAGE_ALIGNMENT)
        scratch = round_up(row, chip.alignment) * (2 if left or page % chip.alignment else 1)
        circular = scratch + _PAGES_IN_FLIGHT * ceil_div(_READ_BYTES, page) * page
        return launch(trace, "pad", (x,), result, page_count(result), circular)
    made, values = allocate(trace, result), trace.allocate(_PAD_VALUES)
    page = round_up(row, max(page_alignment(x, chip), TILE))
    trace.run(Kernel("pad", 1, (x,), (result,)), _PAGES_IN_FLIGHT * page)
    trace.free(values)
    return made
