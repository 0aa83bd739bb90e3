"""Keeps a dry run quick and small: it moves no large weights through the host."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl_ttnn.opmodel.library.worker.binding import ttnn

LARGE = 1 << 18  # elements
# The library's other functions that take a tensor on the host.
_NEED_VALUES = """conv2d conv_transpose2d copy_host_to_device_tensor pad permute prepare_conv_bias
    prepare_conv_transpose2d_bias prepare_conv_transpose2d_weights prepare_conv_weights reshape"""


class Blank(NamedTuple):
    """Stands for a large tensor on the host in a dry run, where values don't matter."""

    shape: tuple[int, ...]
    dtype: Any
    layout: Any


def admit_blanks(device: Any) -> None:
    """Teaches the library's functions to take blanks."""

    def allocate(blank: Blank, device: Any, memory_config: Any) -> Any:
        return ttnn.allocate_tensor_on_device(
            ttnn.Shape(blank.shape), blank.dtype, blank.layout, device, memory_config
        )

    def fill(value: Any) -> Any:
        if not isinstance(value, Blank):
            return value
        shape = ttnn.Shape(value.shape)
        return ttnn.allocate_tensor_on_host(shape, value.dtype, value.layout, device)

    def divert(name: str, instead: Callable[..., Any]) -> None:
        real = getattr(ttnn, name)
        setattr(ttnn, name, lambda t, *a, **k: (instead if type(t) is Blank else real)(t, *a, **k))

    def supply(name: str) -> None:
        real = getattr(ttnn, name)
        setattr(ttnn, name, lambda *a, **k: real(*map(fill, a), **{n: fill(k[n]) for n in k}))

    divert("to_device", allocate)
    divert("to_layout", lambda blank, layout: blank._replace(layout=layout))
    divert("typecast", lambda blank, dtype: blank._replace(dtype=dtype))
    divert("deallocate", lambda blank, force: None)
    for name in _NEED_VALUES.split():
        supply(name)
    read = ttnn.from_device
    ttnn.from_device = lambda t: (
        Blank(tuple(t.shape), t.dtype, t.layout) if math.prod(t.shape) > LARGE else read(t)
    )
