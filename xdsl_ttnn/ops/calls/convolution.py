"""Convolutions, and the preparation of their weights."""

from __future__ import annotations

import math

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import BLOCK, INTERLEAVED, Placement, rectangle
from xdsl_ttnn.hardware.tensor import TILE, ceil_div
from xdsl_ttnn.ops.calls import constants
from xdsl_ttnn.ops.calls.code import Code, Expression, choice, invoke
from xdsl_ttnn.ops.calls.site import DEVICE, Keywords, Site, Writer
from xdsl_ttnn.ops.convolution import Conv1d, Convolution, Preparation

_GEOMETRY = (
    *("batch_size", "input_height", "input_width", "in_channels", "out_channels", "groups"),
    *("kernel_size", "stride", "padding", "dilation"),
)
_SLICE_TYPES = {
    "dram_height": Code("ttnn.Conv2dDRAMSliceHeight"),
    "dram_width": Code("ttnn.Conv2dDRAMSliceWidth"),
}


def _slicing(struct: Record | None) -> Expression | None:
    if struct is None:
        return None
    if struct["slice_type"] == "l1_full":
        return Code("ttnn.Conv2dL1FullSliceConfig")
    axis = choice(_SLICE_TYPES, struct["slice_type"], "slice type")
    return invoke("ttnn.Conv2dSliceConfig", slice_type=axis, num_slices=struct["num_slices"])


def _shared(s: Site[Convolution] | Site[Preparation], weights_dtype: str) -> Keywords:
    """What a convolution and the ops that prepare its weights must agree on."""
    config = s.op.config
    config = config.with_fields(weights_dtype=config.get("weights_dtype", weights_dtype))
    slice_keyword = "dram_slice_config" if s.op.transposed else "slice_config"
    return {
        "device": DEVICE,
        **s.pick(*_GEOMETRY, "output_padding", "mirror_kernel"),
        "conv_config": s.named.config(config),
        **s.compute("compute_config"),
        slice_keyword: _slicing(s.op.conv2d_slice_config),
    }


def _convolution(name: str) -> Writer:
    def write(s: Site[Convolution]) -> Expression:
        tensors = s.tensors(input_tensor="input", weight_tensor="weight", bias_tensor="bias")
        options = _shared(s, s.op.weight.dtype)
        return invoke(f"ttnn.{name}", **tensors, **options, dtype=s.dtype, **s.destination)

    return write


def _conv1d(s: Site[Conv1d]) -> Expression:
    tensors = s.tensors(input_tensor="input", weight_tensor="weight", bias_tensor="bias")
    config = s.op.conv2d_config or Record("conv2d_config")
    config = config.with_fields(weights_dtype=config.get("weights_dtype", s.op.weight.dtype))
    return invoke(
        "ttnn.conv1d",
        **tensors,
        device=DEVICE,
        **s.pick(*_GEOMETRY, "input_length"),
        conv_config=s.named.config(config),
        **s.compute("compute_config"),
        slice_config=_slicing(s.op.conv2d_slice_config),
        dtype=s.dtype,
        **s.destination,
    )


def _input_memory(s: Site[Preparation]) -> Expression | None:
    """The first generation names no cores, and counts a shard in tiles if it is tiled.

    Its shards lie on the chip's first cores, and their number follows from the image.
    """
    config = s["input_memory_config"]
    scheme, spec = config.get("memory_layout", INTERLEAVED), config.get("shard_spec", {})
    if scheme == INTERLEAVED or "cores" in spec or min(spec.get("shape", (0,))) < 1:
        return s.named.stated_memory(config)
    unit = TILE if s["input_tensor_layout"] == "tile" else 1
    shard = tuple(size * unit for size in spec["shape"])
    pixels = s.op.batch_size * math.prod(s.op.image)
    rows, columns = ceil_div(pixels, shard[0]), ceil_div(s.op.in_channels, shard[1])
    if scheme == BLOCK:
        return s.named.memory(Placement("l1", True, BLOCK, shard, rectangle(rows, columns)))
    grid = Code(f"{DEVICE}.compute_with_storage_grid_size()")
    cores = invoke("ttnn.num_cores_to_corerangeset", rows * columns, grid, row_wise=True)
    shards = invoke("ttnn.ShardSpec", cores, shard, Code("ttnn.ShardOrientation.ROW_MAJOR"))
    return invoke("ttnn.MemoryConfig", constants.scheme(scheme), Code("ttnn.BufferType.L1"), shards)


def _preparation(name: str, operand: str) -> Writer:
    def write(s: Site[Preparation]) -> Expression:
        input_dtype = s.op.input_dtype or s.op.input.dtype
        output_dtype = s.op.output_dtype
        return invoke(
            f"ttnn.{name}",
            **{operand: s.input},
            input_memory_config=_input_memory(s),
            input_layout=constants.layout(s["input_tensor_layout"]),
            input_dtype=constants.dtype(input_dtype),
            output_dtype=output_dtype and constants.dtype(output_dtype),
            **s.pick("weights_format", "has_bias"),
            **_shared(s, s.result.dtype),
        )

    return write


WRITERS: dict[str, Writer] = {
    "conv1d": _conv1d,
    "conv2d": _convolution("conv2d"),
    "conv_transpose2d": _convolution("conv_transpose2d"),
    "prepare_conv2d_bias": _preparation("prepare_conv_bias", "bias_tensor"),
    "prepare_conv2d_weights": _preparation("prepare_conv_weights", "weight_tensor"),
    "prepare_conv_transpose2d_bias": _preparation("prepare_conv_transpose2d_bias", "bias_tensor"),
    "prepare_conv_transpose2d_weights": _preparation(
        "prepare_conv_transpose2d_weights", "weight_tensor"
    ),
}
