"""Whole tensors to the devices of a mesh and back, through the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xdsl_ttnn.opmodel.library.worker.binding import ttnn
from xdsl_ttnn.sim.rounding import Array
from xdsl_ttnn.targets.script.runtime.blanks import Blank
from xdsl_ttnn.targets.script.runtime.tensors import from_numpy, memory_of, placed, to_numpy


class Extent(NamedTuple):
    """A whole tensor's shape. If it is split: a piece's shape, and where each device's starts."""

    shape: tuple[int, ...]
    piece: tuple[int, ...] | None = None
    corners: Sequence[tuple[int, ...] | None] = ()  # None for a device that holds nothing of it

    def regions(self, corner: Sequence[int]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """A piece's place in the whole, and the part of the piece that is not padding."""
        triples = zip(corner, self.piece or self.shape, self.shape, strict=True)
        spans = tuple(slice(start, min(start + size, end)) for start, size, end in triples)
        return spans, tuple(slice(span.stop - span.start) for span in spans)

    def split(self, whole: Array) -> list[Array]:
        if self.piece is None:
            return [whole]
        pieces = [np.zeros(self.piece, whole.dtype) for _ in self.corners]
        for piece, corner in zip(pieces, self.corners, strict=True):
            if corner is not None:
                place, filled = self.regions(corner)
                piece[filled] = whole[place]
        return pieces

    def join(self, pieces: Sequence[Array]) -> Array:
        """If nothing says how it is split, devices that disagree are stacked."""
        if self.piece is None:
            same = all(np.array_equal(pieces[0], piece, equal_nan=True) for piece in pieces[1:])
            return pieces[0] if same else np.stack(pieces)
        whole = np.empty(self.shape, pieces[0].dtype)
        for index, corner in enumerate(self.corners):
            if corner is not None:
                place, filled = self.regions(corner)
                whole[place] = pieces[index % len(pieces)][filled]
        return whole


def split_over_mesh(
    device: Any,
    tensor: Any,
    dims: Sequence[int],
    dtype: Any,
    layout: Any,
    memory_config: Any = None,
) -> Any:
    """`dims` has the dimension that each axis of the mesh splits, or -1."""
    tensor = tensor if memory_of(tensor) is None else ttnn.from_device(tensor)
    if type(tensor) is Blank:
        return placed(device, [_resized(device, tensor, dims, -1, dtype, layout)], memory_config)
    pieces = to_numpy(tensor)[:1]
    for dim, count in zip(dims, device.shape, strict=True):
        parts = (np.split(p, count, dim) if dim >= 0 else [p] * count for p in pieces)
        pieces = [piece for part in parts for piece in part]
    return placed(device, [from_numpy(piece, dtype, layout) for piece in pieces], memory_config)


def join_from_mesh(
    device: Any,
    tensor: Any,
    dims: Sequence[int],
    dtype: Any,
    layout: Any,
    memory_config: Any = None,
) -> Any:
    """The reverse of `split_over_mesh`."""
    tensor = tensor if memory_of(tensor) is None else ttnn.from_device(tensor)
    if type(tensor) is Blank:
        return placed(device, [_resized(device, tensor, dims, 1, dtype, layout)], memory_config)
    pieces = to_numpy(tensor)
    pieces *= device.get_num_devices() // len(pieces)
    for dim, count in reversed(list(zip(dims, device.shape, strict=True))):
        groups = [pieces[first : first + count] for first in range(0, len(pieces), count)]
        pieces = [np.concatenate(group, dim) if dim >= 0 else group[0] for group in groups]
    return placed(device, [from_numpy(pieces[0], dtype, layout)], memory_config)


def _resized(device: Any, blank: Blank, dims: Sequence[int], sign: int, *form: Any) -> Blank:
    shape = list(blank.shape)
    for dim, count in zip(dims, device.shape, strict=True):
        if dim >= 0:
            shape[dim] = shape[dim] * count if sign > 0 else shape[dim] // count
    return Blank(tuple(shape), *form)
