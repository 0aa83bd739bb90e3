"""Ops whose result rows come from other rows of a split dimension: a halo, a slice or a concat."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.model.sharding import Groups
from xdsl_ttnn.mesh.resharding.exchange import Route
from xdsl_ttnn.mesh.resharding.transfer import send
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized


class Run(NamedTuple):
    """Rows that one member of a group holds."""

    member: int
    operand: int | None  # None for rows outside the tensor, which hold the fill value
    offset: int


class Window(NamedTuple):
    """With the operands laid end to end, each of n devices reads `extent / n + overlap` rows.

    The first starts at `start`, and each other `extent / n` rows after the one before it.
    """

    factor: str
    sizes: tuple[int, ...]  # rows of each operand
    start: int
    extent: int
    overlap: int = 0
    fill: float = 0.0

    def width(self, count: int) -> int:
        return self.extent // count + self.overlap

    def fetch(self, local: Local, operands: Sequence[Handle], dim: int, groups: Groups) -> Handle:
        """Each device's window. A row may be several elements long along `dim`."""
        count, first = len(groups[0]), operands[0]
        unit, parts = first.shape[dim] * count // self.sizes[0], []
        for rows, runs in self._segments(count):
            shape, origin = resized(first.shape, dim, rows * unit), (0,) * len(first.shape)
            sources = list(dict.fromkeys(run[1:] for run in runs))
            pieces = [
                local.full(shape, self.fill, first.dtype, first.tensor.tiled)
                if operand is None
                else local.slice(operands[operand], resized(origin, dim, offset * unit), shape)
                for operand, offset in sources
            ]
            routes = [
                Route(group[run.member], sources.index(run[1:]), receiver)
                for group in groups
                for receiver, run in zip(group, runs, strict=True)
            ]
            parts.append(send(local, dict(enumerate(pieces)), routes))
        return local.concat(parts, dim)

    def _segments(self, count: int) -> list[tuple[int, list[Run]]]:
        """Cuts the window so that every device finds each segment in one place."""
        edges = [0, *accumulate(size // count for size in self.sizes for _ in range(count))]
        starts = [self.start + member * (self.extent // count) for member in range(count)]
        width = self.width(count)
        cuts = {edge - start for edge in edges for start in starts if 0 < edge - start < width}

        def run(member: int, row: int) -> Run:
            if not 0 <= row < edges[-1]:
                return Run(member, None, 0)
            piece = bisect_right(edges, row) - 1
            return Run(piece % count, piece // count, row - edges[piece])

        return [
            (end - begin, [run(member, start + begin) for member, start in enumerate(starts)])
            for begin, end in pairwise(sorted({0, width, *cuts}))
        ]
