"""layer_norm and rms_norm, which share their programs."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import HEIGHT, Placement
from xdsl_ttnn.hardware.sharding import has_empty_cores
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.norm.checks import (
    FULL_TILE,
    HALF_TILE,
    accumulates_in_fp32,
    check_operands,
    result_like,
)

_WHOLE_ROW_SHARE = 0.95  # of L1; a row whose buffers would take more is read in parts
_PART_BYTES = 56 * HALF_TILE  # of such a part, in the type of the sums


def trace_norm(call: Call, trace: Trace) -> list[Buffer]:
    check_operands(call)
    x, *parameters = call.operands
    centred = call.kind == "layer_norm"
    if x.dtype not in ("f32", "bf16", "bfp_bf8"):
        raise Illegal(f"{call.kind} takes f32, bf16 or bfp_bf8")
    if not x.tiled and (not centred or x.placement.shard or x.shape[-1] % TILE):
        raise Illegal("only an interleaved layer_norm takes rows, and only as wide as whole tiles")
    for parameter in parameters:
        _check_parameter(parameter, x, parameters[0])
    result = result_like(x, call, trace.chip)
    sums = FULL_TILE if accumulates_in_fp32(call, centred) else HALF_TILE
    if not x.tiled and x.tile_bytes > sums:
        raise Illegal("a layer_norm of f32 rows must accumulate in f32")
    if x.placement.shard:
        _check_shards(x, result.placement)
        cores, circular = x.placement.core_count, _sharded_bytes(x, parameters, sums, centred)
    else:
        if result.placement.shard and not x.tiled:
            raise Unknown("a row-major layer_norm with a sharded result is not modelled")
        circular = _interleaved_bytes(x, parameters, sums, centred, trace.chip)
        cores = min(x.tiles[0] if x.tiled else ceil_div(x.extent[0], TILE), trace.chip.cores)
    made = trace.allocate(result)
    trace.run(Kernel("layernorm", cores, call.operands, (result,)), circular)
    return [made]


def _check_parameter(parameter: Tensor, x: Tensor, first: Tensor) -> None:
    if parameter.placement.shard:
        raise Unknown("a sharded weight or bias is not modelled")
    if parameter.tiled != first.tiled:
        raise Illegal("the weight and the bias need the same page layout")
    if parameter.dtype not in ("f32", "bf16", "bfp_bf8", "bfp_bf4"):
        raise Unknown(f"a weight or bias of {parameter.dtype} is not modelled")
    if not parameter.tiled:
        if parameter.shape[-1] != TILE or math.prod(parameter.shape) != x.tiles[1] * TILE:
            raise Illegal("a row-major weight or bias needs a row of 32 for each tile of the width")
    elif parameter.tiles[1] != x.tiles[1]:
        raise Illegal("the weight and the bias must be as wide as the operand")
    elif parameter.shape[-1] != x.shape[-1] or parameter.tiles[0] != 1:
        raise Unknown("a weight or bias that is not one row of the operand is not modelled")


def _check_shards(x: Tensor, result: Placement) -> None:
    placement = x.placement
    if HEIGHT in (placement.scheme, result.scheme) or not result.sharded:
        raise Illegal("a sharded norm needs width or block shards, for its result too")
    if placement.core_count != math.prod(placement.grid):
        raise Illegal("a sharded norm needs a full rectangle of cores")
    if has_empty_cores(x):
        raise Illegal("a sharded norm needs a shard on each of its cores")
    if result.scheme != placement.scheme:
        raise Illegal("a sharded norm's result needs its operand's scheme")
    if math.prod(result.shard or ()) < math.prod(placement.shard or ()):
        raise Illegal("a sharded norm's result needs shards as large as its operand's")


def _sharded_bytes(x: Tensor, parameters: list[Tensor], sums: int, centred: bool) -> int:
    """`sums` is the size of a tile of partial sums."""
    assert x.placement.shard is not None
    height, width = (size // TILE for size in x.placement.shard)
    rows, columns = x.placement.grid
    # Shards of the same rows on several rows of cores are reduced along them, then across.
    gathered = columns + rows - 1 if height == x.tiles[0] else columns
    workers = rows if columns == 1 and height == x.tiles[0] else columns
    statistic = 2 * height + gathered
    tiles = 2 * height * width + (1 + centred) * statistic + height + ceil_div(height, workers) + 1
    masks = 0
    if x.shape[-1] % TILE:
        masks = width * HALF_TILE + centred * height * width * sums
    scales = sum(parameter.tile_bytes for parameter in parameters)
    return tiles * sums + width * scales + 2 * HALF_TILE + masks


def _interleaved_bytes(
    x: Tensor, parameters: list[Tensor], sums: int, centred: bool, chip: Chip
) -> int:
    scales = sum(parameter.tile_bytes for parameter in parameters)
    step = 4 if sums == FULL_TILE else 8
    length = round_up(x.tiles[1], step)
    staging = 0 if x.tiled else 4 * step * x.tile_bytes
    read, written = length, 2 * step if x.tiled else length
    # The library sizes every buffer that it might use, a weight and a bias included.
    assumed = length * (x.tile_bytes + 2 * sums + scales) + written * x.tile_bytes
    assumed += (4 * step + 12) * sums + 4 * HALF_TILE + staging
    assumed += length * (2 - len(parameters)) * HALF_TILE
    divisible = not x.tiled or all(parameter.tiled for parameter in parameters)
    in_parts = divisible and assumed >= _WHOLE_ROW_SHARE * chip.l1_size
    if in_parts:
        length = _PART_BYTES // sums * (1 if scales or x.dtype == "f32" else 2)
        read, written = (length, written) if x.tiled else (step, step)
    copies = 2 if centred or in_parts else 1
    small = 10 + 2 * centred + in_parts + (2 * step if scales else 0)
    rows = length * (copies * sums + scales) + (read + written) * x.tile_bytes
    return rows + small * sums + 4 * HALF_TILE + staging
