"""What the prefill and decode forms of scaled dot-product attention have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.attention.common import NARROW_FLOATS, require, require_dtype

DESTINATION_TILES = 8  # what the math unit accumulates at once, in 16 bits
FIDELITY = "hifi2"


def accumulates_in_fp32(call: Call) -> bool:
    return bool(call.attrs.get("compute_config", EMPTY).get("fp32_dest_acc_en"))


def check_inputs(call: Call) -> None:
    if accumulates_in_fp32(call):
        raise Unknown("attention that accumulates in 32 bits is not modelled")
    for tensor in call.operands[:3]:
        require_dtype(tensor, NARROW_FLOATS, "queries, keys and values")
    require(call.operands[1].tiled and call.operands[2].tiled, "keys and values must be tiled")


def grid_cores(config: Record | None, chip: Chip) -> int:
    if config is None:
        return chip.cores
    if "sub_core_grids" in config:
        raise Unknown("attention on a sub-grid is not modelled")
    if not {"compute_with_storage_grid_size", "q_chunk_size", "k_chunk_size"} <= set(config):
        raise Unknown("its program config lacks a grid or a chunk size")
    columns, rows = config["compute_with_storage_grid_size"]
    require(columns * rows <= chip.cores, "its program config has more cores than the chip")
    if not (0 < columns <= chip.columns and 0 < rows <= chip.rows):
        raise Unknown("its program config's grid reaches outside the chip's")
    return int(columns * rows)


def configured(
    call: Call, chip: Chip, rule: Callable[[Call, Trace], Sequence[Buffer]]
) -> list[Call]:
    """The call as it is, and with small chunks as well if it is refused or takes much of L1."""
    try:
        trace = Trace(call, chip)
        if trace.answer(rule(call, trace)).l1_need <= chip.l1_capacity // 2:
            return [call]
    except (Illegal, Unknown):
        pass
    config = call.attrs.get("program_config", Record("sdpa_program_config"))
    lean = config.with_fields(
        compute_with_storage_grid_size=(chip.columns, chip.rows),
        sub_core_grids=None,
        q_chunk_size=TILE,
        k_chunk_size=TILE,
    )
    return [call] if lean == config else [call, call.with_attrs(program_config=lean)]
