"""Faults of the permute and transpose programs, which many other ops launch too."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import first_cores
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.movement.programs import is_block_float
from xdsl_ttnn.opmodel.movement.transpose_shards import (
    SWAP_CH,
    SWAP_HW,
    Order,
    keeps_tiles_whole,
    works_on_shards,
)

TRUNCATES_F32 = "it permutes the last axis of f32 rows, which keeps 11 of 24 bits (tt-metal 34011)"
PARTS_EXPONENTS = (
    "permuting the rows of block floats parts them from their exponents (tt-metal 48813)"
)


def transpose_hazard(x: Tensor, result: Tensor, order: Order) -> str:
    """Why the program for a rank-4 transpose gives wrong values, if it does."""
    if x.tiled:
        return PARTS_EXPONENTS if is_block_float(x) and not keeps_tiles_whole(order) else ""
    shard, cores = x.placement.shard, x.placement.cores
    if shard is None or not works_on_shards(x, result, order):
        return ""
    if order == SWAP_HW and shard[0] % x.shape[2]:
        return "it writes nothing for row-major shards of part of a matrix (tt-metal 55582)"
    columns = max(right for _, _, right, _ in cores) + 1
    if order == SWAP_CH and cores != first_cores(x.placement.core_count, columns):
        return "a transpose of row-major shards looks for them on the first cores of the grid"
    return ""


def permute_program_hazard(x: Tensor, result: Tensor, order: Order) -> str:
    """Why the general permute program gives wrong values, if it does."""
    if x.tiled:
        return PARTS_EXPONENTS if is_block_float(x) and not keeps_tiles_whole(order) else ""
    if order[-1] == len(order) - 1:
        return ""
    if _cuts_pieces(x) or _cuts_pieces(result):
        return "a piece of a row that spans two shards overruns its place (tt-metal 52680)"
    if x.dtype == "f32":
        return TRUNCATES_F32
    return ""


def _cuts_pieces(tensor: Tensor) -> bool:
    """Whether a piece of 32 elements starts inside one shard and ends in another."""
    width = (tensor.placement.shard or tensor.extent)[1]
    return width < tensor.shape[-1] and width % TILE != 0 and TILE % width != 0
