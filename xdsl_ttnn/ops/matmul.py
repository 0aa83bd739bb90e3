"""Matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    I64,
    STRING,
    Type,
    defaulted,
    optional,
    since,
)
from xdsl_ttnn.ops.operands import operand, optional_operand
from xdsl_ttnn.ops.shapes import broadcast, expect_shape, require, show
from xdsl_ttnn.ops.spec import Spec

_PROGRAM_CONFIG = Type[Record]("any")  # one of four structs


class Product(Spec):
    a = operand()
    b = operand()
    transpose_a = defaulted(BOOL, False)
    transpose_b = defaulted(BOOL, False)
    matmul_program_config = optional(_PROGRAM_CONFIG)
    activation = optional(STRING, generations=since(2))
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))

    @property
    def transposes(self) -> tuple[bool, bool]:
        return self.transpose_a, self.transpose_b

    @property
    def fused_activation(self) -> Record | None:
        """That of its program config, which takes the place of `activation`."""
        config = self.matmul_program_config
        return config.get("fused_activation") if isinstance(config, Record) else None

    def product_shape(self) -> Shape:
        a, b = self.a.shape, self.b.shape
        require(a and b, "cannot multiply a scalar")
        rows, inner_a = _matrix(a, self.transpose_a)
        columns, inner_b = _matrix(b, not self.transpose_b)
        require(
            inner_a == inner_b,
            f"the inner dimensions of {show(a)} and {show(b)} differ: {inner_a} and {inner_b}",
        )
        return (*broadcast(a[:-2], b[:-2]), *rows, *columns)

    def form(self) -> Tensor:
        return self.a.at(DRAM)


def _matrix(sizes: Shape, inner_first: bool) -> tuple[Shape, int]:
    """The outer dimension, which a vector lacks, and the inner one."""
    if len(sizes) == 1:
        return (), sizes[0]
    return ((sizes[-1],), sizes[-2]) if inner_first else ((sizes[-2],), sizes[-1])


class Matmul(Product, kind="matmul"):
    def shapes(self) -> Sequence[Shape]:
        return [self.product_shape() or (1,)]

    def check(self) -> None:
        if (product := self.product_shape()) or self.result.shape != (1,):
            expect_shape(self.result, product)


class Linear(Product, kind="linear"):
    bias = optional_operand()
    matmul_program_config = optional(_PROGRAM_CONFIG, generations=since(2))

    def shapes(self) -> Sequence[Shape]:
        product = self.product_shape()
        return [(product if self.bias is None else broadcast(product, self.bias.shape)) or (1,)]

    def check(self) -> None:
        product, (biased,) = self.product_shape(), self.shapes()
        # The library drops leading ones that only the bias has.
        if self.result.shape != product or math.prod(product) != math.prod(biased):
            expect_shape(self.result, biased)


class SparseMatmul(Spec, kind="sparse_matmul"):
    a = operand()
    b = operand()
    sparsity = operand()
    is_input_a_sparse = defaulted(BOOL, False)
    is_input_b_sparse = defaulted(BOOL, True)
    nnz = optional(I64)
    program_config = optional(_PROGRAM_CONFIG)
    compute_config = optional(COMPUTE_CONFIG)
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        a, b = self.a.shape, self.b.shape
        require(len(a) >= 2 and len(b) >= 2, "needs two matrices")
        require(a[-1] == b[-2], f"the inner dimensions of {show(a)} and {show(b)} differ")
        return [(*self.result.shape[:-2], a[-2], b[-1])]
