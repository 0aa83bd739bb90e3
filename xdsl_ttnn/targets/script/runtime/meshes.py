"""Whole tensors to the devices of a mesh and back, through the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xdsl_ttnn.opmodel.library.worker.binding import ttnn
from xdsl_ttnn.sim.distribution import Spans, regions
from xdsl_ttnn.sim.rounding import Array
from xdsl_ttnn.targets.script.runtime.blanks import Blank
from xdsl_ttnn.targets.script.runtime.tensors import from_numpy, memory_of, placed, to_numpy


class Extent(NamedTuple):
    """A whole tensor's shape. If it is split: a piece's shape, and what each device holds.

    That is, for each dimension, the start and length of each range. A fused dimension has several.
    """

    shape: tuple[int, ...]
    piece: tuple[int, ...] | None = None
    spans: Sequence[Spans | None] = ()  # None for a device that holds nothing of it

    def split(self, whole: Array) -> list[Array]:
        if self.piece is None:
            return [whole]
        pieces = [np.zeros(self.piece, whole.dtype) for _ in self.spans]
        for piece, spans in zip(pieces, self.spans, strict=True):
            for place, filled in regions(spans):
                piece[filled] = whole[place]
        return pieces

    def join(self, pieces: Sequence[Array]) -> Array:
        """If nothing says how it is split, devices that disagree are stacked."""
        if self.piece is None:
            same = all(np.array_equal(pieces[0], piece, equal_nan=True) for piece in pieces[1:])
            return pieces[0] if same else np.stack(pieces)
        whole = np.empty(self.shape, pieces[0].dtype)
        for index, spans in enumerate(self.spans):
            for place, filled in regions(spans):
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
