"""Data movement that passes a dry run but is unsafe on a card."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT
from xdsl_ttnn.hardware.placement import BLOCK, DRAM_ROW_MAJOR, HEIGHT, WIDTH
from xdsl_ttnn.hardware.sharding import shard_grid
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.concat import is_padded_along, joined_shards
from xdsl_ttnn.opmodel.movement.padding import fits_own_tiles
from xdsl_ttnn.opmodel.movement.permute_hazards import PARTS_EXPONENTS, TRUNCATES_F32
from xdsl_ttnn.opmodel.movement.programs import is_block_float, row_bytes
from xdsl_ttnn.opmodel.movement.reshape import keeps_pages
from xdsl_ttnn.opmodel.movement.transpose_shards import keeps_tiles_whole
from xdsl_ttnn.ops.movement import Concat, Pad, Permute

_UNTILIZES = "it untilizes shards that are not whole tiles, which can hang (tt-metal 41504)"


def empty_cores(call: Call) -> str:
    return EMPTY_CORES if any(map(idles_cores, (*call.operands, *call.results))) else ""


def reshape_hazard(call: Call) -> str:
    x, result = call.operands[0], call.results[0]
    is_view = x.placement == result.placement and keeps_pages(x.shape, result.shape, x.tiled)
    return "" if is_view else empty_cores(call)


def permute_hazard(call: Call) -> str:
    x, rank = call.operands[0], len(call.operands[0].shape)
    if is_block_float(x) and x.placement.sharded and rank > 1:
        order = tuple([axis % rank for axis in Permute(call).permutation])
        if order and not keeps_tiles_whole(order):
            return PARTS_EXPONENTS
    return empty_cores(call)


def slice_hazard(call: Call) -> str:
    if call.operands[0].placement.sharded:
        return "a slice of a sharded operand gives wrong values (tt-metal 39074, 56162)"
    if call.results[0].placement.sharded:
        return "a slice into shards is unproven on cards: tt-mlir has turned it off"
    return ""


def pad_hazard(call: Call) -> str:
    if call.results[0].placement.sharded and not call.operands[0].placement.sharded:
        return "a pad from an interleaved operand to a sharded result crashes (tt-metal 40898)"
    return empty_cores(call) or _misfilled(call)


def _misfilled(call: Call) -> str:
    """Why a pad puts its padding in the wrong place, or fills it with another value."""
    x, result = call.operands[0], call.results[0]
    if x.shape == result.shape or (x.tiled and fits_own_tiles(x.shape, result.shape)):
        return ""
    if not x.tiled and len(x.shape) > 4 and x.shape[:-2] != result.shape[:-2]:
        return "above rank 4, the result's shape loses the padding of outer axes (tt-metal 53461)"
    multicore, value = Pad(call).use_multicore, Pad(call).value
    if value and x.dtype == "f32" and not (x.tiled and multicore):
        return "it packs an f32 pad value as two bf16 halves (tt-metal 52326, 54223)"
    if multicore or x.tiled or x.placement.sharded:
        return ""
    if any(Pad(call).padding[::2]):
        return "a row-major pad on one core ignores the padding at the front (tt-metal 56323)"
    if value and x.dtype != "bf16":
        return "a row-major pad on one core writes its value as bf16 (tt-metal 57354)"
    return ""


def repeat_hazard(call: Call) -> str:
    source, target = call.operands[0].placement, call.results[0].placement
    if source.sharded and (source.scheme, source.cores) != (target.scheme, target.cores):
        return "when a sharded repeat leaves its operand's grid, consumers read the wrong cores"
    return empty_cores(call)


def repeat_interleave_hazard(call: Call) -> str:
    x = call.operands[0]
    if x.placement.sharded and x.tiled and not is_tile_aligned(x.shape):
        return _UNTILIZES
    return empty_cores(call)


def embedding_hazard(call: Call) -> str:
    if call.operands[0].tiled:
        return "an embedding with tiled indices overruns its buffer for them (tt-metal 53435)"
    if call.results[0].placement.sharded:
        return "an embedding into shards is unproven on cards: tt-mlir never asks for one"
    return ""


def concat_hazard(call: Call) -> str:
    parts, result = call.operands, call.results[0]
    if not all(part.placement.sharded for part in parts):
        if result.placement.sharded:
            return (
                "a concat of interleaved operands into shards picks a wrong kernel (tt-metal 41469)"
            )
        return ""
    rank = len(result.shape)
    if not rank or any(len(part.shape) != rank for part in parts):
        return ""
    axis = Concat(call).dim % rank
    if any(is_padded_along(part, axis) for part in parts):
        return _UNTILIZES
    if not result.placement.sharded:
        return "a concat from shards to an interleaved result is unproven on cards"
    return empty_cores(call) or (_misjoined(call, axis) if len(parts) > 1 else "")


def narrow_concat_hazard(call: Call) -> str:
    """Rows that are aligned for neither memory are joined as columns, between two permutes."""
    result, axis = call.results[0], Concat(call).dim
    if result.dtype != "f32" or len(call.operands) < 2 or axis not in (-1, len(result.shape) - 1):
        return ""
    ragged = any(
        part.shape and row_bytes(part.at(DRAM_ROW_MAJOR)) % L1_PAGE_ALIGNMENT
        for part in call.operands
    )
    return TRUNCATES_F32 if ragged else ""


def _misjoined(call: Call, axis: int) -> str:
    """The kernels join what each core holds, and trust that this joins the tensors."""
    parts, result = call.operands, call.results[0]
    rank, blocks = len(result.shape), result.placement.scheme == BLOCK
    # Any other axis gets the program for interleaved operands, which takes a page for a row.
    splits_rows = result.placement.scheme == WIDTH and not parts[0].tiled
    if not blocks and rank != 4 and (axis in (2, 3) or splits_rows):
        return (
            "the sharded concat takes axis 2 for the height and 3 for the width at any rank "
            "(tt-metal 55032)"
        )
    along = int(axis == rank - 1)
    if not along and math.prod(result.shape[:-2]) > 1:
        return "a sharded concat along the height stacks whole batches (tt-metal 55342)"
    shards = [part.placement.shard or part.extent for part in parts]
    for part, shard in zip(parts, shards, strict=True):
        if shard_grid(part)[along] * shard[along] != part.extent[along]:
            return "a concat of uneven shards copies their padding into the result (tt-metal 56827)"
    if result.placement != joined_shards(parts, axis) or len({s[1 - along] for s in shards}) > 1:
        return "a sharded concat's shards must line up, and add up to its result's"
    if axis == 3 and len(parts) == 2 and not result.tiled and result.placement.scheme == HEIGHT:
        height = shards[0][0]
        if 0 < result.shape[-2] % height < (result.extent[0] % height or height):
            return "the last core counts its rows from one matrix of the batch (tt-metal 55031)"
    return ""
