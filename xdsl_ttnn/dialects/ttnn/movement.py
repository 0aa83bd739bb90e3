"""Ops that rearrange, select or repeat elements."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import FloatAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def, var_operand_def

from xdsl_ttnn.dialects.ttcore.attributes import ReduceTypeBase
from xdsl_ttnn.dialects.ttnn.attributes import ShapeAttr
from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I32,
    I32_ARRAY,
    I32_LIST,
    I64_ARRAY,
    SI32,
    UI32,
    OneInputOp,
    PureOp,
    TTNNOp,
    axis,
    expect_shape,
    number,
    numbers,
    ranked,
    require,
    resized,
    shape,
    show,
)


@irdl_op_definition
class ReshapeOp(OneInputOp):
    name = "ttnn.reshape"

    new_shape = prop_def(I32_LIST, prop_name="shape")

    def verify_shapes(self) -> None:
        before, after, stated = shape(self.input), shape(self.result), numbers(self.new_shape)
        require(
            math.prod(before) == math.prod(after),
            f"cannot reshape {show(before)} to {show(after)}: their sizes differ",
        )
        if stated.count(-1) == 1 and len(stated) == len(after):
            stated = resized(stated, stated.index(-1), after[stated.index(-1)])
        self.expect_result(stated)


@irdl_op_definition
class PermuteOp(OneInputOp):
    name = "ttnn.permute"

    permutation = prop_def(I64_ARRAY)
    pad_value = opt_prop_def(FloatAttr)

    def verify_shapes(self) -> None:
        sizes, order = shape(self.input), numbers(self.permutation)
        require(
            sorted(order) == list(range(len(sizes))),
            f"{list(order)} is not a permutation of {len(sizes)} dimensions",
        )
        self.expect_result([sizes[index] for index in order])


@irdl_op_definition
class TransposeOp(OneInputOp):
    name = "ttnn.transpose"

    dim0 = prop_def(SI32)
    dim1 = prop_def(SI32)

    def verify_shapes(self) -> None:
        sizes = shape(self.input)
        a, b = axis(number(self.dim0), sizes), axis(number(self.dim1), sizes)
        self.expect_result(resized(resized(sizes, a, sizes[b]), b, sizes[a]))


@irdl_op_definition
class ConcatOp(PureOp):
    name = "ttnn.concat"

    inputs = var_operand_def(TensorType)
    dim = prop_def(SI32)

    def verify_shapes(self) -> None:
        require(len(self.inputs), "needs at least one input")
        first = shape(self.inputs[0])
        dim, total = axis(number(self.dim), first), 0
        for index, value in enumerate(self.inputs):
            size = ranked(value, len(first), f"input {index}")[dim]
            expect_shape(value, resized(first, dim, size), f"input {index}")
            total += size
        self.expect_result(resized(first, dim, total))


class SliceBase(OneInputOp):
    begins = prop_def(I32_LIST)
    ends = prop_def(I32_LIST)
    step = prop_def(I32_LIST)

    def verify_shapes(self) -> None:
        sizes = shape(self.input)
        bounds = [numbers(self.begins), numbers(self.ends), numbers(self.step)]
        require(
            all(len(each) == len(sizes) for each in bounds),
            f"'begins', 'ends' and 'step' need {len(sizes)} entries each",
        )
        require(0 not in bounds[2], "'step' holds a zero")
        cuts = zip(sizes, *bounds, strict=True)
        self.expect_result([len(range(size)[begin:end:step]) for size, begin, end, step in cuts])


@irdl_op_definition
class SliceStaticOp(SliceBase):
    name = "ttnn.slice_static"


@irdl_op_definition
class SliceOp(SliceBase):
    """The older name of `slice_static`."""

    name = "ttnn.slice"


@irdl_op_definition
class PadOp(OneInputOp):
    name = "ttnn.pad"

    padding = prop_def(I32_ARRAY)
    value = opt_prop_def(FloatAttr)
    use_multicore = opt_prop_def(BOOL)

    def verify_shapes(self) -> None:
        sizes, padding = shape(self.input), numbers(self.padding)
        require(len(padding) == 2 * len(sizes), f"'padding' needs {2 * len(sizes)} entries")
        self.expect_result([size + sum(padding[2 * i : 2 * i + 2]) for i, size in enumerate(sizes)])


@irdl_op_definition
class RepeatOp(OneInputOp):
    name = "ttnn.repeat"

    repeat_dims = prop_def(ShapeAttr)

    def verify_shapes(self) -> None:
        sizes, counts = shape(self.input), self.repeat_dims.data
        require(len(counts) == len(sizes), f"'repeat_dims' needs {len(sizes)} entries")
        self.expect_result([size * count for size, count in zip(sizes, counts, strict=True)])


@irdl_op_definition
class RepeatInterleaveOp(OneInputOp):
    name = "ttnn.repeat_interleave"

    repeats = prop_def(UI32)
    dim = prop_def(SI32)

    def verify_shapes(self) -> None:
        sizes = shape(self.input)
        dim = axis(number(self.dim), sizes)
        self.expect_result(resized(sizes, dim, sizes[dim] * number(self.repeats)))


@irdl_op_definition
class EmbeddingOp(PureOp):
    name = "ttnn.embedding"

    input = operand_def(TensorType)
    weight = operand_def(TensorType)

    def verify_shapes(self) -> None:
        table, rows = shape(self.weight), math.prod(shape(self.input))
        require(len(table) >= 2, "the weight needs rows and columns")
        result = shape(self.result)
        if result[-1:] != table[-1:] or math.prod(result[:-1]) != rows:
            self.expect_result((*shape(self.input), table[-1]))


@irdl_op_definition
class GatherOp(PureOp):
    name = "ttnn.gather"

    input = operand_def(TensorType)
    index = operand_def(TensorType)
    dim = prop_def(SI32)

    def verify_shapes(self) -> None:
        axis(number(self.dim), shape(self.input))
        self.expect_result(shape(self.index))


@irdl_op_definition
class ScatterOp(PureOp):
    name = "ttnn.scatter"

    input = operand_def(TensorType)
    index = operand_def(TensorType)
    source = operand_def(TensorType)
    dim = prop_def(I32)
    scatter_reduce_type = opt_prop_def(ReduceTypeBase)

    def verify_shapes(self) -> None:
        axis(number(self.dim), shape(self.input))
        self.expect_result(shape(self.input))


OPS: list[type[TTNNOp]] = [
    ReshapeOp,
    PermuteOp,
    TransposeOp,
    ConcatOp,
    SliceStaticOp,
    SliceOp,
    PadOp,
    RepeatOp,
    RepeatInterleaveOp,
    EmbeddingOp,
    GatherOp,
    ScatterOp,
]
