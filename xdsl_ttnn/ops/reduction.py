"""Reductions, scans and selections along dimensions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import TILE, Shape, Tensor, round_up
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    I32,
    I32_LIST,
    I64,
    SI8,
    SI32,
    SI64,
    defaulted,
    optional,
    required,
    since,
    until,
)
from xdsl_ttnn.ops.shapes import axis, expect_shape, resized
from xdsl_ttnn.ops.spec import OneInput, SameShape


class Reducing(OneInput):
    @property
    def stated_dims(self) -> Shape:
        """As the attributes have them. None at all means every one."""
        dims = self.call.attrs.get("dim_arg", ())
        return (dims,) if isinstance(dims, int) else tuple(dims)

    @property
    def keeps_dims(self) -> bool:
        return bool(self.call.attrs.get("keep_dim"))

    @property
    def dims(self) -> Shape:
        """The dimensions that are reduced, counted from the start and in order."""
        sizes = self.input.shape
        return tuple(
            sorted({axis(d, sizes or (1,)) for d in self.stated_dims} or range(len(sizes)))
        )

    def shapes(self) -> Sequence[Shape]:
        gone, keep, sizes = self.dims, self.keeps_dims, enumerate(self.input.shape)
        return [tuple(1 if i in gone else size for i, size in sizes if keep or i not in gone)]

    def check(self) -> None:
        (shape,) = self.shapes()
        if shape or self.result.shape != (1,):
            expect_shape(self.result, shape)


class Reduction(Reducing):
    keep_dim = required(BOOL)
    dim_arg = optional(I32_LIST)
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))


Reduction.variants("sum mean max min")


class Prod(Reducing, kind="prod"):
    keep_dim = required(BOOL)
    dim_arg = optional(SI64).formerly(I64, until=3)


class ArgMax(Reducing, kind="argmax"):
    dim = optional(SI32).formerly(I32, until=3)
    keep_dim = optional(BOOL)
    use_multicore = defaulted(BOOL, False, required=until(3), generations=until(3))

    @property
    def stated_dims(self) -> Shape:
        return () if self.dim is None else (self.dim,)

    @property
    def keeps_dims(self) -> bool:
        """Before it had `keep_dim`, the op kept its dimension."""
        if self.keep_dim is not None:
            return self.keep_dim
        return any(len(each.shape) == len(self.input.shape) for each in self.call.results)

    def form(self) -> Tensor:
        return Tensor((), "u32", DRAM_ROW_MAJOR)


class Scan(SameShape):
    dim = required(SI32).formerly(I32, until=3)

    def shapes(self) -> Sequence[Shape]:
        axis(self.dim, self.input.shape)
        return super().shapes()


class CumSum(Scan, kind="cumsum"):
    generations = since(2)


class CumProd(Scan, kind="cumprod"):
    generations = since(4)


class Selection(OneInput):
    dim = defaulted(SI32, -1).formerly(I32, until=3)
    RESULTS = ("values", "indices")
    generations = since(2)

    @property
    def padded_length(self) -> int:
        """Of the dimension, as the library's program sees it."""
        sizes = self.input.shape or (1,)
        return max(round_up(sizes[axis(self.dim, sizes)], TILE), 2 * TILE)

    @property
    def index_dtype(self) -> str:
        return "u16" if self.padded_length < 2**16 and self.input.dtype != "f32" else "u32"

    def infer(self) -> tuple[Tensor, ...]:
        values, indices = super().infer()
        return values, indices._replace(dtype=self.index_dtype)


class Sort(Selection, kind="sort"):
    dim = defaulted(SI8, -1)
    descending = defaulted(BOOL, False)
    stable = defaulted(BOOL, False)

    @property
    def padded_length(self) -> int:
        return 1 << (super().padded_length - 1).bit_length()

    def shapes(self) -> Sequence[Shape]:
        axis(self.dim, self.input.shape or (1,))
        return [self.input.shape] * 2


class TopK(Selection, kind="topk"):
    k = required(I32)
    largest = defaulted(BOOL, True)
    sorted = defaulted(BOOL, False)

    def shapes(self) -> Sequence[Shape]:
        sizes = self.input.shape
        return [resized(sizes, axis(self.dim, sizes), self.k)] * 2
