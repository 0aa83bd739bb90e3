"""What the norms' rules have in common."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.sharding import sharding_problem
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.answer import Illegal, Unknown

HALF_TILE = TILE_BYTES["bf16"]
FULL_TILE = TILE_BYTES["f32"]


def accumulates_in_fp32(call: Call, by_default: bool) -> bool:
    """A compute config replaces all of the library's defaults: its absent flags are off."""
    stated = call.attrs.get("compute_config")
    return bool(stated.get("fp32_dest_acc_en")) if stated else by_default


def check_operands(call: Call) -> None:
    for tensor in call.operands:
        if not tensor.shape or 0 in tensor.shape or tensor.placement.memory == "system_memory":
            raise Unknown(f"{call.kind} of scalars, empty tensors or host tensors is not modelled")


def result_like(x: Tensor, call: Call, chip: Chip) -> Tensor:
    """The result has the operand's data type and page layout, whatever was asked for."""
    asked = call.results[0].placement
    result = x.at(asked if asked.tiled == x.tiled else asked._replace(tiled=x.tiled))
    if asked.shard and (reason := sharding_problem(result, chip)):
        raise Illegal(f"the result cannot be allocated: {reason}")
    if (asked.shard and not asked.in_l1) or (x.placement.shard and not x.placement.in_l1):
        raise Unknown(f"{call.kind} with shards in DRAM is not modelled")
    return result
