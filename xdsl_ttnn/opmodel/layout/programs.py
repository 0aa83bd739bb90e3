"""What every single-program step has in common: its checks, its cores and its launch."""

from __future__ import annotations

import math

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import BLOCK, Placement
from xdsl_ttnn.hardware.sharding import has_empty_cores, shard_grid, sharding_problem
from xdsl_ttnn.hardware.tensor import ELEMENT_BYTES, TILE, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown

FACE = 16  # a tile is four faces of 16x16
EMPTY_CORES = "a shard grid with empty cores is unproven on cards"
MOST_BUFFERED_PAGES = 65535


@remembered
def require_on_device(tensor: Tensor, chip: Chip, dram_shards: bool = False) -> None:
    """Refuses a tensor that no program could read or write."""
    placement = tensor.placement
    if placement.memory == "system_memory":
        raise Illegal("it needs its tensors on the device")
    if not placement.tiled and tensor.dtype not in ELEMENT_BYTES:
        raise Illegal(f"{tensor.dtype} exists only as tiles")
    if placement.memory == "l1_small" or 0 in tensor.shape:
        raise Unknown("empty tensors and L1-small are not modelled")
    if problem := sharding_problem(tensor, chip):
        raise Illegal(f"{tensor} cannot be allocated: {problem}")
    if placement.shard and not placement.tiled and len(tensor.shape) < 2 and placement.shard[0] > 1:
        raise Illegal("the shards of a row-major vector are one row high")
    if placement.shard and math.prod(shard_pages(placement)) > MOST_BUFFERED_PAGES:
        raise Unknown("its shards have more pages than a circular buffer can count")
    if placement.sharded and not placement.in_l1:
        outside = any(x >= chip.dram_banks or y for _, _, x, y in placement.cores)
        if outside or placement.scheme == BLOCK or not dram_shards:
            raise Unknown("this sharding of DRAM is not modelled")


@remembered
def idles_cores(tensor: Tensor) -> bool:
    return tensor.placement.sharded and has_empty_cores(tensor)


@remembered
def cores_with_data(tensor: Tensor) -> int:
    rows, columns = shard_grid(tensor)
    return rows * columns


@remembered
def tile_count(tensor: Tensor) -> int:
    rows, columns = tensor.tiles
    return rows * columns


@remembered
def working_cores(result: Tensor, chip: Chip) -> int:
    """For a program that deals out its result's tiles: a sharded result's cores set its pace."""
    if result.placement.sharded and result.placement.in_l1:
        return cores_with_data(result)
    return min(chip.cores, tile_count(result))


def page_bytes(tensor: Tensor) -> int:
    """A tile, or one row of the tensor or of its shard, before alignment."""
    placement = tensor.placement
    if placement.tiled:
        return tensor.tile_bytes
    return (placement.shard or tensor.extent)[1] * ELEMENT_BYTES[tensor.dtype]


def shard_pages(placement: Placement) -> tuple[int, int]:
    """Rows and columns of pages in one shard."""
    assert placement.shard
    height, width = placement.shard
    return (height // TILE, width // TILE) if placement.tiled else (height, 1)


def stored_width(tensor: Tensor) -> int:
    """Row-major rows are padded to a whole number of shards."""
    width, placement = tensor.extent[1], tensor.placement
    return width if placement.tiled or not placement.shard else round_up(width, placement.shard[1])


def overhangs(tensor: Tensor) -> bool:
    """Whether row-major shards reach beyond the end of the tensor's rows."""
    return stored_width(tensor) != tensor.extent[1]


def page_alignment(placement: Placement, chip: Chip) -> int:
    return L1_PAGE_ALIGNMENT if placement.in_l1 else chip.alignment


def has_aligned_pages(tensor: Tensor) -> bool:
    return page_bytes(tensor) % L1_PAGE_ALIGNMENT == 0


def launch(
    trace: Trace, kind: str, x: Buffer, result: Tensor, cores: int, circular_bytes: int
) -> Buffer:
    made = trace.allocate(result)
    trace.run(Kernel(kind, cores, (x.tensor,), (result,)), circular_bytes)
    return made
