"""The steps that bring each core the pixels that its windows cover."""

from __future__ import annotations

from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.placement import HEIGHT, Placement
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import (
    TILE,
    TILE_BYTES,
    Shape,
    Tensor,
    bank_bytes,
    ceil_div,
    round_up,
)
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.grid import busy_cores, grid_of
from xdsl_ttnn.opmodel.convolution.tables import halo_table_bytes
from xdsl_ttnn.opmodel.convolution.window import Window, halo_rows
from xdsl_ttnn.opmodel.layout.steps import to_memory_config

FLOATS = frozenset({"bf16", "f32", "bfp_bf8", "bfp_bf4"})
MOST_PAGES = 0xFFFF  # of a circular buffer


def halo_dtype(dtype: str) -> str:
    return "f32" if dtype == "f32" else "bf16"


def element_bytes(dtype: str) -> int:
    """Of a pixel's channel once the halo has untilized it."""
    return 4 if dtype == "f32" else 2


def flattened(x: Buffer, window: Window, channels: int) -> Buffer:
    """The operand with a row for each pixel."""
    tensor, shape = x.tensor, (1, 1, window.input_rows, channels)
    if tensor.placement.memory not in ("dram", "l1") or tensor.dtype not in FLOATS:
        raise Unknown("the op model covers only floating-point images on the device")
    if tensor.placement.sharded and not tensor.placement.in_l1:
        raise Unknown("the op model does not cover images that are sharded in DRAM")
    if tensor.shape == shape:
        return x
    if tensor.shape != (window.batch, *window.image, channels):
        raise Unknown("its operand's shape is not the one that its attributes describe")
    if tensor.tiled and window.image[1] % TILE:
        raise Unknown("the op model does not cover an unflattened image with tile padding")
    return x.viewed_as(Tensor(shape, tensor.dtype, tensor.placement))


def shard_interleaved(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    """Unlike a move in the IR, this one may pad the channels and leave cores empty."""
    tensor, alignment = x.tensor, trace.chip.alignment
    assert placement.shard is not None
    result = trace.allocate(tensor.at(placement))
    page = tensor.tile_bytes if tensor.tiled else placement.shard[1] * element_bytes(tensor.dtype)
    cores = busy_cores(placement, *tensor.shape[2:])
    kernel = Kernel("interleaved_to_sharded", cores, (tensor,), (result.tensor,))
    trace.run(kernel, 4 * (round_up(page, alignment) + alignment))
    return result


def reallocate(trace: Trace, x: Buffer) -> Buffer:
    """Frees a temporary and allocates it again, which lifts it into any hole above it."""
    trace.free(x)
    return trace.allocate(x.tensor)


def gather_halo(
    trace: Trace, x: Buffer, window: Window, shard_rows: int, tables_in_dram: bool
) -> Buffer:
    """`shard_rows` is how many rows of the op's result each core computes."""
    tensor, placement = x.tensor, x.tensor.placement
    assert placement.shard is not None
    if placement.cores[0][:2] != (0, 0):
        raise Unknown("the halo addresses its cores from (0, 0), and the shards start elsewhere")
    grid, (input_shard_rows, width) = grid_of(placement), placement.shard
    rows, dtype = halo_rows(window, shard_rows), halo_dtype(tensor.dtype)
    if rows > MOST_PAGES:
        raise Illegal(f"a core's halo has {rows} pixels, and a buffer holds {MOST_PAGES} at most")
    if input_shard_rows > MOST_PAGES:
        raise Unknown("a shard of its input may have more pages than a buffer holds")
    shape = 1, 1, rows * grid.rows, tensor.shape[3]
    result = trace.allocate(Tensor(shape, dtype, grid.placement(False, (rows, width))))
    circular = 2 * round_up(width * element_bytes(dtype), L1_PAGE_ALIGNMENT)
    if tensor.tiled:
        circular += 4 * ceil_div(width, TILE) * TILE_BYTES[dtype]
    if tables_in_dram:
        circular += halo_table_bytes(window, shard_rows, placement)
    trace.run(Kernel("halo", placement.core_count, (tensor,), (result.tensor,)), circular)
    return result


def reshard(trace: Trace, x: Buffer, placement: Placement) -> Buffer:
    """Between two shardings, of which the new one may pad row-major channels."""
    old, result = x.tensor.placement, x.tensor.at(placement)
    if not sharding_problem(result, trace.chip):
        return to_memory_config(trace, x, placement)
    if old.tiled or not old.scheme == placement.scheme == HEIGHT:
        raise Unknown("the op model does not cover this reshard to padded shards")
    made = trace.allocate(result)
    trace.run(Kernel("reshard", placement.core_count, (x.tensor,), (result,)), 0)
    return made


def deliver(trace: Trace, result: Buffer, wanted: Placement, stored: Shape = ()) -> Buffer:
    """Moves a result from where it was computed to the memory that the call asks for.

    `stored` is a row-major result's shape with the padding that it takes along.
    """
    tensor, chip = result.tensor, trace.chip
    wanted = wanted._replace(tiled=tensor.tiled)
    if wanted == tensor.placement:
        return result
    if wanted.memory not in ("dram", "l1"):
        raise Unknown("the op model covers only results on the device")
    if tensor.tiled or (stored in ((), tensor.shape) and not sharding_problem(tensor, chip)):
        moved = to_memory_config(trace, result, wanted)
    elif wanted.sharded:
        raise Unknown("the op model does not cover resharding a padded row-major result")
    else:
        padded = Tensor(stored or tensor.shape, tensor.dtype, wanted)
        moved = trace.allocate(tensor.at(wanted), bank_bytes(padded, chip))
        cores = busy_cores(tensor.placement, *tensor.extent)
        trace.run(Kernel("sharded_to_interleaved", cores, (tensor,), (moved.tensor,)), 0)
    trace.free(result)
    return moved
