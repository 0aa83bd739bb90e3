"""Pools and upsampling."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerAttr, StringAttr, TensorType
from xdsl.irdl import irdl_op_definition, operand_def, opt_prop_def, prop_def

from xdsl_ttnn.dialects.ttnn.attributes import TensorMemoryLayoutAttr
from xdsl_ttnn.dialects.ttnn.base import (
    BOOL,
    I32_ARRAY,
    SI32,
    OneInputOp,
    TTNNOp,
    flag,
    number,
    numbers,
    ranked,
    require,
)
from xdsl_ttnn.dialects.ttnn.window import WindowOp
from xdsl_ttnn.hardware.tensor import Shape


class PoolOp(WindowOp):
    input = operand_def(TensorType)
    batch_size = prop_def(SI32)
    input_height = prop_def(SI32)
    input_width = prop_def(SI32)
    channels = prop_def(SI32)
    ceil_mode = opt_prop_def(BOOL)
    applied_shard_scheme = opt_prop_def(TensorMemoryLayoutAttr)
    reallocate_halo_output = opt_prop_def(BOOL)
    in_place_halo = opt_prop_def(BOOL)
    config_tensors_in_dram = opt_prop_def(BOOL)

    def total_padding(self, padding: Shape) -> Shape:
        """A pool's four entries are top, left, bottom and right."""
        return padding[0] + padding[-2], padding[1] + padding[-1]

    def verify_shapes(self) -> None:
        image = []
        leading = numbers(self.padding)
        for size, (window, stride, pad), before in zip(
            self.image(), self.axes(), leading, strict=False
        ):
            steps, rest = divmod(size + pad - window, stride)
            # A last, partial window counts only if it starts before the trailing padding.
            partial = flag(self.ceil_mode) and rest > 0 and (steps + 1) * stride < size + before
            image.append(steps + 1 + partial)
        self.expect_images(self.input, self.image(), self.size("channels"), "input")
        self.expect_images(self.result, tuple(image), self.size("channels"), "result")


@irdl_op_definition
class MaxPool2dOp(PoolOp):
    name = "ttnn.max_pool2d"


@irdl_op_definition
class AvgPool2dOp(PoolOp):
    name = "ttnn.avg_pool2d"

    count_include_pad = opt_prop_def(BOOL)


@irdl_op_definition
class GlobalAvgPool2dOp(OneInputOp):
    name = "ttnn.global_avg_pool2d"

    def verify_shapes(self) -> None:
        batch, _, _, channels = ranked(self.input, 4)
        self.expect_result((batch, 1, 1, channels))


@irdl_op_definition
class UpsampleOp(OneInputOp):
    name = "ttnn.upsample"

    scale_factor = prop_def(SI32 | I32_ARRAY)
    mode = opt_prop_def(StringAttr)

    def verify_shapes(self) -> None:
        batch, height, width, channels = ranked(self.input, 4)
        scale = self.scale_factor
        factors = (number(scale),) * 2 if isinstance(scale, IntegerAttr) else numbers(scale)
        require(
            len(factors) == 2 and min(factors) > 0,
            "'scale_factor' needs one or two positive entries",
        )
        self.expect_result((batch, height * factors[0], width * factors[1], channels))


OPS: list[type[TTNNOp]] = [MaxPool2dOp, AvgPool2dOp, GlobalAvgPool2dOp, UpsampleOp]
