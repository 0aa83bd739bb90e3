"""Moves and conversions that pass a dry run but are unsafe on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.sharding import is_uneven
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores, overhangs
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned


def move_hazard(call: Call) -> str:
    source, target = call.operands[0], call.results[0]
    if len(source.shape) > 5 and target.placement.sharded and not target.placement.in_l1:
        return "sharding a tensor of six dimensions over DRAM banks corrupts it"
    return ""


def host_write_hazard(tensor: Tensor) -> str:
    """Why a tensor that is written from the host arrives with wrong values, if it does."""
    if tensor.placement.scheme != HEIGHT and overhangs(tensor):
        return "the host writes no padding for shards that overhang their rows (tt-metal 22396)"
    return ""


def layout_hazard(call: Call) -> str:
    source, result = call.operands[0], call.results[0]
    if source.tiled == result.tiled or source.placement.memory == "system_memory":
        return ""
    if idles_cores(source) or idles_cores(result):
        return EMPTY_CORES
    return _tilize_hazard(source, result) if result.tiled else _untilize_hazard(source)


def _tilize_hazard(source: Tensor, result: Tensor) -> str:
    held, asked = source.placement, result.placement
    if held.scheme == HEIGHT and not is_tile_aligned(source.shape):
        return "tilizing unaligned height shards makes their padding part of the shape"
    if held.scheme == HEIGHT and asked.in_l1 and not asked.sharded and is_uneven(source):
        return "tilizing uneven height shards into interleaved L1 writes past the result's end"
    return ""


def _untilize_hazard(source: Tensor) -> str:
    if source.placement.scheme == HEIGHT and not is_tile_aligned(source.shape):
        return (
            "untilizing height shards whose last two dimensions are not whole tiles hangs or "
            "gives wrong values (tt-metal 39074, 49302)"
        )
    if source.dtype == "u8":
        return "untilizing u8 on the device is unproven: tt-mlir does it on the host"
    return ""


def typecast_hazard(call: Call) -> str:
    source, result = call.operands[0], call.results[0]
    if not source.placement.sharded:
        return ""
    if source.placement != result.placement:
        return "a typecast whose result is not sharded like its operand is unproven on cards"
    return EMPTY_CORES if idles_cores(source) else ""
