"""Changing a convolution's conv2d_config."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.problem import conv_of
from xdsl_ttnn.opmodel.convolution.whole import frees_input

CONFIG: Final = "conv2d_config"

# What override-conv2d-config may set: each field's type, or its keywords.
OVERRIDABLE_FIELDS: Mapping[str, type | tuple[str, ...]] = {
    "weights_dtype": ("f32", "bf16", "bfp_bf8", "bfp_bf4"),
    "activation": ("relu", "none"),
    "deallocate_activation": bool,
    "reallocate_halo_output": bool,
    "act_block_h_override": int,
    "act_block_w_div": int,
    "reshard_if_not_optimal": bool,
    "override_sharding_config": bool,
    "shard_layout": SHARDED_SCHEMES,
    "core_grid": tuple,  # CoreRanges
    "transpose_shards": bool,
    "output_layout": ("tile", "row_major"),
    "enable_act_double_buffer": bool,
    "enable_weights_double_buffer": bool,
}


def configured(call: Call, fields: Mapping[str, object]) -> Call:
    """The call with these conv2d_config fields set. None removes one."""
    config, changes = call.attrs.get(CONFIG), dict(fields)
    if config is None:
        config = Record(CONFIG)
    if isinstance(name := changes.get("activation"), str):
        if name == "none":
            changes["activation"] = None
        elif not isinstance(config.get("activation"), str):  # old files give just the name
            changes["activation"] = Record("unary_with_param", op_type=name)
    changed = config.with_fields(**changes)
    if changed == config:
        return call
    call = call.with_attrs(conv2d_config=changed)
    if "output_layout" not in changes:
        return call
    (result,) = call.results
    placement = result.placement._replace(tiled=changes["output_layout"] != "row_major")
    return call._replace(results=(result.at(placement),))


def consuming(call: Call) -> Call | None:
    try:
        frees = frees_input(conv_of(call), call.operands[0].placement)
    except (Illegal, Unknown):
        return None
    return configured(call, {"deallocate_activation": True}) if frees else None
