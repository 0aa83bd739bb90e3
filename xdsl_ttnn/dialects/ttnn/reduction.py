"""Reductions, scans and selections along dimensions."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I32,
    I32_LIST,
    I64,
    SI8,
    OneInputOp,
    SameShapeOp,
    TTNNOp,
    axis,
    expect_shape,
    flag,
    number,
    numbers,
    resized,
    shape,
    variants,
)
from xdsl_ttnn.dialects.ttnn.configs import ComputeConfigAttr
from xdsl_ttnn.hardware.tensor import Shape


def _verify_reduced(op: OneInputOp, dims: Shape, keep: bool) -> None:
    """No dimensions means all of them."""
    sizes = shape(op.input)
    gone = {axis(dim, sizes or (1,)) for dim in dims} or set(range(len(sizes)))
    kept = [1 if i in gone else size for i, size in enumerate(sizes) if keep or i not in gone]
    if kept or shape(op.result) != (1,):
        op.expect_result(kept)


class ReductionOp(OneInputOp):
    keep_dim = prop_def(BOOL)
    dim_arg = opt_prop_def(I32_LIST)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        dims = () if self.dim_arg is None else numbers(self.dim_arg)
        _verify_reduced(self, dims, flag(self.keep_dim))


@irdl_op_definition
class ProdOp(OneInputOp):
    name = "ttnn.prod"

    keep_dim = prop_def(BOOL)
    dim_arg = opt_prop_def(I64)

    def verify_shapes(self) -> None:
        dims = () if self.dim_arg is None else (number(self.dim_arg),)
        _verify_reduced(self, dims, flag(self.keep_dim))


@irdl_op_definition
class ArgMaxOp(OneInputOp):
    name = "ttnn.argmax"

    dim = opt_prop_def(I32)
    keep_dim = opt_prop_def(BOOL)
    use_multicore = opt_prop_def(BOOL)

    def verify_shapes(self) -> None:
        # Before it had `keep_dim`, the op kept its dimension.
        keep = flag(self.keep_dim, len(shape(self.result)) == len(shape(self.input)))
        _verify_reduced(self, () if self.dim is None else (number(self.dim),), keep)


@irdl_op_definition
class CumSumOp(SameShapeOp):
    name = "ttnn.cumsum"

    dim = prop_def(I32)

    def verify_shapes(self) -> None:
        axis(number(self.dim), shape(self.input))
        super().verify_shapes()


class SelectionOp(TTNNOp):
    input = operand_def(TensorType)
    values = result_def(TensorType)
    indices = result_def(TensorType)

    traits = traits_def(Pure())


@irdl_op_definition
class SortOp(SelectionOp):
    name = "ttnn.sort"

    dim = opt_prop_def(SI8)
    descending = opt_prop_def(BOOL)
    stable = opt_prop_def(BOOL)

    def verify_shapes(self) -> None:
        expect_shape(self.values, shape(self.input), "values")
        expect_shape(self.indices, shape(self.input), "indices")


@irdl_op_definition
class TopKOp(SelectionOp):
    name = "ttnn.topk"

    k = prop_def(I32)
    dim = opt_prop_def(I32)
    largest = opt_prop_def(BOOL)
    sorted = opt_prop_def(BOOL)

    def verify_shapes(self) -> None:
        sizes = shape(self.input)
        dim = axis(-1 if self.dim is None else number(self.dim), sizes)
        expect_shape(self.values, resized(sizes, dim, number(self.k)), "values")
        expect_shape(self.indices, shape(self.values), "indices")


OPS: list[type[TTNNOp]] = [
    ProdOp,
    ArgMaxOp,
    CumSumOp,
    SortOp,
    TopKOp,
    *variants(ReductionOp, "sum mean max min"),
]
