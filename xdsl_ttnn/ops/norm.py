"""Normalizations and softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    F32,
    NEVER,
    SI32,
    Type,
    defaulted,
    optional,
    required,
)
from xdsl_ttnn.ops.operands import optional_operand
from xdsl_ttnn.ops.shapes import axis, require
from xdsl_ttnn.ops.spec import SameShape

_PROGRAM_CONFIG = Type[Record]("named", "ttnn.layernorm_sharded_multicore_program_config")


class RowNorm(SameShape):
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-12)
    compute_config = optional(COMPUTE_CONFIG)
    program_config = optional(_PROGRAM_CONFIG, generations=NEVER)
    segmented = True


RowNorm.variants("rms_norm")


class LayerNorm(RowNorm, kind="layer_norm"):
    compute_config = optional(COMPUTE_CONFIG, generations=NEVER)


class BatchNorm(SameShape, kind="batch_norm_inference"):
    running_mean = optional_operand()
    running_var = optional_operand()
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-5)
    compute_config = optional(COMPUTE_CONFIG)
    segmented = True

    def shapes(self) -> Sequence[Shape]:
        sizes = self.input.shape
        require(len(sizes) >= 2, "the input has no channel dimension")
        for tensor in self.call.operands[1:]:
            count = math.prod(tensor.shape)
            require(count == sizes[1], f"an operand has {count} values for {sizes[1]} channels")
        return [sizes]


class Softmax(SameShape, kind="softmax"):
    dimension = required(SI32)
    numeric_stable = defaulted(BOOL, False, name="numericStable")
    compute_config = optional(COMPUTE_CONFIG)

    def shapes(self) -> Sequence[Shape]:
        axis(self.dimension, self.input.shape)
        return super().shapes()
