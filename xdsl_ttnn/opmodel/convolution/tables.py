"""Sizes of the index tables that steer the halo, convolution and pool kernels.

They rest in L1-small, unless `config_tensors_in_dram` makes them circular buffers.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle, groupby

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.hardware.placement import HEIGHT, Placement
from xdsl_ttnn.hardware.tensor import TILE, round_up
from xdsl_ttnn.opmodel.convolution.grid import grid_of
from xdsl_ttnn.opmodel.convolution.window import Window, halo_spans

ENTRY_BYTES = 2
Run = tuple[int, int, int]  # position in the padded image, row of the input, length
Need = tuple[int, tuple[tuple[int, int], ...]]
Transfer = tuple[int, int]  # row in the sender's shard, receiving shard


def _runs(window: Window) -> Iterator[Run]:
    """The stretches of the padded image that hold input pixels with no padding between them."""
    (height, width), (padded_height, padded_width) = window.image, window.padded
    (down, across), (top, _, left, _) = window.spread, window.padding
    length = width if across == 1 else 1
    pending = top * padded_width + left, 0, 0
    for line in range(window.batch * height):
        image, y = divmod(line, height)
        start = (image * padded_height + top + y * down) * padded_width + left
        for x in range(0, width, length):
            position = start + x * across
            if position == pending[0] + pending[2]:
                pending = pending[0], pending[1], pending[2] + length
            else:
                yield pending
                pending = position, line * width + x, length
    yield pending


@lru_cache(maxsize=16)  # each holds every line of the image
def _needs(window: Window, shard_rows: int, shards: int) -> tuple[Need, ...]:
    """For each shard of the halo: its stretches of padding, and its ranges of input rows."""
    runs = list(_runs(window))
    ends = [position + length for position, _, length in runs]
    needs = []
    for start, end in halo_spans(window, shard_rows, shards):
        gaps, ranges, reached = 0, [], start
        for index in range(bisect_right(ends, start), len(runs)):
            position, row, length = runs[index]
            if position >= end:
                break
            gaps += position > reached
            reached = min(position + length, end)
            ranges.append((row + max(start - position, 0), row + reached - position))
        needs.append((gaps + (reached < end), tuple(ranges)))
    return tuple(needs)


def _gather_entries(receivers: list[int]) -> int:
    """A count, then three entries for each change of receiver and for each transfer."""
    return 1 + 3 * (len(receivers) + sum(1 for _ in groupby(receivers)))


def halo_table_bytes(window: Window, shard_rows: int, source: Placement) -> int:
    """Two tables of padding and two of transfers, one of each for either data movement core."""
    assert source.shard is not None
    columns = source.grid[1] if source.scheme == HEIGHT else 1
    shards = grid_of(source).rows
    return _halo_table_bytes(window, shard_rows, shards, source.shard[0], source.tiled, columns)


@remembered
def _halo_table_bytes(
    window: Window, shard_rows: int, shards: int, input_shard_rows: int, tiled: bool, columns: int
) -> int:
    needs = _needs(window, shard_rows, shards)
    step = TILE if tiled else input_shard_rows  # tiles are untilized and sent a row at a time
    sent: defaultdict[int, list[Transfer]] = defaultdict(list)
    for receiver, (_, ranges) in enumerate(needs):
        for row, end in ranges:
            while row < end:
                sender, local = divmod(row, input_shard_rows)
                sent[sender].append((local, receiver))
                row += step - local % step
    longest = [1, 1]
    for sender, transfers in sent.items():
        for side, receivers in enumerate(_shared_out(sender, transfers, tiled, columns)):
            longest[side] = max(longest[side], _gather_entries(receivers))
    gaps = max(count for count, _ in needs)
    return ENTRY_BYTES * (2 * gaps + 4 + round_up(longest[0], 2) + round_up(longest[1], 2))


def _shared_out(
    sender: int, transfers: list[Transfer], tiled: bool, columns: int
) -> tuple[list[int], list[int]]:
    """The receivers of a shard's transfers, in order, for each of its two data movement cores."""
    if not tiled:
        receivers = sorted((receiver for _, receiver in transfers), key=lambda r: r != sender)
        return receivers[::2], receivers[1::2]
    sides: tuple[list[int], list[int]] = [], []
    for row, _, receiver in sorted([(row, r % columns, r) for row, r in transfers]):
        sides[row // TILE % 2].append(receiver)
    return sides


@remembered
def reader_table_bytes(window: Window, shard_rows: int, blocks: tuple[int, ...]) -> int:
    """Two entries for each block, and for each stretch of evenly spaced windows in it.

    `blocks` holds the heights that a shard's blocks take in turn.
    """
    (height, width), (out_height, out_width) = window.padded, window.output
    down, across = window.stride
    line_breaks = down * width != out_width * across
    image_breaks = (height - (out_height - 1) * down) * width != out_width * across
    rows, longest = window.output_rows, 0
    for first in range(0, rows, shard_rows):
        entries, end, heights = 0, min(first + shard_rows, rows), cycle(blocks)
        while first < end:
            last = min(first + next(heights), end) - 1
            lines = last // out_width - first // out_width
            images = last // out_width // out_height - first // out_width // out_height
            entries += 4 + 2 * ((lines - images) * line_breaks + images * image_breaks)
            first = last + 1
        longest = max(longest, entries)
    return ENTRY_BYTES * longest
