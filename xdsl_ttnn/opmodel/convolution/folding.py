"""Stride folding: each patch of pixels becomes one pixel with that many more channels."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import HEIGHT, Placement
from xdsl_ttnn.hardware.tensor import Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.halo import element_bytes
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.convolution.window import NO_PADDING, Window
from xdsl_ttnn.opmodel.layout.steps import to_layout
from xdsl_ttnn.opmodel.movement.steps import pad, reshape


def folds(conv: Conv, x: Placement) -> bool:
    """Unless told otherwise, the library folds where windows tile the image exactly."""
    window, wanted = conv.window, conv.settings.enable_kernel_stride_folding
    if window.stride == (1, 1):  # as every transposed convolution's is
        return False
    if wanted is not None:
        return wanted
    if not _tiles_the_image(window):
        return False
    return x.scheme == HEIGHT or (not x.in_l1 and (not x.tiled or window.padding == NO_PADDING))


def _tiles_the_image(window: Window) -> bool:
    (height, width), (down, across) = window.padded, window.stride
    patches = window.stride == window.kernel and window.dilation == (1, 1)
    return patches and height % down == 0 and width % across == 0


def fold(trace: Trace, conv: Conv, x: Buffer) -> tuple[Conv, Buffer]:
    """The 1x1 convolution that remains, and its input."""
    window = conv.window
    padded_tiles = x.tensor.tiled and window.padding != NO_PADDING
    if x.tensor.placement.in_l1 or padded_tiles or not _tiles_the_image(window) or conv.groups > 1:
        raise Unknown("the op model covers stride folding only for whole patches in DRAM")
    if conv.settings.shard_layout:
        raise Unknown("the library may prepare the wrong weights for folding into shards")
    steps = [x, reshape(trace, x, (window.batch, *window.image, conv.in_channels))]
    if window.padding != NO_PADDING:
        around = (0, 0), window.padding[:2], window.padding[2:], (0, 0)
        steps.append(pad(trace, steps[-1], around))
    steps.append(to_layout(trace, steps[-1], False))
    source, area = steps[-1].tensor, window.kernel[0] * window.kernel[1]
    shape = 1, 1, window.output_rows, conv.in_channels * area
    result = trace.allocate(Tensor(shape, source.dtype, source.placement))
    pixel = conv.in_channels * element_bytes(source.dtype)
    aligned = round_up(pixel, trace.chip.alignment)
    circular = area * (2 * aligned + (pixel if pixel != aligned else 0))
    cores = min(window.output_rows, trace.chip.cores)
    trace.run(Kernel("reshape", cores, (source,), (result.tensor,)), circular)
    for temporary in {step.number: step for step in steps if step.number != x.number}.values():
        trace.free(temporary)
    remaining = Window(window.batch, window.output, (1, 1), (1, 1), NO_PADDING)
    return conv._replace(window=remaining, in_channels=shape[3], dtype=source.dtype), result
