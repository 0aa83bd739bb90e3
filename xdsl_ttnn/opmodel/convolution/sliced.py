"""A convolution from DRAM to DRAM, a strip of the image at a time."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.placement import DRAM, Placement, dram
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.convolution.choice import (
    automatic_scheme,
    best_grid,
    channel_unit,
    estimate,
    input_shard,
    new_sharding,
    require_untransposed,
)
from xdsl_ttnn.opmodel.convolution.grid import busy_cores, grid_of
from xdsl_ttnn.opmodel.convolution.halo import deliver, element_bytes, halo_dtype
from xdsl_ttnn.opmodel.convolution.problem import Conv
from xdsl_ttnn.opmodel.convolution.whole import convolve_whole, frees_input
from xdsl_ttnn.opmodel.convolution.window import Window
from xdsl_ttnn.opmodel.movement.steps import reshape

SLICING: Final = "conv2d_slice_config"
L1_FULL: Final = "l1_full"
SLICE_TYPES: Final = "dram_height", "dram_width"  # by the axis that they cut
NARROW_IMAGE = 200  # below this width, the library prefers to cut the height
LONG_SEARCH = 8  # slices, at which to ask whether even the thinnest would fit
TRACED_IN_FULL = 8  # of more slices than these, equal ones show their L1 events only once
TILES_IN_FLIGHT = 4


def is_sliced(conv: Conv, slicing: Record | None, x: Placement) -> bool:
    """With no slice config, an input in DRAM takes this path too."""
    wanted = slicing["slice_type"] != L1_FULL if slicing else not x.in_l1
    return wanted and not conv.is_product


def convolve_sliced(
    trace: Trace, conv: Conv, x: Buffer, slicing: Record | None, wanted: Placement | None
) -> Buffer:
    """The result lands in DRAM, wherever it is asked for, unless transposed in one slice."""
    if x.tensor.placement.in_l1:
        refusal = Unknown if conv.transposed else Illegal
        raise refusal("a convolution that is sliced needs its input in DRAM")
    window, tiled = conv.window, x.tensor.tiled
    axis, count = _slices(trace, conv, tiled, slicing)
    if conv.transposed and slicing and count == 1:
        return convolve_whole(trace, conv, x, wanted)
    images = reshape(trace, x, (window.batch, *window.image, conv.in_channels))
    shape = window.batch, *window.output, conv.out_channels
    result = trace.allocate(Tensor(shape, conv.out_dtype, dram(conv.tiled_result)))
    inner = conv.with_settings(
        deallocate_activation=True, reallocate_halo_output=True, output_layout="tile"
    )
    flat = 1, 1, window.output_rows, conv.out_channels
    if count == 1:
        trace.free(result)
        rows = reshape(trace, images, x.tensor.shape)
        final = deliver(trace, convolve_whole(trace, inner, rows, None), DRAM)
        if rows.number != images.number:
            trace.free(rows)
    else:
        if not conv.tiled_result or conv.settings.override_sharding_config:
            raise Unknown("the op model covers only tiled slices, on the library's own cores")
        if conv.dtype == "bfp_bf4":
            raise Unknown("the library does not untilize slices of bfp_bf4")
        if conv.transposed and not conv.settings.shard_layout:
            raise Unknown("the op model covers transposed slices only with a shard_layout")
        if conv.transposed and _overruns(window, axis, count):
            raise Unknown("the library may pad one of its slices too much")
        traced: dict[Window, Sequence[Kernel]] = {}
        for strip, times in strips(window, axis, count):
            while times and strip not in traced:
                sharding = _strip_sharding(conv, strip, tiled, trace.chip)
                scheme = inner.settings.shard_layout or sharding.scheme
                # A strip that the library picks the scheme for sets it for all that follow.
                settled, start = bool(conv.settings.shard_layout), len(trace.kernels)
                conv, inner = (c.with_settings(shard_layout=scheme) for c in (conv, inner))
                _convolve_strip(trace, inner._replace(window=strip), images.tensor, sharding)
                if settled and count > TRACED_IN_FULL:
                    traced[strip] = trace.kernels[start:]
                times -= 1
            trace.run_again([*traced.get(strip, ())] * times)
        final = reshape(trace, result, flat)
        if final.number != result.number:
            trace.free(result)
    if images.number != x.number:
        trace.free(images)
    return final


def _convolve_strip(trace: Trace, conv: Conv, images: Tensor, sharding: Placement) -> None:
    assert sharding.shard is not None
    shape = 1, 1, conv.window.input_rows, conv.in_channels
    strip = trace.allocate(Tensor(shape, halo_dtype(conv.dtype), sharding))
    read = Tensor(shape, images.dtype, images.placement)
    kernel = Kernel("slice", busy_cores(sharding, *shape[2:]), (read,), (strip.tensor,))
    trace.run(kernel, _staging_bytes(conv, images, sharding.shard[1], trace.chip))
    part = convolve_whole(trace, conv._replace(dtype=strip.tensor.dtype), strip, None)
    cores = busy_cores(part.tensor.placement, *part.tensor.shape[2:])
    trace.run(Kernel("sharded_to_interleaved", cores, (part.tensor,), (part.tensor.at(DRAM),)), 0)
    trace.free(part)
    if not (frees_input(conv, sharding) or new_sharding(conv, sharding, False, trace.chip)):
        trace.free(strip)


def _staging_bytes(conv: Conv, images: Tensor, width: int, chip: Chip) -> int:
    """The circular buffers of the program that reads a strip and pads its channels."""
    size = element_bytes(conv.dtype)
    row, pixel = width * size, conv.in_channels * size
    if images.tiled:
        starts = range(0, conv.in_channels, width)
        tiles = TILES_IN_FLIGHT * max(ceil_div(start % TILE + width, TILE) for start in starts)
        return tiles * (images.tile_bytes + TILE_BYTES[halo_dtype(conv.dtype)]) + row
    padding = row if conv.in_channels % width else 0
    unaligned = row % chip.alignment
    return padding + (2 * (round_up(pixel, chip.alignment) + chip.alignment) if unaligned else 0)


def most_slices(conv: Conv, axis: int) -> int:
    return ceil_div(conv.window.output[axis], TILE if axis and conv.tiled_result else 1)


def _slices(trace: Trace, conv: Conv, tiled: bool, slicing: Record | None) -> tuple[int, int]:
    """The axis to cut, and into how many strips."""
    axis = SLICE_TYPES.index(slicing["slice_type"]) if slicing else None
    if slicing and axis is not None and (count := slicing["num_slices"]) > 0:
        if count > most_slices(conv, axis):
            raise Illegal("it has more slices than its result can be cut into")
        return axis, count
    if conv.transposed:
        if slicing and not conv.settings.weights_dtype:
            raise Unknown("the library counts a transposed one's slices only with a weights_dtype")
        if _most_forecast(conv, tiled, trace.chip) > trace.room():
            raise Unknown("the library may slice this transposed convolution")
        return 0, 1
    chosen = fewest_slices(conv, tiled, axis, trace.chip.l1_capacity, trace.chip)
    if chosen is None:
        raise Unknown("the library finds no number of slices that fits L1")
    # The library goes by the sum of the free bytes, of which the room is only a part.
    if chosen != fewest_slices(conv, tiled, axis, trace.room(), trace.chip):
        raise Unknown("how many slices the library takes depends on the holes in L1")
    return chosen


@remembered
def fewest_slices(
    conv: Conv, tiled: bool, axis: int | None, room: int, chip: Chip
) -> tuple[int, int] | None:
    height, width = conv.window.image
    first = int(width >= max(NARROW_IMAGE, height) if conv.tiled_result else height <= 3 * width)
    for cut in (first, 1 - first) if axis is None else (axis,):
        for count in _likely_counts(conv, tiled, cut, room, chip):
            if count > 1 and not conv.tiled_result:
                return None
            parts = strips(conv.window, cut, count)
            if all(_fits(conv, strip, tiled, room, chip) for strip, _ in parts):
                return cut, count
    return None


def _likely_counts(conv: Conv, tiled: bool, axis: int, room: int, chip: Chip) -> Iterator[int]:
    """Counts of strips from 1 up, less those with a first strip that is known not to fit.

    The library tries every count. Many share their first strip, which is one of the longest.
    """
    window, most = conv.window, most_slices(conv, axis)
    count, may_be_hopeless = 1, True
    while count <= most:
        if count >= LONG_SEARCH and may_be_hopeless:
            if _forecast(conv, _nth_strip(window, axis, most, most // 2), tiled, chip) > 2 * room:
                return
            may_be_hopeless = False
        yield count
        longest = ceil_div(most, count)
        if count == 1 or _fits(conv, _nth_strip(window, axis, count, 0), tiled, room, chip):
            count += 1
        else:
            count = ceil_div(most, longest - 1) if longest > 1 else most + 1


def _fits(conv: Conv, strip: Window, tiled: bool, room: int, chip: Chip) -> bool:
    """Its input and halo, spread evenly, rule out most strips before any grid is tried."""
    read = strip.input_rows * conv.in_channels * element_bytes(conv.dtype)
    read //= 2 if conv.dtype == "bfp_bf8" else 1
    halo = strip.output_rows * conv.in_channels * element_bytes(conv.dtype)
    return read + halo <= room * chip.cores and _forecast(conv, strip, tiled, chip) <= room


@remembered
def _forecast(conv: Conv, strip: Window, tiled: bool, chip: Chip) -> int:
    sharding = _strip_sharding(conv, strip, tiled, chip)
    assert sharding.shard is not None
    height, width = sharding.shard
    sizes = estimate(conv._replace(window=strip), grid_of(sharding), tiled, chip, strip, width)
    read = height * width * element_bytes(conv.dtype) // (2 if conv.dtype == "bfp_bf8" else 1)
    return max(read + sizes.halo, sizes.convolving)


def _most_forecast(conv: Conv, tiled: bool, chip: Chip) -> int:
    """For a transposed convolution, the forecast may count a halo of the whole image."""
    sharding = _strip_sharding(conv, conv.window, tiled, chip)
    assert sharding.shard is not None
    pixels = conv.window.batch * math.prod(conv.window.padded)
    halo = pixels * round_up(sharding.shard[1], TILE) * element_bytes(conv.dtype)
    return halo + _forecast(conv, conv.window, True, chip)


def _strip_sharding(conv: Conv, strip: Window, tiled: bool, chip: Chip) -> Placement:
    part, whole = conv._replace(window=strip), conv.window
    if part.is_product or part.is_depthwise_line != conv.is_depthwise_line:
        raise Unknown("one of its slices is another kind of convolution than the whole")
    forecast = strip._replace(padding=whole.padding)
    scheme = conv.settings.shard_layout or automatic_scheme(part, tiled, chip, forecast)
    require_untransposed(conv, scheme)
    unit = channel_unit(part, scheme, tiled and strip.image == whole.image)
    grid = best_grid(part, scheme, unit, chip, 0)
    return grid.placement(False, input_shard(part, grid, tiled, unit))


def strips(window: Window, axis: int, count: int) -> Iterator[tuple[Window, int]]:
    """Each strip in turn, with the number of equal ones that it stands for.

    Between the image's edges they differ only in length, unless a transposed one spreads it.
    """
    index = 0
    while index < count:
        strip, end = _nth_strip(window, axis, count, index), index + 1
        if window.spread[axis] == 1 and end < count:
            differs = partial(_differs, window, axis, count, strip)
            end = end if differs(end) else bisect_left(range(count), True, end, key=differs)
        yield strip, end - index
        index = end


def _differs(window: Window, axis: int, count: int, strip: Window, index: int) -> bool:
    return _nth_strip(window, axis, count, index) != strip


@remembered
def _nth_strip(window: Window, axis: int, count: int, index: int) -> Window:
    if count == 1:
        return window
    start, end = (_edge(window, axis, count, edge) for edge in (index, index + 1))
    return _strip(window, axis, start, end)


def _edge(window: Window, axis: int, count: int, index: int) -> int:
    """Where a strip of the result starts. The longer strips come first."""
    size, unit = window.output[axis], TILE if axis else 1
    least, longer = divmod(ceil_div(size, unit), count)
    return min(size, unit * (index * least + min(index, longer)))


def _overruns(window: Window, axis: int, count: int) -> bool:
    """Whether the last strip but one of a transposed convolution reads past either image."""
    last = _edge(window, axis, count, count - 1) - 1 - window.padding[2 * axis] + window.reach[axis]
    return last > min(window.output[axis], (window.image[axis] - 1) * window.spread[axis] + 1)


def _strip(window: Window, axis: int, start: int, end: int) -> Window:
    """The part of the image behind a range of the result, which is widened to whole tiles."""
    image, padding = list(window.image), list(window.padding)
    spread, before = window.spread[axis], padding[2 * axis]
    size = (image[axis] - 1) * spread + 1
    first = start * window.stride[axis] - before
    last = (end - 1) * window.stride[axis] - before + window.reach[axis]
    if end == window.output[axis]:
        last = size + padding[2 * axis + 1]
    lowest, highest = ceil_div(max(first, 0), spread), (min(last, size) - 1) // spread
    image[axis] = highest - lowest + 1
    if not 0 < image[axis] < window.image[axis]:
        raise Unknown("one of its slices covers none of the image, or all of it")
    padding[2 * axis : 2 * axis + 2] = lowest * spread - first, last - highest * spread - 1
    padding[3] += -(end - start if axis else window.output[1]) % TILE * window.stride[1]
    top, bottom, left, right = padding
    return window._replace(image=(image[0], image[1]), padding=(top, bottom, left, right))
