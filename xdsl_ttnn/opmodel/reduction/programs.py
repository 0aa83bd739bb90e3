"""The reduction programs: within the last two dimensions, and across whole planes of tiles."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import BLOCK, HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Shape, Tensor, ceil_div, extent, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace
from xdsl_ttnn.opmodel.elementwise.steps import unary
from xdsl_ttnn.opmodel.layout.programs import launch, require_on_device, tile_count
from xdsl_ttnn.opmodel.layout.work_split import largest_divisor, plane_tiles, visible_room

Axis = Literal["height", "width", "both"]
REDUCED_DTYPES = frozenset({"bf16", "f32", "bfp_bf8", "u32", "si32"})
MOST_PLANES_AT_ONCE = 8


class Reduction(NamedTuple):
    """What all the programs of one call share."""

    function: str  # sum, mean, max or min
    placement: Placement  # of the result, and so of every temporary
    wide_accumulator: bool
    registers: int  # tiles that a core's destination register holds

    @classmethod
    def of(cls, function: str, placement: Placement, config: Record | None) -> Reduction:
        wide = config is None or bool(config.get("fp32_dest_acc_en"))
        whole = config is not None and bool(config.get("dst_full_sync_en"))
        registers = (4 if wide else 8) * (2 if whole else 1)
        return cls(function, placement._replace(tiled=True), wide, registers)

    def negates(self, dtype: str) -> bool:
        """A minimum is the negated maximum of the negated values, except for signed integers."""
        return self.function == "min" and dtype != "si32"


def recut(shape: Shape, placement: Placement) -> Placement:
    """A result keeps only the cores that were asked for, and is cut evenly over them.

    A single height shard comes back as a width shard.
    """
    if placement.shard is None:
        return placement
    count = placement.core_count
    rows, columns = {HEIGHT: (count, 1), BLOCK: placement.grid}.get(placement.scheme, (1, count))
    height, width = extent(shape, True)
    shard = round_up(ceil_div(height, rows), TILE), round_up(ceil_div(width, columns), TILE)
    whole_height = placement.scheme == HEIGHT and shard[0] == height
    return placement._replace(shard=shard, scheme=WIDTH if whole_height else placement.scheme)


def reduce_plane(trace: Trace, job: Reduction, x: Buffer, axis: Axis, dtype: str) -> Buffer:
    """One program over a tiled tensor of four dimensions. `both` is for a single tile."""
    source, chip = x.tensor, trace.chip
    if source.dtype not in REDUCED_DTYPES:
        raise Illegal(f"{source.dtype} cannot be reduced")
    *batch, height, width = source.shape
    shape = (*batch, height if axis == "width" else 1, width if axis == "height" else 1)
    result = Tensor(shape, dtype, recut(shape, job.placement))
    require_on_device(result, chip)
    cores, negating = min(chip.cores, tile_count(result)), job.negates(source.dtype)
    scaler = TILE_BYTES["f32" if source.dtype == "f32" else "bf16"]
    depth, negated_tiles = 2, int(negating)
    local = axis == "height" and is_local(source.placement, result.placement)
    if axis == "height" and job.function == "min":
        # The library sizes the negation from the operand alone when it decides whether to fuse it.
        most_tiles = visible_room(trace) // (2 * source.tile_bytes)
        if _negated_tiles(source, source.placement.scheme == WIDTH, chip) > most_tiles:
            return _between_negations(trace, job, x, dtype)
        if negating:
            depth, negated_tiles = job.registers, _negated_tiles(source, local, chip)
        if negated_tiles > most_tiles:
            raise Illegal("the buffers of its fused negation do not fit in L1")
    if local:
        cores, streams = source.placement.core_count, 2 * source.tile_bytes
    else:
        streams = depth * (source.tile_bytes + result.tile_bytes)
    circular = streams + scaler + 2 * negated_tiles * result.tile_bytes
    return launch(trace, "reduce", x, result, cores, circular)


def is_local(held: Placement, made: Placement) -> bool:
    """Whether each core reduces the height of its own shard into its own shard."""
    return held.scheme == made.scheme == WIDTH


def _negated_tiles(source: Tensor, local: bool, chip: Chip) -> int:
    rows, columns = plane_tiles(source.shape)
    if local and source.placement.shard:
        return rows * source.placement.shard[1] // TILE
    fewest, rest = divmod(math.prod(source.shape[:-2]) * columns, chip.cores)
    return rows * max(1, fewest * (fewest + 1) if rest else fewest)


def _between_negations(trace: Trace, job: Reduction, x: Buffer, dtype: str) -> Buffer:
    negated = unary(trace, "neg", x)
    largest = reduce_plane(trace, job._replace(function="max"), negated, "height", dtype)
    made = unary(trace, "neg", largest, job.placement)
    trace.free(largest)
    trace.free(negated)
    return made


def sum_planes(trace: Trace, job: Reduction, x: Buffer, dim: int, dtype: str) -> Buffer:
    """Adds tiles along an outer dimension. The tile padding becomes part of the result's shape."""
    source = x.tensor
    batch = [1 if axis == dim else size for axis, size in enumerate(source.shape[:-2])]
    shape = (*batch, *(TILE * tiles for tiles in plane_tiles(source.shape)))
    result = Tensor(shape, dtype, job.placement)
    require_on_device(result, trace.chip)
    planes = largest_divisor(source.shape[dim], MOST_PLANES_AT_ONCE)
    accumulator = TILE_BYTES["f32"] if job.wide_accumulator else result.tile_bytes
    zeros = TILE_BYTES["bf16"]
    circular = 2 * (planes * source.tile_bytes + result.tile_bytes) + accumulator + zeros
    return launch(trace, "reduce", x, result, min(trace.chip.cores, tile_count(result)), circular)
