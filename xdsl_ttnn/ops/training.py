"""Ops that only training uses: gradients, running statistics and an optimizer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    ANY,
    BOOL,
    COMPUTE_CONFIG,
    F32,
    STRING,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.elementwise import Binary
from xdsl_ttnn.ops.operands import operand, optional_operand
from xdsl_ttnn.ops.shapes import expect_shape
from xdsl_ttnn.ops.spec import OneInput, SameShape, Spec


class GeluBackward(Binary, kind="gelu_bw"):
    approximate = defaulted(STRING, "none")
    generations = since(2)


class EmbeddingBackward(OneInput, kind="embedding_bw"):
    """Its result is the weight's gradient, which has had two ranks."""

    weight = operand()
    in_gradient = operand()


class BatchNormTraining(SameShape, kind="batch_norm_training"):
    running_mean = optional_operand()
    running_var = optional_operand()
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-5)
    momentum = defaulted(F32, 0.1)
    compute_config = optional(COMPUTE_CONFIG)
    generations, segmented = since(2), True
    writes = ("running_mean", "running_var")


class AdamW(Spec, kind="adamw"):
    param = operand()
    grad = operand()
    exp_avg = operand()
    exp_avg_sq = operand()
    max_exp_avg_sq = optional_operand()
    lr = required(F32)
    beta1 = required(F32)
    beta2 = required(F32)
    beta1_pow = required(F32)
    beta2_pow = required(F32)
    epsilon = required(F32)
    weight_decay = required(F32)
    stochastic_rounding = defaulted(BOOL, False)
    RESULTS = ()
    generations = since(4)
    writes = ("param", "exp_avg", "exp_avg_sq", "max_exp_avg_sq")

    def check(self) -> None:
        expect_shape(self.grad, self.param.shape, "the gradient")


class TrainedAttention(Spec):
    mask_type = optional(ANY)
    dropout_probability = defaulted(F32, 0.0)
    generations = since(4)
    ordered = True  # its dropout draws random numbers


class AttentionForward(TrainedAttention, kind="sdpa_fw"):
    query = operand()
    key = operand()
    value = operand()
    attention_mask = optional_operand()
    return_intermediates = defaulted(BOOL, False)
    OTHER_RESULTS: ClassVar = {"intermediates": optional_operand()}

    def shapes(self) -> Sequence[Shape]:
        return [(*self.query.shape[:-1], *self.value.shape[-1:])]

    def check(self) -> None:
        expect_shape(self.result, self.shapes()[0])


class AttentionBackward(TrainedAttention, kind="sdpa_bw"):
    grad_output = operand()
    attn_output = operand()
    query = operand()
    key = operand()
    value = operand()
    intermediates = operand()
    attention_mask = optional_operand()
    RESULTS = ("grad_query", "grad_key", "grad_value")

    def shapes(self) -> Sequence[Shape]:
        return self.query.shape, self.key.shape, self.value.shape
