"""The parts of a matmul's program config and fidelity that a user may set."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.opmodel.matmul.config import (
    BATCHED,
    DRAM_SHARDED,
    MULTICAST_1D,
    MULTICAST_2D,
)
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, precision_config, problem_of

KIND, FIDELITY = "config", "math_fidelity"
AUTOMATIC, OVER_BANKS = "automatic", "dram_sharded"
FIDELITIES = "lofi", "hifi2", "hifi3", "hifi4"
_KINDS = {MULTICAST_2D: "2d", BATCHED: "batched", DRAM_SHARDED: OVER_BANKS}
# Along each axis of the result: a core's share, a block of that, and a subblock of the block.
_NESTED = (
    ("per_core_m", "out_block_h", "out_subblock_h"),
    ("per_core_n", "out_block_w", "out_subblock_w"),
)
SIZES = "in0_block_w", *(name for names in _NESTED for name in names)
OVERRIDABLE_FIELDS: dict[str, Any] = {
    KIND: (AUTOMATIC, "1d_width", "1d_height", *_KINDS.values()),
    **dict.fromkeys(SIZES, int),
    FIDELITY: FIDELITIES,
}


def kind_of(call: Call) -> str:
    """The name that overrides have for the call's kind of program config."""
    config = call.attrs.get(PROGRAM_CONFIG)
    if config is None:
        return AUTOMATIC
    if config.name == MULTICAST_1D:
        return "1d_width" if config.get("mcast_in0") else "1d_height"
    return _KINDS.get(config.name, str(config.name))


def fidelity_of(call: Call) -> str:
    a, b = call.operands[:2]
    return problem_of(a, b, None, call.results[0], call.attrs).precision.fidelity


def with_fidelity(call: Call, fidelity: str) -> Call:
    """The call at this fidelity, with the rest of its precision as it was."""
    stated = call.attrs.get("compute_config") or precision_config(fidelity, call.results[0].dtype)
    return call.with_attrs(compute_config=stated.with_fields(math_fidelity=fidelity))


def with_sizes(call: Call, sizes: Mapping[str, int]) -> Call | None:
    """Sets sizes of the program config, and shrinks the others to divide them.

    Returns None if the config lacks one of the fields.
    """
    config: Record | None = call.attrs.get(PROGRAM_CONFIG)
    if config is None or not all(name in config for name in sizes):
        return None if sizes else call
    fields = dict(sizes)
    for names in _NESTED:
        whole = 0
        for name in (name for name in names if name in config):
            fitting = (size for size in range(config[name], 0, -1) if whole % size == 0)
            whole = fields.setdefault(name, next(fitting, config[name]))
    return call.with_attrs(**{PROGRAM_CONFIG: config.with_fields(**fields)})
