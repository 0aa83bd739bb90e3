"""Normalizations and softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    BOOL,
    COMPUTE_CONFIG,
    F32,
    I64,
    NEVER,
    NORM_CONFIG,
    SI32,
    STRING,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import optional_operand
from xdsl_ttnn.ops.shapes import axis, ranked, require
from xdsl_ttnn.ops.spec import SameShape


class RowNorm(SameShape):
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-12)
    compute_config = optional(COMPUTE_CONFIG)
    program_config = optional(NORM_CONFIG, generations=NEVER)
    segmented = True
    generations = since(2)


RowNorm.variants("rms_norm")


class LayerNorm(RowNorm, kind="layer_norm"):
    compute_config = optional(COMPUTE_CONFIG, generations=NEVER)


class FusedRMSNorm(SameShape, kind="dit_rms_norm_unary_fused"):
    """Adds a residual first, and applies an activation last."""

    weight = optional_operand()
    bias = optional_operand()
    residual_input = optional_operand()
    epsilon = defaulted(F32, 1e-5)
    activation = optional(STRING)
    compute_config = optional(COMPUTE_CONFIG)
    generations, segmented = since(4), True


class GroupNorm(SameShape, kind="group_norm"):
    """Over images x 1 x pixels x channels. The mask only helps the kernel to find a group."""

    input_mask = optional_operand()
    weight = optional_operand()
    bias = optional_operand()
    num_groups = required(I64)
    epsilon = defaulted(F32, 1e-12)
    generations, segmented = since(2), True

    def shapes(self) -> Sequence[Shape]:
        (_, one, _, channels), groups = ranked(self.input, 4), self.num_groups
        require(one == 1, "the input's second dimension must be 1")
        require(
            groups > 0 and channels % groups == 0, f"{channels} channels make no {groups} groups"
        )
        for count in (math.prod(each.shape) for each in (self.weight, self.bias) if each):
            require(count == channels, f"an operand has {count} values for {channels} channels")
        return super().shapes()


class BatchNorm(SameShape, kind="batch_norm_inference"):
    running_mean = optional_operand()
    running_var = optional_operand()
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-5)
    compute_config = optional(COMPUTE_CONFIG)
    segmented = True
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        sizes = self.input.shape
        require(len(sizes) >= 2, "the input has no channel dimension")
        for tensor in self.call.operands[1:]:
            count = math.prod(tensor.shape)
            require(count == sizes[1], f"an operand has {count} values for {sizes[1]} channels")
        return [sizes]


class Softmax(SameShape, kind="softmax"):
    dimension = required(SI32)
    numeric_stable = defaulted(BOOL, False, name="numericStable", generations=since(2))
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))

    def shapes(self) -> Sequence[Shape]:
        axis(self.dimension, self.input.shape)
        return super().shapes()
