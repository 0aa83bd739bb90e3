"""Normalizations and softmax."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import FloatAttr, TensorType
from xdsl.irdl import (
    AttrSizedOperandSegments,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
)

from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    SI32,
    SameShapeOp,
    TTNNOp,
    axis,
    number,
    require,
    shape,
)
from xdsl_ttnn.dialects.ttnn.configs import ComputeConfigAttr, LayerNormConfigAttr


class NormOp(SameShapeOp):
    epsilon = opt_prop_def(FloatAttr)
    compute_config = opt_prop_def(ComputeConfigAttr)


class RowNormOp(NormOp):
    input = operand_def(TensorType)
    weight = opt_operand_def(TensorType)
    bias = opt_operand_def(TensorType)
    program_config = opt_prop_def(LayerNormConfigAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)


@irdl_op_definition
class RMSNormOp(RowNormOp):
    name = "ttnn.rms_norm"


@irdl_op_definition
class LayerNormOp(RowNormOp):
    name = "ttnn.layer_norm"


class BatchNormBase(NormOp):
    input = operand_def(TensorType)
    running_mean = opt_operand_def(TensorType)
    running_var = opt_operand_def(TensorType)
    weight = opt_operand_def(TensorType)
    bias = opt_operand_def(TensorType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def verify_shapes(self) -> None:
        super().verify_shapes()
        sizes = shape(self.input)
        require(len(sizes) >= 2, "the input has no channel dimension")
        for value in self.operands[1:]:
            count = math.prod(shape(value))
            require(count == sizes[1], f"an operand has {count} values for {sizes[1]} channels")


@irdl_op_definition
class BatchNormInferenceOp(BatchNormBase):
    name = "ttnn.batch_norm_inference"


@irdl_op_definition
class SoftmaxOp(SameShapeOp):
    name = "ttnn.softmax"

    dimension = prop_def(SI32)
    numeric_stable = opt_prop_def(BOOL, prop_name="numericStable")
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        axis(number(self.dimension), shape(self.input))
        super().verify_shapes()


OPS: list[type[TTNNOp]] = [RMSNormOp, LayerNormOp, BatchNormInferenceOp, SoftmaxOp]
