"""Convolutions that pass a dry run but are unsafe on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.opmodel.convolution.problem import Conv, conv_of
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores


def hazard(call: Call) -> str:
    x = call.operands[0]
    if idles_cores(x) or idles_cores(call.results[0]):
        return EMPTY_CORES
    if _cannot_prepare_bias(call):
        return "the library cannot prepare a block-float bias for an input in DRAM"
    rows_in_shards = not x.tiled and x.placement.sharded
    conv = _conv(call) if rows_in_shards or call.attrs.get("groups") != 1 else None
    if conv is None:
        return ""
    by_height = HEIGHT in (x.placement.scheme, conv.settings.shard_layout)
    if rows_in_shards and conv.is_product and by_height and conv.window.input_rows % TILE:
        return "a 1x1 convolution of unaligned row-major height shards adds rows to its result"
    return _depthwise_line_hazard(conv) if conv.is_depthwise_line and not conv.is_product else ""


def _cannot_prepare_bias(call: Call) -> bool:
    """`prepare_conv_bias` raises an error then, unless the convolution runs as a matmul."""
    narrow = any(bias.dtype in BLOCK_FLOAT_TILE_BYTES for bias in call.operands[2:])
    conv = _conv(call) if narrow and call.operands[0].placement.memory == "dram" else None
    return conv is not None and not conv.is_product


def _depthwise_line_hazard(conv: Conv) -> str:
    kernels = "the kernels of a 1-D depthwise convolution with no bias"
    if conv.settings.activation:
        return f"{kernels} drop the fused activation (tt-metal 55272)"
    if conv.window.dilation[1] > 1 and conv.window.kernel[1] > 1:
        return f"{kernels} ignore the dilation (tt-metal 49694)"
    if conv.settings.config_tensors_in_dram:
        return f"{kernels} cannot read config tensors from DRAM (tt-mlir 9276)"
    return ""


def with_readable_tables(call: Call) -> Call:
    """The call with its config tensors in L1, if its kernels cannot read them from DRAM."""
    conv = _conv(call)
    if conv and conv.is_depthwise_line and conv.settings.config_tensors_in_dram:
        return configured(call, {"config_tensors_in_dram": False})
    return call


def _conv(call: Call) -> Conv | None:
    try:
        return conv_of(call)
    except (Illegal, Unknown):
        return None
