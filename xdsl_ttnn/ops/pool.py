"""Pools and upsampling."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import (
    BOOL,
    EVERY,
    I32_ARRAY,
    NEVER,
    SI32,
    STRING,
    Type,
    defaulted,
    optional,
    required,
    since,
    until,
)
from xdsl_ttnn.ops.shapes import ranked, require
from xdsl_ttnn.ops.spec import OneInput
from xdsl_ttnn.ops.window import Sides, Windowed, expect_images


class Pool(Windowed):
    batch_size = required(SI32)
    input_height = required(SI32)
    input_width = required(SI32)
    channels = required(SI32)
    ceil_mode = defaulted(BOOL, False, required=EVERY)
    applied_shard_scheme = optional(Type[str]("named", "ttnn.tensor_memory_layout"))
    reallocate_halo_output = defaulted(BOOL, True, generations=since(2))
    in_place_halo = defaulted(BOOL, False, required=until(1), generations=until(2))
    config_tensors_in_dram = defaulted(BOOL, False, generations=since(2))

    @property
    def sides(self) -> Sides:
        """The padding. A pool's four entries go round the image: top, left, bottom and right."""
        p = self.padding
        return (p[0], p[-2]), (p[1], p[-1])

    @property
    def output_image(self) -> tuple[int, int]:
        down, across = self.axes
        return down.count(self.ceil_mode), across.count(self.ceil_mode)

    def shapes(self) -> Sequence[Shape]:
        self.check_window("channels")
        expect_images(self.input, self.flat(self.image, self.channels), "input")
        return [self.flat(self.output_image, self.channels)]

    def form(self) -> Tensor:
        """The library returns rows, which cannot hold block floats."""
        dtype = "bf16" if self.input.dtype.startswith("bfp_") else self.input.dtype
        return Tensor((), dtype, DRAM_ROW_MAJOR)


Pool.variants("max_pool2d")


class AvgPool2d(Pool, kind="avg_pool2d"):
    count_include_pad = defaulted(BOOL, True, generations=since(2))


class MaxPoolWithIndices(Pool, kind="max_pool2d_with_indices"):
    in_place_halo = defaulted(BOOL, False, generations=NEVER)
    RESULTS = ("result", "indices")
    generations = since(2)

    def shapes(self) -> Sequence[Shape]:
        return [*super().shapes()] * 2

    def infer(self) -> tuple[Tensor, ...]:
        values, indices = super().infer()
        return values, indices._replace(dtype="u16")


class GlobalAvgPool2d(OneInput, kind="global_avg_pool2d"):
    generations = since(2)

    @property
    def window(self) -> AvgPool2d:
        """The pool whose window is the whole image, which is how tt-mlir's runtime runs it."""
        batch, height, width, channels = ranked(self.input, 4)
        sizes = Record(batch_size=batch, input_height=height, input_width=width, channels=channels)
        attrs = sizes.with_fields(
            kernel_size=(height, width), stride=(1, 1), padding=(0, 0), dilation=(1, 1)
        )
        return AvgPool2d(Call("avg_pool2d", attrs, self.call.operands, self.call.results))

    def shapes(self) -> Sequence[Shape]:
        batch, _, _, channels = ranked(self.input, 4)
        return [(batch, 1, 1, channels)]


class Upsample(OneInput, kind="upsample"):
    scale_factor = required(Type[int | Shape]("integer", "si32", several=I32_ARRAY))
    mode = defaulted(STRING, "nearest")

    @property
    def factors(self) -> Shape:
        """Down and across."""
        scale = self.scale_factor
        return scale if isinstance(scale, tuple) else (scale, scale)

    def shapes(self) -> Sequence[Shape]:
        (batch, height, width, channels), factors = ranked(self.input, 4), self.factors
        require(
            len(factors) == 2 and min(factors) > 0,
            "'scale_factor' needs one or two positive entries",
        )
        return [(batch, height * factors[0], width * factors[1], channels)]

    def form(self) -> Tensor:
        return self.input.at(DRAM_ROW_MAJOR)
