"""Ops that make a tensor, or change its memory, page layout or data type."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.sim.kernel import Fault, Op
from xdsl_ttnn.sim.ops import KERNELS
from xdsl_ttnn.targets.script import constants
from xdsl_ttnn.targets.script.code import Code, Expression, Invocation, Unwritable, invoke, literal
from xdsl_ttnn.targets.script.constants import Constants
from xdsl_ttnn.targets.script.site import DEVICE, Site, Writer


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


def _convert(s: Site) -> Expression:
    return converted(s.input, s.call.operands[0], s.result, s.named)


def _to_layout(s: Site) -> Expression:
    source = s.call.operands[0]
    if on_host(source) or on_host(s.result):
        return _convert(s)
    dtype = None if s.result.dtype == source.dtype else s.dtype
    return invoke("ttnn.to_layout", s.input, s.layout, dtype=dtype, **s.destination)


def _typecast(s: Site) -> Expression:
    return invoke("ttnn.typecast", s.input, s.dtype, **s.destination)


def _created(s: Site, function: str, *arguments: object) -> Expression:
    s.ignore("shape")
    device = None if on_host(s.result) else DEVICE
    return invoke(
        function, *arguments, dtype=s.dtype, layout=s.layout, device=device, **s.destination
    )


def fill_value(s: Site) -> object:
    return s.get("fill_value", s.get("fillValue"))


def _empty(s: Site) -> Expression:
    return _created(s, "ttnn.zeros" if on_host(s.result) else "ttnn.empty", s.result.shape)


def _arange(s: Site) -> Expression:
    made = _created(s, "ttnn.arange", s["start"], s["end"], s["step"])
    return made if len(s.result.shape) == 1 else invoke("ttnn.reshape", made, s.result.shape)


def constant_values(s: Site) -> Expression:
    """A NumPy array."""
    s.ignore("value")
    try:
        values = np.ravel(KERNELS["constant"].compute(Op(s.call, ())))
        values = values.reshape(s.result.shape).ravel()
    except (Fault, KeyError, ValueError, OverflowError):
        raise Unwritable("its value is not a dense tensor of numbers of its shape") from None
    if values.size and (values == values[0]).all():
        return invoke("np.full", s.result.shape, values[0].item())
    data = Invocation("numbers", tuple(map(literal, values.tolist())))
    return invoke("np.reshape", s.named.named("VALUES", data), s.result.shape)


def _constant(s: Site) -> Expression:
    made = invoke("from_numpy", constant_values(s), s.dtype, s.layout)
    return made if on_host(s.result) else invoke("ttnn.to_device", made, DEVICE, **s.destination)


def _write_tensor(s: Site) -> Expression:
    s.ignore("blocking", "cq_id")
    return invoke("ttnn.copy_host_to_device_tensor", *s.operands)


WRITERS: dict[str, Writer] = {
    **dict.fromkeys(("from_device", "to_device", "to_memory_config", "to_tensor_spec"), _convert),
    "arange": _arange,
    "assign": lambda s: invoke("ttnn.assign", s.input, dtype=s.dtype, **s.destination),
    "constant": _constant,
    "copy": lambda s: invoke("ttnn.copy", *s.operands),
    "empty": _empty,
    "full": lambda s: _created(s, "ttnn.full", s.result.shape, fill_value(s)),
    "ones": lambda s: _created(s, "ttnn.ones", s.result.shape),
    "to_dtype": _typecast,
    "to_layout": _to_layout,
    "typecast": _typecast,
    "write_tensor": _write_tensor,
    "zeros": lambda s: _created(s, "ttnn.zeros", s.result.shape),
}
