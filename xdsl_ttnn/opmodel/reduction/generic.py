"""sum, mean, max and min over any dimensions, as the library composes them.

Every temporary is tile-padded and goes where the result goes, so a small result in L1 can need
far more of it than the operand.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.layout.programs import launch, require_on_device, stored_width
from xdsl_ttnn.opmodel.layout.steps import tilize_with_padding
from xdsl_ttnn.opmodel.movement.steps import fill_tile_padding, reshape, slice_tensor, transpose
from xdsl_ttnn.opmodel.reduction.programs import Axis, Reduction, reduce_plane, sum_planes
from xdsl_ttnn.ops.reduction import Reducing

SUMMED_BY_PLANES = frozenset({"bf16", "bfp_bf8"})


def reduced_dims(call: Call) -> tuple[int, ...]:
    """In rising order. No dimension at all means every one."""
    rank = len(call.operands[0].shape)
    dims = Reducing(call).stated_dims or range(rank)
    if any(not -max(rank, 1) <= dim < max(rank, 1) for dim in dims):
        raise Illegal("it reduces a dimension that its operand does not have")
    return tuple(sorted(dim % rank for dim in dims)) if rank else ()


def plane_axis(dims: Sequence[int], rank: int) -> Axis | None:
    """What is reduced of the last two dimensions, if nothing else is."""
    axes: dict[tuple[int, ...], Axis] = {(-1,): "width", (-2,): "height", (-2, -1): "both"}
    return axes.get(tuple(dim - rank for dim in dims))


def trace_reduction(call: Call, trace: Trace) -> Sequence[Buffer]:
    operand, source = trace.operands[0], call.operands[0]
    require_on_device(source, trace.chip)
    if call.kind == "mean" and source.dtype in ("si32", "u32"):
        raise Illegal("mean does not take integers")
    dims = reduced_dims(call)
    if len(set(dims)) < len(dims):
        raise Unknown("a dimension that is reduced twice is not modelled")
    if stored_width(source) != source.extent[1]:
        raise Unknown("reducing uneven row-major shards is not modelled")
    shape = kept_shape(source.shape, dims, Reducing(call).keeps_dims)
    if len(shape) == 1 and (call.results[0].placement.shard or (0, shape[0]))[1] < shape[0]:
        raise Unknown("a reduction to a vector of several shards is not modelled")
    job = Reduction.of(call.kind, call.results[0].placement, call.attrs.get("compute_config"))
    filled = fill_tile_padding(trace, operand) if source.tiled else operand
    return [_Steps(trace, job, source, dims).run(filled, shape)]


def kept_shape(shape: Shape, dims: Sequence[int], keep: bool) -> Shape:
    return tuple(1 if d in dims else size for d, size in enumerate(shape) if keep or d not in dims)


class _Steps:
    def __init__(self, trace: Trace, job: Reduction, source: Tensor, dims: Sequence[int]) -> None:
        self.trace, self.job, self.dims, self.dtype = trace, job, dims, source.dtype
        self.rank = len(source.shape)
        # A bf16 sum over several dimensions, but not all, is carried in f32 until its last step.
        self.widened = (
            job.function == "sum" and source.dtype == "bf16" and 1 < len(dims) < self.rank
        )

    def run(self, x: Buffer, shape: Shape) -> Buffer:
        dims = self.dims
        if not dims:
            return self._after(x, self._copy(x))
        if self.job.function == "sum" and self.dtype in SUMMED_BY_PLANES:
            outer = [dim for dim in dims if dim < self.rank - 2]
            dims = dims[len(outer) :]
            if outer:
                x = self._after(x, self._sum_outer(x, outer, last=not dims))
            if not dims:
                return self._after(x, reshape(self.trace, x, shape))
        axis = plane_axis(dims, self.rank)
        reduced = self._plane(x, axis, last=True) if axis else self._one_by_one(x, dims)
        return self._after(x, self._after(reduced, reshape(self.trace, reduced, shape), x))

    def _after(self, old: Buffer, new: Buffer, held: Buffer | None = None) -> Buffer:
        """Frees the temporary that `new` replaces, unless it is `held` by a step further out."""
        if old.number not in (0, new.number, held and held.number):
            self.trace.free(old)
        return new

    def _stage_dtype(self, last: bool) -> str:
        return "f32" if self.widened and not last else self.dtype

    def _copy(self, x: Buffer) -> Buffer:
        result = x.tensor.at(self.job.placement)
        if not x.tensor.tiled or x.tensor.placement.sharded or result.placement.sharded:
            raise Unknown("reducing a scalar is modelled only for interleaved tiles")
        return launch(self.trace, "copy", x, result, 1, 2 * result.tile_bytes)

    def _sum_outer(self, x: Buffer, dims: Sequence[int], last: bool) -> Buffer:
        trace, shape = self.trace, kept_shape(x.tensor.shape, dims, keep=True)
        summed = tiles = x if x.tensor.tiled else tilize_with_padding(trace, x, self.job.placement)
        for dim in reversed(dims):
            dtype = self._stage_dtype(last and dim == dims[0])
            summed = self._after(summed, sum_planes(trace, self.job, summed, dim, dtype), tiles)
        sliced = slice_tensor(trace, summed, (0,) * self.rank, shape, (1,) * self.rank)
        return self._after(tiles, self._after(summed, sliced), x)

    def _one_by_one(self, x: Buffer, dims: Sequence[int]) -> Buffer:
        """Each outer dimension is swapped with the height, reduced, and swapped back."""
        trace, height, current = self.trace, self.rank - 2, x
        for dim in reversed(dims):
            if dim < height:
                swapped = transpose(trace, current, dim, height, self.job.placement)
                current = self._after(current, swapped, x)
            axis: Axis = "width" if dim > height else "height"
            shape = kept_shape(current.tensor.shape, (max(dim, height),), keep=True)
            reduced = self._plane(current, axis, last=dim == dims[0])
            current = self._after(current, self._after(reduced, reshape(trace, reduced, shape)), x)
            if dim < height:
                swapped = transpose(trace, current, dim, height, self.job.placement)
                current = self._after(current, swapped, x)
        return current

    def _plane(self, x: Buffer, axis: Axis, last: bool) -> Buffer:
        """Reduces within the last two dimensions. The result has four."""
        trace, job, dtype = self.trace, self.job, self._stage_dtype(last)
        *outer, channels, height, width = (1, 1, 1, *x.tensor.shape)
        tiles = folded = reshape(trace, x, (math.prod(outer), channels, height, width))
        if not x.tensor.tiled:
            home = (
                job.placement if job.function == "min" else x.tensor.placement._replace(tiled=True)
            )
            tiles = tilize_with_padding(trace, folded, home)
        counted = tiles if job.function == "min" else x  # the others count before they tilize
        several_tiles = math.prod(counted.tensor.extent) >= 2 * TILE * TILE
        one_axis_at_a_time = dtype == "si32" or (
            job.function == "mean" and dtype == "f32" and job.wide_accumulator
        )
        if axis == "both" and (several_tiles or one_axis_at_a_time):
            wide = job.function == "sum" and dtype == "bf16"
            wide = wide and (job.wide_accumulator or x.tensor.dtype == "f32")
            rows = reduce_plane(trace, job, tiles, "width", "f32" if wide else dtype)
            made = self._after(rows, reduce_plane(trace, job, rows, "height", dtype))
        else:
            made = reduce_plane(trace, job, tiles, axis, dtype)
        return self._after(folded, self._after(tiles, made, folded), x)
