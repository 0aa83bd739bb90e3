"""A pool's attributes, read once into the terms that the rules use."""

from __future__ import annotations

import math
from typing import NamedTuple, cast

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES, Scheme
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE, Tensor, ceil_div
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.window import NO_PADDING, Window
from xdsl_ttnn.ops import SPECS, Malformed, pool

SCHEME = "applied_shard_scheme"


class Pool(NamedTuple):
    window: Window  # with the padding that ceil_mode adds
    channels: int
    averages: bool
    varying_divisor: bool  # windows at the edges average over fewer pixels
    scheme: Scheme | None
    reallocates: bool
    tables_in_dram: bool

    def is_global_average(self, x: Tensor) -> bool:
        """Whether the library runs it as a reduction."""
        window = self.window
        whole = window.kernel == window.image and window.padding == NO_PADDING
        repacks = x.dtype in BLOCK_FLOAT_TILE_BYTES and math.prod(window.image) % TILE
        uneven = x.extent[0] % window.batch  # tile padding counts
        return self.averages and whole and self.scheme is None and not (repacks or uneven)


@remembered
def pool_of(kind: str, attrs: Record) -> Pool:
    op = cast(pool.Pool, SPECS[kind].of(attrs))
    averages = isinstance(op, pool.AvgPool2d)
    try:
        ((top, bottom), (left, right)), channels = op.sides, op.channels
        sizes = op.batch_size, op.image, op.kernel_size, op.stride
        window = Window(*sizes, (top, bottom, left, right), (1, 1) if averages else op.dilation)
    except Malformed as error:
        raise Unknown(str(error)) from None
    if not window.is_sensible or channels < 1:
        raise Unknown("its window does not fit its image")
    if max(top, bottom) > window.kernel[0] // 2 or left > window.kernel[1] // 2:
        raise Illegal("its padding is more than half its window")
    extended = _rounded_up(window) if op.ceil_mode else window
    skips_padding = isinstance(op, pool.AvgPool2d) and not op.count_include_pad
    uncounted, scheme = skips_padding and window.padding != NO_PADDING, op.applied_shard_scheme
    return Pool(
        extended,
        channels,
        averages,
        averages and (uncounted or extended != window),
        scheme if scheme in SHARDED_SCHEMES else None,
        op.reallocate_halo_output,
        op.config_tensors_in_dram,
    )


def _rounded_up(window: Window) -> Window:
    """Pads for a last, partial window on each axis, unless that would start outside the image."""
    extra = []
    for axis in 0, 1:
        size, reach, stride = window.padded[axis], window.reach[axis], window.stride[axis]
        last = ceil_div(size - reach, stride) * stride
        inside = last < window.image[axis] + window.padding[2 * axis]
        extra.append(last + reach - size if inside else 0)
    top, bottom, left, right = window.padding
    return window._replace(padding=(top, bottom + extra[0], left, right + extra[1]))
