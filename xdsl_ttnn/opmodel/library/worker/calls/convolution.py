"""Convolutions.

Prepared weights have padding that their type doesn't show, so the library is handed plain weights
on the host, in the shape that the attributes imply, and prepares them itself.
"""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import Caller, Keywords, Request, keywords
from ..tensors import DTYPES, Spec

_GEOMETRY = (
    *("batch_size", "input_height", "input_width", "in_channels", "out_channels", "groups"),
    *("kernel_size", "stride", "padding", "dilation"),
)
_DROPPED_BY_LIBRARY = "dtype", "in_place"


def _slicing(struct: Keywords) -> Any:
    axis = struct["slice_type"].removeprefix("dram_")
    if axis not in ("height", "width"):
        return ttnn.Conv2dL1FullSliceConfig
    slice_type = getattr(ttnn, f"Conv2dDRAMSlice{axis.capitalize()}")
    return ttnn.Conv2dSliceConfig(slice_type=slice_type, num_slices=struct["num_slices"])


def _on_host(r: Request, index: int, shape: list[int]) -> Any:
    dtype = "f32" if r.operands[index].dtype == "f32" else "bf16"
    return Spec(shape, dtype).allocate(r.device)


def _options(r: Request, filters: int, depth: int, slice_keyword: str) -> Keywords:
    config = keywords(r.attrs.get("conv2d_config"), _DROPPED_BY_LIBRARY)
    config.setdefault("weights_dtype", DTYPES[r.operands[1].dtype])
    options = r.pick(*_GEOMETRY) | r.compute("compute_config") | r.destination
    options.update(
        input_tensor=r.input,
        weight_tensor=_on_host(
            r, 1, [filters, depth // r.attrs["groups"], *r.attrs["kernel_size"]]
        ),
        device=r.device,
        dtype=r.dtype,
        conv_config=ttnn.Conv2dConfig(**config),
    )
    if len(r.operands) > 2:
        options["bias_tensor"] = _on_host(r, 2, [1, 1, 1, r.attrs["out_channels"]])
    if slicing := r.attrs.get("conv2d_slice_config"):
        options[slice_keyword] = _slicing(slicing)
    return options


def _conv2d(r: Request) -> Any:
    options = _options(r, r.attrs["out_channels"], r.attrs["in_channels"], "slice_config")
    return ttnn.conv2d(**options)


def _conv_transpose2d(r: Request) -> Any:
    options = _options(r, r.attrs["in_channels"], r.attrs["out_channels"], "dram_slice_config")
    return ttnn.conv_transpose2d(**options, **r.pick("output_padding"))


CALLS: dict[str, Caller] = {"conv2d": _conv2d, "conv_transpose2d": _conv_transpose2d}
