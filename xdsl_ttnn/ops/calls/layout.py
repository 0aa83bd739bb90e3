"""Ops that change a tensor's memory, page layout or data type."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.calls import constants
from xdsl_ttnn.ops.calls.code import Code, Expression, invoke
from xdsl_ttnn.ops.calls.constants import Constants
from xdsl_ttnn.ops.calls.site import DEVICE, Site, Writer
from xdsl_ttnn.ops.layout import Conversion


def on_host(tensor: Tensor) -> bool:
    return tensor.placement.memory == HOST.memory


def converted(value: Code, old: Tensor, new: Tensor, named: Constants) -> Expression:
    """Any combination of moves. Only tiles can hold block floats, or be cast on the device."""
    moved: Expression = value
    if on_host(new) and not on_host(old):
        moved = invoke("ttnn.from_device", moved)
    if new.tiled and not old.tiled:
        moved = invoke("ttnn.to_layout", moved, constants.layout("tile"))
    if new.dtype != old.dtype:
        moved = invoke("ttnn.typecast", moved, constants.dtype(new.dtype))
    if old.tiled and not new.tiled:
        moved = invoke("ttnn.to_layout", moved, constants.layout("row_major"))
    if on_host(new):
        return invoke("alias", value) if moved is value else moved
    memory = named.memory(new.placement)
    if on_host(old):
        return invoke("ttnn.to_device", moved, DEVICE, memory_config=memory)
    return invoke("ttnn.to_memory_config", moved, memory)


def _convert(s: Site[Conversion]) -> Expression:
    return converted(s.input, s.call.operands[0], s.result, s.named)


def _to_layout(s: Site[Conversion]) -> Expression:
    source = s.call.operands[0]
    if on_host(source) or on_host(s.result):
        return _convert(s)
    dtype = None if s.result.dtype == source.dtype else s.dtype
    return invoke("ttnn.to_layout", s.input, s.layout, dtype=dtype, **s.destination)


def _typecast(s: Site[Conversion]) -> Expression:
    return invoke("ttnn.typecast", s.input, s.dtype, **s.destination)


WRITERS: dict[str, Writer] = {
    **dict.fromkeys(("from_device", "to_device", "to_memory_config", "to_tensor_spec"), _convert),
    "assign": lambda s: invoke("ttnn.assign", s.input, dtype=s.dtype, **s.destination),
    "to_dtype": _typecast,
    "to_layout": _to_layout,
    "typecast": _typecast,
}
