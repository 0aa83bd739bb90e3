"""A convolution's attributes, read once into the terms that the rules use."""

from __future__ import annotations

from typing import NamedTuple, cast

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES, WIDTH, CoreRanges, Scheme
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.halo import FLOATS
from xdsl_ttnn.opmodel.convolution.window import NO_PADDING, Padding, Window
from xdsl_ttnn.ops import SPECS, Malformed
from xdsl_ttnn.ops.convolution import Convolution, ConvTranspose2d

TRANSPOSED = "conv_transpose2d"


class Settings(NamedTuple):
    """A conv2d_config, with the library's defaults."""

    weights_dtype: str | None = None
    activation: Record | str | None = None
    deallocate_activation: bool = False
    reallocate_halo_output: bool = True
    config_tensors_in_dram: bool = False
    act_block_h_override: int = 0
    act_block_w_div: int = 1
    reshard_if_not_optimal: bool = False
    override_sharding_config: bool = False
    shard_layout: Scheme | None = None
    core_grid: CoreRanges | None = None
    transpose_shards: bool = False
    output_layout: str = "tile"
    enable_act_double_buffer: bool = False
    enable_weights_double_buffer: bool = False
    full_inner_dim: bool = False
    enable_kernel_stride_folding: bool | None = None
    force_split_reader: bool | None = None


RETIRED_FIELDS = frozenset({"dtype", "in_place"})


class Conv(NamedTuple):
    window: Window
    in_channels: int
    out_channels: int
    groups: int
    transposed: bool
    dtype: str
    out_dtype: str
    weights_dtype: str
    has_bias: bool
    declared_depth: int | None  # rows of prepared weights, going by their type
    compute: Record
    settings: Settings

    @property
    def is_product(self) -> bool:
        """Whether the library runs it as a matmul."""
        window = self.window
        pointwise = window.kernel == window.stride == window.dilation == window.spread == (1, 1)
        return pointwise and window.padding == NO_PADDING and self.settings.shard_layout != WIDTH

    @property
    def is_depthwise_line(self) -> bool:
        """A depthwise convolution over one line of pixels has kernels of its own."""
        depthwise = self.groups == self.in_channels == self.out_channels
        one_line = self.window.kernel[0] == self.window.image[0] == 1
        return depthwise and one_line and not self.has_bias

    @property
    def tiled_result(self) -> bool:
        return self.settings.output_layout == "tile"

    def with_settings(self, **changes: object) -> Conv:
        return self._replace(settings=self.settings._replace(**changes))  # type: ignore[arg-type]


def conv_of(call: Call) -> Conv:
    x, *parameters = call.operands
    return _conv(call.kind, call.attrs, x.dtype, call.results[0].dtype, *parameters)


@remembered
def _conv(
    kind: str, attrs: Record, dtype: str, out_dtype: str, weights: Tensor, *bias: Tensor
) -> Conv:
    op = cast(Convolution, SPECS[kind].of(attrs))
    try:
        window, channels = _window(op), (op.in_channels, op.out_channels, op.groups)
    except Malformed as error:
        raise Unknown(str(error)) from None
    if not window.is_sensible or min(channels) < 1:
        raise Unknown("its window does not fit its image")
    settings = _settings(op.config)
    weights_dtype = settings.weights_dtype or weights.dtype
    if not FLOATS.issuperset((out_dtype, weights_dtype, *(t.dtype for t in (weights, *bias)))):
        raise Unknown("the op model covers only floating-point convolutions")
    compute = op.compute_config or _default_compute(dtype, weights_dtype)
    depth = weights.shape[-2] if _is_prepared(weights) else None
    conv = Conv(
        window,
        *channels,
        kind == TRANSPOSED,
        dtype,
        out_dtype,
        weights_dtype,
        bool(bias),
        depth,
        compute,
        settings,
    )
    _check_parameters(conv, weights, bias)
    return conv


def _default_compute(dtype: str, weights_dtype: str) -> Record:
    wide = dtype == weights_dtype == "f32"
    return Record("device_compute_kernel_config", math_fidelity="hifi4", fp32_dest_acc_en=wide)


def _window(op: Convolution) -> Window:
    padding: Padding = (*op.sides[0], *op.sides[1])
    window = Window(op.batch_size, op.image, op.kernel_size, op.stride, padding, op.dilation)
    if not isinstance(op, ConvTranspose2d):
        return window
    (height, width), (below, beside) = window.reach, op.output_padding
    top, bottom, left, right = padding
    around = (
        height - 1 - top,
        height - 1 - bottom + below,
        width - 1 - left,
        width - 1 - right + beside,
    )
    return window._replace(stride=(1, 1), padding=around, spread=window.stride)


def _settings(config: Record) -> Settings:
    for field, value in config.items():
        if value and field not in Settings._fields and field not in RETIRED_FIELDS:
            raise Unknown(f"the op model has no rules for a convolution with {field}")
    settings = Settings(**{field: config[field] for field in Settings._fields if field in config})
    if settings.act_block_h_override % TILE or settings.act_block_h_override < 0:
        raise Unknown("its act_block_h_override is not a multiple of 32")
    if settings.act_block_w_div < 1:
        raise Unknown("its act_block_w_div is not positive")
    if settings.shard_layout not in (None, *SHARDED_SCHEMES):
        raise Unknown("its shard_layout is not a sharded one")
    return settings


def _is_prepared(parameter: Tensor) -> bool:
    on_device = parameter.placement.memory != "system_memory"
    return on_device and parameter.tiled and parameter.shape[:-2] == (1, 1)


def _check_parameters(conv: Conv, weights: Tensor, bias: tuple[Tensor, ...]) -> None:
    """Weights and bias are as the framework has them, or as a prepare op returns them."""
    ins, outs, groups = conv.in_channels, conv.out_channels, conv.groups
    raw = (ins, outs // groups) if conv.transposed else (outs, ins // groups)
    if ins % groups or outs % groups:
        raise Unknown("its groups do not divide its channels")
    for parameter, shape in zip(
        (weights, *bias), ((*raw, *conv.window.kernel), (1, 1, 1, outs)), strict=False
    ):
        if parameter.placement.in_l1 or parameter.placement.sharded:
            raise Unknown("the op model covers only weights and biases on the host or in DRAM")
        if _is_prepared(parameter):
            if parameter.dtype != conv.weights_dtype or parameter.shape[3] < outs:
                raise Unknown("its weights or bias were prepared for another convolution")
        elif parameter.tiled or parameter.shape != shape:
            raise Unknown("its weights or bias are neither prepared nor plain row-major data")
    if not conv.tiled_result and conv.out_dtype.startswith("bfp") and not conv.is_product:
        raise Illegal("a block float result cannot be row-major")
    if conv.out_dtype == "bfp_bf4" and not conv.is_product:
        raise Unknown("the convolution kernel has a bfp_bf4 result only for some block sizes")
