"""Data movement that passes a dry run but is unsafe on a card."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import BLOCK
from xdsl_ttnn.hardware.sharding import shard_grid
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.movement.concat import is_padded_along, joined_shards
from xdsl_ttnn.opmodel.movement.permute import keeps_tiles_whole
from xdsl_ttnn.opmodel.movement.programs import is_block_float
from xdsl_ttnn.opmodel.movement.reshape import keeps_pages

_UNTILIZES = "it untilizes shards that are not whole tiles, which can hang"


def empty_cores(call: Call) -> str:
    return EMPTY_CORES if any(map(idles_cores, (*call.operands, *call.results))) else ""


def reshape_hazard(call: Call) -> str:
    x, result = call.operands[0], call.results[0]
    is_view = x.placement == result.placement and keeps_pages(x.shape, result.shape, x.tiled)
    return "" if is_view else empty_cores(call)


def permute_hazard(call: Call) -> str:
    x, rank = call.operands[0], len(call.operands[0].shape)
    if is_block_float(x) and x.placement.sharded and rank > 1:
        order = tuple([axis % rank for axis in call.attrs["permutation"]])
        if order and not keeps_tiles_whole(order):
            return "permuting the rows of sharded block floats parts them from their exponents"
    return empty_cores(call)


def slice_hazard(call: Call) -> str:
    if call.operands[0].placement.sharded:
        return "a slice of a sharded operand gives wrong values"
    if call.results[0].placement.sharded:
        return "a slice into shards is unproven on cards: tt-mlir has turned it off"
    return ""


def pad_hazard(call: Call) -> str:
    if call.results[0].placement.sharded and not call.operands[0].placement.sharded:
        return "a pad from an interleaved operand to a sharded result crashes"
    return empty_cores(call)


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
        return "an embedding with tiled indices is unproven on cards: tt-mlir untilizes them"
    if call.results[0].placement.sharded:
        return "an embedding into shards is unproven on cards: tt-mlir never asks for one"
    return ""


def concat_hazard(call: Call) -> str:
    parts, result = call.operands, call.results[0]
    if not all(part.placement.sharded for part in parts):
        wrong_writer = "a concat from interleaved operands to a sharded result picks a wrong kernel"
        return wrong_writer if result.placement.sharded else ""
    rank = len(result.shape)
    if not rank or any(len(part.shape) != rank for part in parts):
        return ""
    axis = call.attrs["dim"] % rank
    if any(is_padded_along(part, axis) for part in parts):
        return _UNTILIZES
    if not result.placement.sharded:
        return "a concat from shards to an interleaved result is unproven on cards"
    return empty_cores(call) or (_misjoined(call, axis) if len(parts) > 1 else "")


def _misjoined(call: Call, axis: int) -> str:
    """The kernels join what each core holds, and trust that this joins the tensors."""
    parts, result = call.operands, call.results[0]
    rank, blocks = len(result.shape), result.placement.scheme == BLOCK
    if not blocks and rank != 4 and axis in (2, 3):
        return "the sharded concat takes axis 2 for the height and 3 for the width at any rank"
    along = int(axis == rank - 1)
    if not along and math.prod(result.shape[:-2]) > 1:
        return "a sharded concat along the height stacks whole batches"
    shards = [part.placement.shard or part.extent for part in parts]
    for part, shard in zip(parts, shards, strict=True):
        if shard_grid(part)[along] * shard[along] != part.extent[along]:
            return "a concat of uneven shards copies their padding into the result"
    if result.placement != joined_shards(parts, axis) or len({s[1 - along] for s in shards}) > 1:
        return "a sharded concat's shards must line up, and add up to its result's"
    return ""
