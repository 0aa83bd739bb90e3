"""Pools and upsampling."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Keywords, Request
from ..tensors import scheme


def _pool_options(r: Request) -> Keywords:
    padding = r.attrs["padding"]
    if len(padding) == 4:  # the IR goes round the image; the library takes an axis at a time
        padding = padding[0::2] + padding[1::2]
    options = r.pick("batch_size", "channels", "kernel_size", "stride") | r.destination
    options.update(
        input_tensor=r.input,
        input_h=r.attrs["input_height"],
        input_w=r.attrs["input_width"],
        padding=padding,
        ceil_mode=r.flag("ceil_mode"),
        reallocate_halo_output=r.flag("reallocate_halo_output", default=True),
        config_tensor_in_dram=r.flag("config_tensors_in_dram"),
    )
    if (applied := r.attrs.get("applied_shard_scheme", "")).endswith("_sharded"):
        options["applied_shard_scheme"] = scheme(applied)
    return options


def _upsample(r: Request) -> Any:
    mode = r.attrs.get("mode", "nearest")
    return ttnn.upsample(r.input, r.attrs["scale_factor"], mode=mode, **r.destination)


CALLS: dict[str, Caller] = {
    "avg_pool2d": lambda r: ttnn.avg_pool2d(
        **_pool_options(r), count_include_pad=r.flag("count_include_pad", default=True)
    ),
    "max_pool2d": lambda r: ttnn.max_pool2d(**_pool_options(r), **r.pick("dilation")),
    "upsample": _upsample,
}
