"""Norms that pass a dry run but are unsafe on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.norm.checks import accumulates_in_fp32

PROGRAM_CONFIG = "program_config"


def hazard(call: Call) -> str:
    x, *parameters = call.operands
    held, made = x.placement, call.results[0].placement
    if held.sharded and made.sharded and held != made:
        return "a sharded norm writes its result in its operand's shards, whatever is declared"
    if not x.tiled and not all(parameter.tiled for parameter in parameters):
        return "a row-major operand with a row-major weight or bias hangs (tt-metal 49970)"
    return config_hazard(call)


def config_hazard(call: Call) -> str:
    """Why the norm's program config does not suit its operand's shards, if it does not."""
    config, held = call.attrs.get(PROGRAM_CONFIG), call.operands[0].placement
    if config is None:
        return ""
    columns, rows = config.get("compute_with_storage_grid_size", (0, 0))
    block = config.get("block_h", 0) * TILE, config.get("block_w", 0) * TILE
    if held.shard != block or held.grid[0] > rows or held.grid[1] > columns:
        return "its program config describes other shards than its operand has"
    if config.get("subblock_w", 1) > (
        4 if accumulates_in_fp32(call, call.kind == "layer_norm") else 8
    ):
        return "its subblock has more tiles than the registers hold (tt-metal 14222)"
    return ""
