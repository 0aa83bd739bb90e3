"""Matrix products."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import StringAttr, TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, opt_prop_def

from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I64,
    PureOp,
    TTNNOp,
    broadcast,
    flag,
    require,
    shape,
    show,
)
from xdsl_ttnn.dialects.ttnn.configs import ComputeConfigAttr, MatmulConfigAttr
from xdsl_ttnn.hardware.tensor import Shape


class ProductOp(PureOp):
    transpose_a = opt_prop_def(BOOL)
    transpose_b = opt_prop_def(BOOL)
    matmul_program_config = opt_prop_def(Attribute)
    activation = opt_prop_def(StringAttr)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def product_shape(self) -> Shape:
        a, b = shape(self.operands[0]), shape(self.operands[1])
        require(a and b, "cannot multiply a scalar")
        rows, inner_a = _matrix(a, flag(self.transpose_a))
        columns, inner_b = _matrix(b, not flag(self.transpose_b))
        require(
            inner_a == inner_b,
            f"the inner dimensions of {show(a)} and {show(b)} differ: {inner_a} and {inner_b}",
        )
        return (*broadcast(a[:-2], b[:-2]), *rows, *columns)


def _matrix(sizes: Shape, inner_first: bool) -> tuple[Shape, int]:
    """The outer dimension, which a vector lacks, and the inner one."""
    if len(sizes) == 1:
        return (), sizes[0]
    return ((sizes[-1],), sizes[-2]) if inner_first else ((sizes[-2],), sizes[-1])


@irdl_op_definition
class MatmulOp(ProductOp):
    name = "ttnn.matmul"

    a = operand_def(TensorType)
    b = operand_def(TensorType)

    def verify_shapes(self) -> None:
        if (product := self.product_shape()) or shape(self.result) != (1,):
            self.expect_result(product)


@irdl_op_definition
class LinearOp(ProductOp):
    name = "ttnn.linear"

    a = operand_def(TensorType)
    b = operand_def(TensorType)
    bias = opt_operand_def(TensorType)

    def verify_shapes(self) -> None:
        product = self.product_shape()
        biased = product if self.bias is None else broadcast(product, shape(self.bias))
        # The library drops leading ones that only the bias has.
        if shape(self.result) != product or math.prod(product) != math.prod(biased):
            self.expect_result(biased or (1,))


@irdl_op_definition
class SparseMatmulOp(PureOp):
    name = "ttnn.sparse_matmul"

    a = operand_def(TensorType)
    b = operand_def(TensorType)
    sparsity = operand_def(TensorType)
    is_input_a_sparse = opt_prop_def(BOOL)
    is_input_b_sparse = opt_prop_def(BOOL)
    nnz = opt_prop_def(I64)
    program_config = opt_prop_def(MatmulConfigAttr)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        a, b = shape(self.a), shape(self.b)
        require(len(a) >= 2 and len(b) >= 2, "needs two matrices")
        require(a[-1] == b[-2], f"the inner dimensions of {show(a)} and {show(b)} differ")
        self.expect_result((*shape(self.result)[:-2], a[-2], b[-1]))


OPS: list[type[TTNNOp]] = [MatmulOp, LinearOp, SparseMatmulOp]
