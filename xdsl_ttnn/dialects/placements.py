"""Tensor types to plain tensors, and back in any generation of the syntax."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import cast

from xdsl.dialects.builtin import IntegerType, Signedness, TensorType, bf16, f16, f32
from xdsl.ir import Attribute

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.memo import by_identity
from xdsl_ttnn.dialects.ttcore import TileType, tt
from xdsl_ttnn.dialects.ttcore.attributes import Tile
from xdsl_ttnn.dialects.ttnn.layout import Layout, LayoutAttr, MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.tensors import layout_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    INTERLEAVED,
    CoreRanges,
    Memory,
    Placement,
    Scheme,
    canonical_cores,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.tensor import TILE, TILE_BYTES, Shape, Tensor, ceil_div, round_up

_SCALAR_TYPES: dict[str, Attribute] = {
    "f32": f32,
    "bf16": bf16,
    "f16": f16,
    "si32": IntegerType(32, Signedness.SIGNED),
    **{f"u{bits}": IntegerType(bits, Signedness.UNSIGNED) for bits in (8, 16, 32)},
}


def tensor_of(type: Attribute, chip: Chip | None = None) -> Tensor | None:
    """None for a device, a trace id, or a layout that has no plain form.

    The chip matters only to a sharded layout that names its cores in no way.
    """
    tensor = _tensor_of(type)
    if chip is not None and tensor is not None and tensor.placement.shard is not None:
        cores = _cores(cast(Layout, layout_of(type)), chip)
        return tensor.at(tensor.placement._replace(cores=cores))
    return tensor


@by_identity
def _tensor_of(type: Attribute) -> Tensor | None:
    layout = layout_of(type)
    if layout is None or layout.dtype not in TILE_BYTES or layout.buffer == "trace":
        return None
    placement = Placement(cast(Memory, layout.buffer), layout.tiled)
    if layout.sharded:
        scheme = cast(Scheme, layout.scheme)
        placement = Placement(*placement[:2], scheme, layout.shard, _cores(layout, WORMHOLE))
    elif layout.scheme not in (None, INTERLEAVED):
        return None
    return Tensor(cast(TensorType, type).get_shape(), layout.dtype, placement)


def _cores(layout: Layout, chip: Chip) -> CoreRanges:
    if layout.core_ranges is not None:
        return canonical_cores(layout.core_ranges)
    if layout.scheme == BLOCK:
        return rectangle(*layout.grid)
    return canonical_cores(first_cores(math.prod(layout.grid), layout.row_length or chip.columns))


def can_write(placement: Placement, syntax: Syntax) -> bool:
    """Before layouts had core ranges, shards filled rows of cores from the first core on."""
    if syntax.core_ranges or not placement.sharded:
        return True
    if placement.scheme == BLOCK:
        return placement.cores == rectangle(*placement.grid)
    return placement.cores == canonical_cores(first_cores(placement.core_count, placement.grid[1]))


@lru_cache(maxsize=1 << 14)
def tensor_type(tensor: Tensor, chip: Chip, syntax: Syntax) -> TensorType:
    """The type as tt-mlir prints it."""
    placement = tensor.placement
    if not can_write(placement, syntax):
        raise TTNNError(f"syntax generation {syntax.generation} cannot name the cores of {tensor}")
    tile = Tile((TILE, TILE), tensor.dtype)
    element = _SCALAR_TYPES.get(tensor.dtype)
    if element is None:
        element = tt.TileType(tile) if syntax.namespace == "tt" else TileType(tile)
    grid = _grid(placement, chip)
    layout = Layout(
        linear=_linear_map(tensor.shape, tensor.tiled),
        grid=grid,
        grid_maps=_grid_maps(placement, chip, syntax),
        shape=_memref_shape(tensor, grid),
        element=tile if tensor.tiled else str(element),
        buffer=placement.memory,
        scheme=_scheme(placement),
        core_ranges=placement.cores if placement.sharded and syntax.core_ranges else None,
        namespace=syntax.namespace if tensor.tiled else "ttcore",
    )
    return TensorType(element, tensor.shape, LayoutAttr(layout))


def on_grid_of(type: Attribute, other: Attribute) -> Attribute:
    """Respells a type with the grid of another that lies in L1 in the same way, pages aside.

    One placement has many grids: interleaved L1 ignores its own, and `64x1` shards may be `8x8`.
    """
    layout, model, tensor = layout_of(type), layout_of(other), tensor_of(type)
    if not (layout and model and tensor and isinstance(type, TensorType)):
        return type
    if layout.grid == model.grid or (layout.buffer, layout.scheme) != (model.buffer, model.scheme):
        return type
    if layout.sharded and math.prod(layout.grid) != math.prod(model.grid):
        return type
    shape = _memref_shape(tensor, (1, math.prod(model.grid)))
    encoding = LayoutAttr(layout._replace(grid=model.grid, shape=shape))
    respelled = TensorType(type.element_type, tensor.shape, encoding)
    return respelled if tensor_of(respelled) == tensor else type


def _scheme(placement: Placement) -> str | None:
    return None if placement.memory == "system_memory" else placement.scheme


def _on_cores(placement: Placement) -> bool:
    return placement.sharded or placement.memory in ("l1", "l1_small")


def _grid(placement: Placement, chip: Chip) -> tuple[int, int]:
    if not placement.sharded:
        return (chip.rows, chip.columns) if _on_cores(placement) else (1, 1)
    if placement.scheme == BLOCK:
        return placement.grid
    return (placement.core_count, 1) if placement.scheme == HEIGHT else (1, placement.core_count)


def _grid_maps(placement: Placement, chip: Chip, syntax: Syntax) -> str:
    if syntax.core_ranges or not _on_cores(placement):
        return ""
    forward, back = "d0, d1", "d1, d2"
    if placement.sharded and placement.scheme != BLOCK:
        rows, columns = placement.grid
        row = columns if rows > 1 else max(columns, chip.columns)
        dim, index = "d0" if placement.scheme == HEIGHT else "d1", f"d1 * {row} + d2"
        forward = f"{dim} floordiv {row}, {dim} mod {row}"
        back = f"{index}, 0" if placement.scheme == HEIGHT else f"0, {index}"
    if not syntax.named_grid_maps:
        return f"(d0, d1) -> (0, {forward})"
    return (
        f"virt_to_physical_map = (d0, d1) -> (0, {forward}), "
        f"physical_to_virt_map = (d0, d1, d2) -> ({back})"
    )


def _linear_map(shape: Shape, tiled: bool) -> str:
    """Folds all dimensions but the last into the first, with rows padded to tiles."""
    if len(shape) < 2:
        return "(d0) -> (0, d0)" if shape else "() -> (0, 0)"
    names = [f"d{index}" for index in range(len(shape))]
    sizes = (*shape[:-2], round_up(shape[-2], TILE) if tiled else shape[-2])
    strides = [math.prod(sizes[index + 1 :]) for index in range(len(sizes))]
    terms = [
        name if stride == 1 else f"{name} * {stride}"
        for name, stride in zip(names, strides, strict=False)
    ]
    return f"({', '.join(names)}) -> ({' + '.join(terms)}, {names[-1]})"


def _memref_shape(tensor: Tensor, grid: tuple[int, int]) -> tuple[int, int]:
    """One core's share, in tiles or scalars. Interleaved L1 deals them out evenly."""
    unit = TILE if tensor.tiled else 1
    height, width = (ceil_div(size, unit) for size in tensor.placement.shard or tensor.extent)
    if _on_cores(tensor.placement) and not tensor.placement.sharded:
        return 1, ceil_div(height * width, math.prod(grid))
    return height, width


@lru_cache(maxsize=1 << 14)
def memory_config(tensor: Tensor, syntax: Syntax, chip: Chip = WORMHOLE) -> MemoryConfigAttr:
    """The chip matters only to interleaved L1 in the first generation."""
    placement, spec = tensor.placement, None
    if syntax.bare_shard_spec:
        spec = Record("shard_spec", shape=_memref_shape(tensor, _grid(placement, chip)))
    elif placement.sharded:
        spec = Record(
            "shard_spec", cores=placement.cores, shape=placement.shard, orientation="row_major"
        )
    scheme = _scheme(placement)
    return MemoryConfigAttr(
        Record("memory_config", buffer_type=placement.memory, memory_layout=scheme, shard_spec=spec)
    )
