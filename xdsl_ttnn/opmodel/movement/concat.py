"""Concat, with the untilizing and transposing that the library wraps around ragged operands."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.hardware.chip import L1_PAGE_ALIGNMENT, Chip
from xdsl_ttnn.hardware.placement import BLOCK, DRAM_ROW_MAJOR, HEIGHT, WIDTH, Placement
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, round_up
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import MOST_BUFFERED_PAGES, require_on_device
from xdsl_ttnn.opmodel.layout.steps import tilize_with_padding, to_layout, to_memory_config
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.layout.untilize import unpadding, untilized_dtype
from xdsl_ttnn.opmodel.movement.permute import transpose
from xdsl_ttnn.opmodel.movement.programs import (
    destination,
    element_bytes,
    launch,
    page_alignment,
    page_count,
    release,
    row_bytes,
    view,
)

_MOST_INTERLEAVED = 47  # operands of one program
MOST_SHARDED = 16


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Illegal(f"a rank-{rank} tensor has no axis {axis}")
    return axis % rank


def is_padded_along(x: Tensor, axis: int) -> bool:
    """Whether tile padding would end up inside the result, so that rows must be joined."""
    rank = len(x.shape)
    return x.tiled and (rank == 1 or (axis >= rank - 2 and x.shape[axis] % TILE != 0))


def concat(trace: Trace, parts: Sequence[Buffer], axis: int, placement: Placement) -> Buffer:
    first = parts[0].tensor
    if len(parts) == 1:
        return to_memory_config(trace, parts[0], destination(first, placement))
    axis = checked_axis(axis, len(first.shape))
    _check_shapes([part.tensor for part in parts], axis, trace.chip)
    if not any(is_padded_along(part.tensor, axis) for part in parts):
        joined, temporaries = _join_aligned(trace, parts, axis, placement, parts)
        release(trace, temporaries, joined, *parts)
        return joined
    if not all(part.tensor.tiled for part in parts):
        raise Illegal("a concat along a padded axis needs all of its operands tiled")
    if placement.sharded or any(part.tensor.placement.sharded for part in parts):
        raise Unknown("a sharded concat along a padded axis")
    rows = [_unpadded(trace, part.tensor) for part in parts]
    joined, temporaries = _join_aligned(trace, rows, axis, placement, parts)
    result = tilize_with_padding(trace, joined, placement._replace(tiled=True))
    release(trace, (joined, *temporaries), *parts)
    return result


def _unpadded(trace: Trace, x: Tensor) -> Buffer:
    """Every operand goes through the program that unpads, even one that has no padding."""
    result = Tensor(x.shape, untilized_dtype(x.dtype), x.placement._replace(tiled=False))
    require_on_device(result, trace.chip)
    return launch(trace, "untilize", (x,), result, *unpadding(trace, x, result))


def _check_shapes(parts: Sequence[Tensor], axis: int, chip: Chip) -> None:
    shape = parts[0].shape
    for part in parts:
        if len(part.shape) != len(shape) or _resized(part.shape, axis, shape[axis]) != shape:
            raise Illegal("a concat's operands may differ only along its axis")
    if 0 < axis == len(shape) - 1:
        column = round_up(shape[-2] * element_bytes(parts[0]), chip.alignment)
        ragged = any(row_bytes(part) % chip.alignment for part in parts)
        if ragged and column > chip.l1_size - chip.l1_base:
            raise Unknown("a concat of ragged rows so many that the library works in chunks")


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _has_aligned_rows(x: Tensor, chip: Chip) -> bool:
    return x.extent[1] * element_bytes(x) % page_alignment(x, chip) == 0


def _join_aligned(
    trace: Trace,
    parts: Sequence[Buffer],
    axis: int,
    placement: Placement,
    operands: Sequence[Buffer],
) -> tuple[Buffer, Sequence[Buffer]]:
    """Joins unaligned rows as columns. Also returns what stays live until the concat ends."""
    rank = len(parts[0].tensor.shape)
    if axis < rank - 1 or all(_has_aligned_rows(x.tensor, trace.chip) for x in (*operands, *parts)):
        return _join(trace, parts, axis, placement), parts
    if rank == 1 and all(_has_aligned_rows(part.tensor, trace.chip) for part in parts):
        raise Illegal("a concat of tiled vectors needs their tiles' rows aligned")
    matrices = [view(part, (1, *part.tensor.shape)) for part in parts] if rank == 1 else parts
    columns = [transpose(trace, part, -2, -1) for part in matrices]
    release(trace, parts, *operands, *columns)
    joined = _join(trace, columns, max(rank - 2, 0), placement)
    result = transpose(trace, joined, -2, -1, placement)
    temporaries = [*columns] if result.number == joined.number else [joined, *columns]
    return view(result, result.tensor.shape[-rank:]), temporaries


def _join(trace: Trace, parts: Sequence[Buffer], axis: int, placement: Placement) -> Buffer:
    first = parts[0].tensor
    if first.placement.sharded:
        return _join_sharded(trace, parts, axis, destination(first, placement))
    if len(parts) > _MOST_INTERLEAVED:
        return _join_in_batches(trace, parts, axis, placement)
    tensors = [part.tensor for part in parts]
    joins_rows = not first.tiled and axis == len(first.shape) - 1
    if joins_rows and not all(_has_aligned_rows(x, trace.chip) for x in tensors):
        raise Illegal("a concat along the last axis needs rows aligned for their memory")
    tiled = first.tiled and all(x.tiled or is_tile_aligned(x.shape) for x in tensors)
    if placement.sharded and placement.tiled != tiled:
        raise Unknown("a concat of mixed page layouts into shards")
    alike = [to_layout(trace, part, tiled) for part in parts]
    target = placement._replace(tiled=tiled)
    staging = DRAM_ROW_MAJOR if not tiled and target.scheme in (WIDTH, BLOCK) else target
    reads = tuple([part.tensor for part in alike])
    joined = _page_program(trace, reads, _result(reads, axis, staging))
    result = to_memory_config(trace, joined, target)
    release(trace, (joined, *alike), result, *parts)
    return result


def _join_in_batches(
    trace: Trace, parts: Sequence[Buffer], axis: int, placement: Placement
) -> Buffer:
    starts = range(0, len(parts), _MOST_INTERLEAVED)
    groups = [parts[start : start + _MOST_INTERLEAVED] for start in starts]
    last = parts[-1].tensor
    if len(groups[-1]) == 1 and last.placement != destination(last, placement):
        raise Unknown("a concat whose last batch is a lone operand in another memory")
    batches = [_join(trace, g, axis, placement) if len(g) > 1 else g[0] for g in groups]
    result = _join(trace, batches, axis, placement)
    release(trace, batches, *parts)
    return result


def _result(parts: Sequence[Tensor], axis: int, placement: Placement) -> Tensor:
    first = parts[0]
    for part in parts:
        if part.dtype != first.dtype:
            raise Illegal("a concat's operands must have one data type")
        if part.placement.sharded != first.placement.sharded:
            raise Illegal("a concat's operands must be all sharded or all interleaved")
    size = sum(part.shape[axis] for part in parts)
    return Tensor(_resized(first.shape, axis, size), first.dtype, placement)


def _page_program(trace: Trace, parts: tuple[Tensor, ...], result: Tensor) -> Buffer:
    chip, page = trace.chip, result.tile_bytes
    if not result.tiled:
        alignment = max(page_alignment(parts[0], chip), page_alignment(result, chip))
        page = round_up(row_bytes(result), alignment)
    if page > chip.l1_size - chip.l1_base:
        raise Illegal(f"a row of the concat's result, {page} B, is larger than L1")
    pages = 2 if 2 * page <= chip.l1_size // 2 - chip.l1_base else 1
    return launch(trace, "concat", parts, result, page_count(result), pages * page)


def joins_in_shards(scheme: str, axis: int, rank: int) -> bool:
    """Shards are joined along the last axis or the one before, and not across their cut."""
    return (axis == rank - 1 and scheme != WIDTH) or (axis == rank - 2 and scheme != HEIGHT)


def joined_shards(parts: Sequence[Tensor], axis: int) -> Placement:
    """Each core's shards laid side by side, or one above the other."""
    heights, widths = zip(*(part.placement.shard or part.extent for part in parts), strict=True)
    across = axis == len(parts[0].shape) - 1
    shard = (heights[0], sum(widths)) if across else (sum(heights), widths[0])
    return parts[0].placement._replace(shard=shard)


def _join_sharded(trace: Trace, parts: Sequence[Buffer], axis: int, target: Placement) -> Buffer:
    tensors = tuple([part.tensor for part in parts])
    if len(parts) > MOST_SHARDED:
        raise Unknown(f"a sharded concat of more than {MOST_SHARDED} operands")
    if target.sharded:
        return _shard_program(trace, tensors, axis, target)
    if joins_in_shards(tensors[0].placement.scheme, axis, len(tensors[0].shape)):
        temporaries = [_shard_program(trace, tensors, axis, joined_shards(tensors, axis))]
        result = to_memory_config(trace, temporaries[0], target)
    else:
        temporaries = [to_memory_config(trace, x, destination(x.tensor, target)) for x in parts]
        result = _join(trace, temporaries, axis, target)
    release(trace, temporaries, *parts)
    return result


def _shard_program(trace: Trace, parts: tuple[Tensor, ...], axis: int, target: Placement) -> Buffer:
    result = _result(parts, axis, target)
    for x in parts:
        source = x.placement
        if (source.tiled, source.scheme, source.cores) != (
            result.tiled,
            target.scheme,
            target.cores,
        ):
            raise Illegal("a sharded concat needs one scheme, grid and page layout throughout")
    if not joins_in_shards(target.scheme, axis, len(result.shape)):
        raise Illegal(f"a concat of {target.scheme} operands cannot run along axis {axis}")
    if target.scheme != BLOCK and axis not in (2, 3):
        return _page_program(trace, parts, result)
    widths = [(x.placement.shard or x.extent)[1] for x in (*parts, result)]
    alignment = L1_PAGE_ALIGNMENT if target.scheme == BLOCK else 32
    if not result.tiled and any(width * element_bytes(result) % alignment for width in widths):
        raise Unknown("a concat of row-major shards with unaligned rows")
    elements = max(math.prod(x.placement.shard or ()) for x in (*parts, result))
    if not result.tiled and target.scheme == BLOCK and elements > MOST_BUFFERED_PAGES:
        raise Illegal("row-major block shards are paged by the element, and these have too many")
    circular = 0
    if result.tiled and target.scheme != BLOCK and len(parts) == 2 and axis == 3:
        # A pair is transposed, stacked and transposed back, a row of tiles at a time.
        working = 2 * TILE * TILE if result.dtype == "bfp_bf8" else result.tile_bytes
        circular = (widths[0] + widths[1]) // TILE * (2 * working + result.tile_bytes)
    return launch(trace, "concat", parts, result, target.core_count, circular)
