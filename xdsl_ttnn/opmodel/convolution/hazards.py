"""Convolutions that pass a dry run but are unsafe on a card."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.placement import HEIGHT
from xdsl_ttnn.hardware.tensor import TILE
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.problem import conv_of
from xdsl_ttnn.opmodel.layout.programs import EMPTY_CORES, idles_cores


def hazard(call: Call) -> str:
    x = call.operands[0]
    if idles_cores(x) or idles_cores(call.results[0]):
        return EMPTY_CORES
    if x.tiled or not x.placement.sharded:
        return ""
    try:
        conv = conv_of(call)
    except (Illegal, Unknown):
        return ""
    by_height = HEIGHT in (x.placement.scheme, conv.settings.shard_layout)
    if conv.is_product and by_height and conv.window.input_rows % TILE:
        return "a 1x1 convolution of unaligned row-major height shards adds rows to its result"
    return ""
