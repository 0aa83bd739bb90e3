"""Convolutions, the preparation of their weights, pools and upsampling."""

from __future__ import annotations

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.targets.script import constants
from xdsl_ttnn.targets.script.calls.compute import plain
from xdsl_ttnn.targets.script.code import Code, Expression, Unwritable, choice, invoke
from xdsl_ttnn.targets.script.site import DEVICE, Keywords, Site, Writer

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


def _shared(s: Site, weights_dtype: str) -> Keywords:
    """What a convolution and the ops that prepare its weights must agree on."""
    config = s.get("conv2d_config", Record("conv2d_config"))
    config = config.with_fields(weights_dtype=config.get("weights_dtype", weights_dtype))
    slice_keyword = "dram_slice_config" if "transpose" in s.call.kind else "slice_config"
    return {
        "device": DEVICE,
        **s.pick(*_GEOMETRY, "output_padding", "mirror_kernel"),
        "conv_config": s.named.config(config),
        **s.compute("compute_config"),
        slice_keyword: _slicing(s.get("conv2d_slice_config")),
    }


def _convolution(name: str) -> Writer:
    def write(s: Site) -> Expression:
        tensors = s.optional(0, "input_tensor", "weight_tensor", "bias_tensor")
        options = _shared(s, s.call.operands[1].dtype)
        return invoke(f"ttnn.{name}", **tensors, **options, dtype=s.dtype, **s.destination)

    return write


def _preparation(name: str, operand: str) -> Writer:
    def write(s: Site) -> Expression:
        input_dtype = s.get("input_dtype", s.call.operands[0].dtype)
        output_dtype = s.get("output_dtype")
        return invoke(
            f"ttnn.{name}",
            **{operand: s.input},
            input_memory_config=s.named.stated_memory(s["input_memory_config"]),
            input_layout=constants.layout(s["input_tensor_layout"]),
            input_dtype=constants.dtype(input_dtype),
            output_dtype=output_dtype and constants.dtype(output_dtype),
            **s.pick("weights_format", "has_bias"),
            **_shared(s, s.result.dtype),
        )

    return write


def _pool_options(s: Site) -> Keywords:
    s.ignore("in_place_halo")  # the library has dropped it
    padding, applied = s["padding"], s.get("applied_shard_scheme", "interleaved")
    return {
        "input_tensor": s.input,
        **s.pick("batch_size", "channels", input_h="input_height", input_w="input_width"),
        **s.pick("kernel_size", "stride", "ceil_mode"),
        "padding": padding[0::2] + padding[1::2],  # the IR goes round the image, ttnn axis by axis
        "applied_shard_scheme": None if applied == "interleaved" else constants.scheme(applied),
        "reallocate_halo_output": s.get("reallocate_halo_output", True),
        **s.pick(config_tensor_in_dram="config_tensors_in_dram"),
        **s.destination,
    }


def _avg_pool(s: Site) -> Expression:
    if s["dilation"] != (1, 1):
        raise Unwritable("the ttnn library's average pool has no dilation")
    return invoke("ttnn.avg_pool2d", **_pool_options(s), **s.pick("count_include_pad"))


WRITERS: dict[str, Writer] = {
    "avg_pool2d": _avg_pool,
    "conv2d": _convolution("conv2d"),
    "conv_transpose2d": _convolution("conv_transpose2d"),
    "global_avg_pool2d": plain("global_avg_pool2d"),
    "max_pool2d": lambda s: invoke("ttnn.max_pool2d", **_pool_options(s), dilation=s["dilation"]),
    "prepare_conv2d_bias": _preparation("prepare_conv_bias", "bias_tensor"),
    "prepare_conv2d_weights": _preparation("prepare_conv_weights", "weight_tensor"),
    "prepare_conv_transpose2d_bias": _preparation("prepare_conv_transpose2d_bias", "bias_tensor"),
    "prepare_conv_transpose2d_weights": _preparation(
        "prepare_conv_transpose2d_weights", "weight_tensor"
    ),
    "upsample": plain("upsample", "scale_factor", mode="mode"),
}
