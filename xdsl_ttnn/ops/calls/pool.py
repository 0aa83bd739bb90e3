"""Pools and upsampling."""

from __future__ import annotations

from typing import Any

from xdsl_ttnn.ops.calls import constants
from xdsl_ttnn.ops.calls.code import Expression, Unwritable, invoke
from xdsl_ttnn.ops.calls.site import Keywords, Site, Writer, plain
from xdsl_ttnn.ops.pool import GlobalAvgPool2d, Pool


def _pool_options(s: Site[Pool]) -> Keywords:
    s.ignore("in_place_halo")  # the library has dropped it
    (down, across), applied = s.op.sides, s.op.applied_shard_scheme or "interleaved"
    return {
        "input_tensor": s.input,
        **s.pick("batch_size", "channels", input_h="input_height", input_w="input_width"),
        **s.pick("kernel_size", "stride", "ceil_mode"),
        "padding": (*down, *across),
        "applied_shard_scheme": None if applied == "interleaved" else constants.scheme(applied),
        **s.pick("reallocate_halo_output", config_tensor_in_dram="config_tensors_in_dram"),
        **s.destination,
    }


def _pool(name: str, s: Site[Pool], **options: Any) -> Expression:
    """From DRAM the library may slice a pool, and it then leaves the result unflattened."""
    call = invoke(f"ttnn.{name}", **_pool_options(s), **options)
    in_dram = all(t.placement.memory == "dram" for t in (s.call.operands[0], s.result))
    flat = s.result.shape[:2] == (1, 1) and s.result.shape[2] > s.op.batch_size
    return invoke("flattened", call, s.result.shape) if in_dram and flat else call


def _avg_pool(s: Site[Pool], **options: object) -> Expression:
    if s["dilation"] != (1, 1):
        raise Unwritable("the ttnn library's average pool has no dilation")
    return _pool("avg_pool2d", s, **s.pick("count_include_pad"), **options)


def _global_avg_pool(s: Site[GlobalAvgPool2d]) -> Expression:
    pool = Site[Pool](s.op.window.call, s.operands, s.named)
    means = _avg_pool(pool, dtype=s.dtype, output_layout=s.layout)
    return invoke("ttnn.reshape", means, s.result.shape, **s.destination)


WRITERS: dict[str, Writer] = {
    "avg_pool2d": _avg_pool,
    "global_avg_pool2d": _global_avg_pool,
    "max_pool2d": lambda s: _pool("max_pool2d", s, dilation=s["dilation"]),
    "upsample": plain("upsample", "scale_factor", mode="mode"),
}
