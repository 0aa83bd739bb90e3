"""Ops that make a tensor from attributes alone."""

from __future__ import annotations

from typing import Any

from xdsl_ttnn.ops.calls.code import Expression, Invocation, invoke, literal
from xdsl_ttnn.ops.calls.layout import on_host
from xdsl_ttnn.ops.calls.site import DEVICE, Site, Writer
from xdsl_ttnn.ops.creation import Arange, Constant, Empty
from xdsl_ttnn.ops.dense import array_of


def _created(s: Site[Any], function: str, *arguments: object) -> Expression:
    s.ignore("shape")
    device = None if on_host(s.result) else DEVICE
    return invoke(
        function, *arguments, dtype=s.dtype, layout=s.layout, device=device, **s.destination
    )


def _empty(s: Site[Empty]) -> Expression:
    return _created(s, "ttnn.zeros" if on_host(s.result) else "ttnn.empty", s.result.shape)


def _arange(s: Site[Arange]) -> Expression:
    made = _created(s, "ttnn.arange", s["start"], s["end"], s["step"])
    return made if len(s.result.shape) == 1 else invoke("ttnn.reshape", made, s.result.shape)


def constant_values(s: Site[Constant]) -> Expression:
    """A NumPy array."""
    values = array_of(s.op.value, s.result.shape).ravel()
    if values.size and (values == values[0]).all():
        return invoke("np.full", s.result.shape, values[0].item())
    data = Invocation("numbers", tuple(map(literal, values.tolist())))
    return invoke("np.reshape", s.named.named("VALUES", data), s.result.shape)


def _constant(s: Site[Constant]) -> Expression:
    made = invoke("from_numpy", constant_values(s), s.dtype, s.layout)
    return made if on_host(s.result) else invoke("ttnn.to_device", made, DEVICE, **s.destination)


WRITERS: dict[str, Writer] = {
    "arange": _arange,
    "constant": _constant,
    "empty": _empty,
    "full": lambda s: _created(s, "ttnn.full", s.result.shape, s.op.value),
    "ones": lambda s: _created(s, "ttnn.ones", s.result.shape),
    "zeros": lambda s: _created(s, "ttnn.zeros", s.result.shape),
}
