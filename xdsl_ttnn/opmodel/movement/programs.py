"""What the data movement programs have in common."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import Placement
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, Shape, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import require_on_device
from xdsl_ttnn.opmodel.layout.steps import to_memory_config

_LONGEST_SHARD_ROW = 1 << 18  # bytes; several longer ones would not fit as they are moved


def is_block_float(tensor: Tensor) -> bool:
    return tensor.dtype not in ELEMENT_BYTES


def element_bytes(tensor: Tensor) -> int:
    """The library counts a block float's element as one byte."""
    return ELEMENT_BYTES.get(tensor.dtype, 1)


def last_two(shape: Shape) -> tuple[int, int]:
    height, width = (1, 1, *shape)[-2:]
    return height, width


def row_bytes(tensor: Tensor) -> int:
    return last_two(tensor.shape)[1] * element_bytes(tensor)


def page_count(tensor: Tensor) -> int:
    """Tiles, or whole rows."""
    height, width = tensor.extent
    return height * width // (TILE * TILE) if tensor.placement.tiled else height


def page_alignment(tensor: Tensor, chip: Chip) -> int:
    return L1_PAGE_ALIGNMENT if tensor.placement.in_l1 else chip.alignment


def destination(x: Tensor, placement: Placement | None) -> Placement:
    """A memory config says nothing of pages: these ops keep their operand's."""
    if placement is None:
        return x.placement
    tiled = x.placement.tiled
    return placement if placement.tiled == tiled else placement._replace(tiled=tiled)


def require_even_rows(tensor: Tensor) -> None:
    """The library pads rows up to whole shards, and then takes that for part of the shape."""
    placement = tensor.placement
    if placement.shard and not placement.tiled and tensor.extent[1] % placement.shard[1]:
        raise Unknown("row-major shards of uneven width are not modelled")


def view(x: Buffer, shape: Shape) -> Buffer:
    if x.tensor.placement.shard:
        require_even_rows(x.tensor)
        if len(shape) == 1 and x.tensor.tiled and shape[0] % TILE:
            raise Unknown("a sharded vector that ends inside a tile is not modelled")
    return Buffer(x.number, Tensor(shape, x.tensor.dtype, x.tensor.placement))


def as_rank_4(x: Buffer) -> Buffer:
    shape = x.tensor.shape
    return x if len(shape) >= 4 else view(x, (1, 1, 1, *shape)[-4:])


def allocate(trace: Trace, result: Tensor) -> Buffer:
    if result.placement.shard:
        require_even_rows(result)
        require_on_device(result, trace.chip)
    return trace.allocate(result)


def switch_sharding(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    """Into shards or out of them by the dedicated programs, never by the general copy."""
    shard = placement.shard or x.tensor.placement.shard
    if shard and not x.tensor.tiled:
        row = shard[1] * element_bytes(x.tensor)
        if row % L1_PAGE_ALIGNMENT:
            raise Illegal(f"a shard's rows must be multiples of {L1_PAGE_ALIGNMENT} bytes")
        if row > _LONGEST_SHARD_ROW:
            raise Unknown("shards with very long rows are not modelled")
    return to_memory_config(trace, x, placement)


def working_cores(units: int, result: Tensor, chip: Chip) -> int:
    """Work is dealt out by the unit, but a sharded result's cores must take in all of it."""
    return max(1, min(units, result.placement.core_count or chip.cores))


def launch(
    trace: Trace,
    kind: str,
    reads: tuple[Tensor, ...],
    result: Tensor,
    units: int,
    circular_bytes: int,
) -> Buffer:
    """One program that writes a new tensor."""
    made = allocate(trace, result)
    cores = working_cores(units, result, trace.chip)
    trace.run(Kernel(kind, cores, reads, (result,)), circular_bytes)
    return made


def release(trace: Trace, temporaries: Iterable[Buffer], *kept: Buffer) -> None:
    """Frees each temporary once, unless a step handed back one of `kept` in its place."""
    spared = {buffer.number for buffer in kept}
    for buffer in temporaries:
        if buffer.number not in spared:
            spared.add(buffer.number)
            trace.free(buffer)


def advance(trace: Trace, old: Buffer, new: Buffer, operand: Buffer) -> Buffer:
    """Goes on with `new`, dropping `old` unless it is the op's operand."""
    release(trace, (old,), new, operand)
    return new
