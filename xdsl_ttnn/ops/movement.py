"""Ops that rearrange, select or repeat elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import le

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import (
    BOOL,
    EVERY,
    F32,
    I32,
    I32_ARRAY,
    I32_LIST,
    I64_ARRAY,
    REDUCE_TYPE,
    SHAPE,
    SI32,
    UI32,
    defaulted,
    optional,
    required,
    since,
    until,
)
from xdsl_ttnn.ops.operands import operand, variadic_operand
from xdsl_ttnn.ops.shapes import axis, expect_shape, ranked, require, resized, show
from xdsl_ttnn.ops.spec import OneInput, Spec


class Rearrangement(OneInput):
    """Where nothing has to move, the library returns a view of its operand."""

    may_alias = True


class Reshape(Rearrangement, kind="reshape"):
    shape = required(I32_LIST)

    def shapes(self) -> Sequence[Shape]:
        shape, size = self.shape, math.prod(self.input.shape)
        if shape.count(-1) == 1 and 0 not in shape:
            shape = resized(shape, shape.index(-1), size // -math.prod(shape))
        after = self.result.shape if self.call.results else shape
        require(
            size == math.prod(after),
            f"cannot reshape {show(self.input.shape)} to {show(after)}: their sizes differ",
        )
        return [shape]


class Permute(Rearrangement, kind="permute"):
    permutation = required(I64_ARRAY)
    pad_value = defaulted(F32, 0.0)

    def shapes(self) -> Sequence[Shape]:
        sizes, order = self.input.shape, self.permutation
        require(
            sorted(order) == list(range(len(sizes))),
            f"{list(order)} is not a permutation of {len(sizes)} dimensions",
        )
        return [tuple(sizes[index] for index in order)]


class Transpose(Rearrangement, kind="transpose"):
    dim0 = required(SI32)
    dim1 = required(SI32)

    @property
    def permutation(self) -> Shape:
        sizes = self.input.shape
        a, b = axis(self.dim0, sizes), axis(self.dim1, sizes)
        return resized(resized(tuple(range(len(sizes))), a, b), b, a)

    def shapes(self) -> Sequence[Shape]:
        return [tuple(self.input.shape[index] for index in self.permutation)]


class Concat(Spec, kind="concat"):
    inputs = variadic_operand()
    dim = required(SI32)
    may_alias = True

    def shapes(self) -> Sequence[Shape]:
        require(self.inputs, "needs at least one input")
        first = self.inputs[0].shape
        dim, total = axis(self.dim, first), 0
        for index, tensor in enumerate(self.inputs):
            size = ranked(tensor, len(first), f"input {index}")[dim]
            expect_shape(tensor, resized(first, dim, size), f"input {index}")
            total += size
        return [resized(first, dim, total)]


class Slicing(Rearrangement):
    begins = required(I32_LIST)
    ends = required(I32_LIST)
    step = required(I32_LIST)

    @property
    def ranges(self) -> list[range]:
        """The indices that are taken along each dimension."""
        sizes, bounds = self.input.shape, (self.begins, self.ends, self.step)
        require(
            all(len(each) == len(sizes) for each in bounds),
            f"'begins', 'ends' and 'step' need {len(sizes)} entries each",
        )
        require(0 not in self.step, "'step' holds a zero")
        cuts = zip(sizes, *bounds, strict=True)
        return [range(size)[begin:end:step] for size, begin, end, step in cuts]

    def shapes(self) -> Sequence[Shape]:
        return [tuple(map(len, self.ranges))]


class Slice(Slicing, kind="slice"):
    generations = until(2)


class SliceStatic(Slicing, kind="slice_static"):
    generations, former_kind = since(2), "slice"


class SliceDynamic(Rearrangement, kind="slice_dynamic"):
    """Its bounds are tensors, so it has to be given its result."""

    begins = operand()
    ends = operand()
    step = optional(I32_LIST)
    generations = since(2)

    @property
    def steps(self) -> Shape:
        return self.step or (1,) * len(self.input.shape)

    @property
    def reads_bounds_back(self) -> bool:
        """For tiles with no stride the library has another program, which this op cannot call."""
        return not self.input.tiled or set(self.steps) != {1}

    @property
    def delegate(self) -> Call:
        """The library reads the bounds, and slices statically. Rows that start askew need most."""
        (shape,) = self.shapes()
        spans = [(size - 1) * step + 1 for size, step in zip(shape, self.steps, strict=True)]
        begins = [0] * len(spans)
        begins[-1] = int(spans[-1] < self.input.shape[-1])
        ends = tuple(map(sum, zip(begins, spans, strict=True)))
        attrs = Record(begins=tuple(begins), ends=ends, step=self.steps)
        return Call("slice_static", attrs, (self.input,), self.call.results)

    def shapes(self) -> Sequence[Shape]:
        rank = len(self.input.shape)
        require(rank and len(self.steps) == rank, f"'step' needs {rank or 'some'} entries")
        require(0 not in self.steps, "'step' holds a zero")
        expect_shape(self.begins, (rank,), "'begins'")
        expect_shape(self.ends, (rank,), "'ends'")
        shape, sizes = ranked(self.result, rank, "result"), self.input.shape
        most = [
            len(range(0, size, abs(step))) for size, step in zip(sizes, self.steps, strict=True)
        ]
        require(all(map(le, shape, most)), f"result has shape {show(shape)}, over {show(most)}")
        return [shape]


class Pad(Rearrangement, kind="pad"):
    padding = required(I32_ARRAY)
    value = defaulted(F32, 0.0, required=EVERY)
    use_multicore = defaulted(BOOL, True, required=EVERY)

    @property
    def sides(self) -> list[tuple[int, int]]:
        """The padding before and after each dimension."""
        entries = 2 * len(self.input.shape)
        require(len(self.padding) == entries, f"'padding' needs {entries} entries")
        return list(zip(self.padding[0::2], self.padding[1::2], strict=True))

    def shapes(self) -> Sequence[Shape]:
        return [tuple(n + sum(pair) for n, pair in zip(self.input.shape, self.sides, strict=True))]


class Repeat(Rearrangement, kind="repeat"):
    repeat_dims = required(SHAPE)

    def shapes(self) -> Sequence[Shape]:
        sizes, counts = self.input.shape, self.repeat_dims
        require(len(counts) == len(sizes), f"'repeat_dims' needs {len(sizes)} entries")
        return [tuple(size * count for size, count in zip(sizes, counts, strict=True))]


class RepeatInterleave(Rearrangement, kind="repeat_interleave"):
    repeats = required(UI32)
    dim = required(SI32)

    def shapes(self) -> Sequence[Shape]:
        sizes = self.input.shape
        dim = axis(self.dim, sizes)
        return [resized(sizes, dim, sizes[dim] * self.repeats)]


class Embedding(OneInput, kind="embedding"):
    weight = operand()

    def shapes(self) -> Sequence[Shape]:
        require(len(self.weight.shape) >= 2, "the weight needs rows and columns")
        return [(*self.input.shape, self.weight.shape[-1])]

    def form(self) -> Tensor:
        return self.weight.at(DRAM)

    def check(self) -> None:
        (shape,), found = self.shapes(), self.result.shape
        if found[-1:] != shape[-1:] or math.prod(found[:-1]) != math.prod(shape[:-1]):
            expect_shape(self.result, shape)


class Gather(OneInput, kind="gather"):
    index = operand()
    dim = required(SI32).formerly(I32, until=3)
    generations = since(3)

    def shapes(self) -> Sequence[Shape]:
        axis(self.dim, self.input.shape)
        return [self.index.shape]


class Scatter(OneInput, kind="scatter"):
    index = operand()
    source = operand()
    dim = required(SI32, generations=since(2)).formerly(I32, until=3)
    scatter_reduce_type = defaulted(REDUCE_TYPE, "invalid", required=since(2), generations=since(2))

    def shapes(self) -> Sequence[Shape]:
        axis(self.dim, self.input.shape)
        return [self.input.shape]
