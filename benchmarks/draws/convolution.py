"""Random convolutions, plain and transposed, from a few pixels to a model's layers."""

from benchmarks.draws.common import (
    chance,
    interleaved,
    log_uniform,
    placement,
    proposed,
    sharded,
    weighted,
)
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    DRAM_ROW_MAJOR,
    HOST,
    SHARDED_SCHEMES,
    dram,
    first_cores,
    rectangle,
)
from xdsl_ttnn.hardware.tensor import TILE, Tensor

MOST_ELEMENTS = 1 << 22  # of an image; the library really prepares the weights, so they get fewer
MOST_WEIGHTS = 1 << 20


def channels(rng, most=1024):
    kind = weighted(rng, {"tiles": 6, "eights": 2, "any": 1.5, "colour": 1})
    if kind == "colour":
        return rng.choice((1, 3, 4))
    unit = {"tiles": TILE, "eights": 8, "any": 1}[kind]
    return unit * log_uniform(rng, 1, most // unit)


def image(rng, most=256):
    """Batch, height and width."""
    height = (
        rng.choice((7, 14, 28, 32, 56, 64, 112)) if chance(rng, 0.4) else log_uniform(rng, 1, most)
    )
    width = height if chance(rng, 0.7) else log_uniform(rng, 1, 2 * most)
    return weighted(rng, {1: 6, 2: 2, 3: 0.5, 4: 1, 8: 1}), height, width


def pair(rng, weights, square=0.85):
    first = weighted(rng, weights)
    return first, first if chance(rng, square) else weighted(rng, weights)


def draw(rng, chip):
    kind = "conv_transpose2d" if chance(rng, 0.12) else "conv2d"
    large = chance(rng, 0.04)
    attrs, pixels = _geometry(rng, kind, large)
    tiled = chance(rng, 0.7)
    dtype = weighted(rng, {"bf16": 10, "f32": 2, "bfp_bf8": 2 * tiled, "bfp_bf4": 0.2 * tiled})
    out_dtype = dtype if chance(rng, 0.8) else rng.choice(("bf16", "f32", "bfp_bf8"))
    weights_dtype = weighted(rng, {"bf16": 6, "f32": 1, "bfp_bf8": 2, "bfp_bf4": 0.3})
    rows = attrs["batch_size"] * attrs["input_height"] * attrs["input_width"]
    shape, out_shape = (1, 1, rows, attrs["in_channels"]), (1, 1, pixels, attrs["out_channels"])
    slicing = None if large and chance(rng, 0.5) else _slicing(rng)
    where = placement(rng, shape, chip, tiled)
    if (slicing and slicing["slice_type"] != "l1_full" and chance(rng, 0.85)) or large:
        where = dram(tiled)
    config = _config(rng, chip, where, weights_dtype)
    tiled_result = config.get("output_layout", "tile") == "tile"
    wanted = interleaved(rng, tiled_result)
    if chance(rng, 0.3):
        wanted = sharded(rng, out_shape, chip, tiled_result)
    compute = Record(
        "device_compute_kernel_config",
        math_fidelity=rng.choice(("lofi", "hifi2", "hifi4")),
        fp32_dest_acc_en=chance(rng, 0.5),
        packer_l1_acc=chance(rng, 0.5),
    )
    call = Call(
        kind,
        Record(
            **attrs,
            conv2d_config=config or None,
            conv2d_slice_config=slicing,
            compute_config=compute if chance(rng, 0.4) else None,
        ),
        (Tensor(shape, dtype, where), *_parameters(rng, kind, attrs, weights_dtype)),
        (Tensor(out_shape, out_dtype, wanted),),
    )
    fixed = (False, *(True for _ in call.operands[1:]))
    return proposed(rng, call, chip, fixed) if chance(rng, 0.3) else call


def _geometry(rng, kind, large):
    """The attributes that fix the shapes, and the result's number of pixels."""
    while True:
        batch, *size = image(rng, 640 if large else 256)
        ins, outs, groups = channels(rng), channels(rng), 1
        kernel = pair(rng, {1: 4, 2: 1, 3: 6, 4: 0.5, 5: 1, 7: 1, 16: 0.2})
        stride = kernel if chance(rng, 0.08) else pair(rng, {1: 6, 2: 3, 3: 0.2})
        if chance(rng, 0.15):
            outs = groups = ins
            if chance(rng, 0.25):
                size, kernel = [1, log_uniform(rng, 8, 8192)], (1, kernel[1])
        elif chance(rng, 0.1) and ins % 4 == outs % 4 == 0:
            groups = rng.choice((2, 4))
        dilation = pair(rng, {1: 12, 2: 1, 3: 0.3})
        padding = [k // 2 if chance(rng, 0.8) else rng.randint(0, k - 1) for k in kernel]
        padding = (0, 0) if chance(rng, 0.2) else tuple(padding)
        reach = [d * (k - 1) + 1 for d, k in zip(dilation, kernel, strict=True)]
        axes, extra = list(zip(size, reach, stride, padding, strict=True)), {}
        if kind == "conv2d":
            height, width = ((n + 2 * p - r) // s + 1 for n, r, s, p in axes)
            if chance(rng, 0.5):
                padding = padding[0], padding[0], padding[1], padding[1]
        else:
            more = rng.randrange(min(stride))
            height, width = ((n - 1) * s - 2 * p + r + more for n, r, s, p in axes)
            extra = {"output_padding": (more, more)}
        elements = batch * max(size[0] * size[1] * max(ins, 16), height * width * max(outs, 16))
        sized = 1 << 24 < elements < 1 << 26 if large else elements <= MOST_ELEMENTS
        light = ins * outs * kernel[0] * kernel[1] <= MOST_WEIGHTS
        if sized and light and min(height, width) > 0:
            sizes = {"batch_size": batch, "input_height": size[0], "input_width": size[1]}
            sizes |= {"in_channels": ins, "out_channels": outs, "groups": groups}
            window = {"kernel_size": kernel, "stride": stride, "padding": padding}
            return sizes | window | extra | {"dilation": dilation}, batch * height * width


def _slicing(rng):
    kind = weighted(rng, {"l1_full": 12, None: 4, "dram_height": 2, "dram_width": 1})
    count = 0 if kind == "l1_full" else weighted(rng, {0: 2, 1: 1, 2: 4, 3: 2, 4: 2, 9: 1})
    return kind and Record("conv2d_slice_config", slice_type=kind, num_slices=count)


def _config(rng, chip, where, weights_dtype):
    def sometimes(probability, value):
        return value if chance(rng, probability) else None

    scheme = where.scheme if where.sharded and chance(rng, 0.7) else rng.choice(SHARDED_SCHEMES)
    cores = first_cores(rng.randint(1, chip.cores), chip.columns)
    if scheme == BLOCK:
        cores = rectangle(rng.randint(1, chip.rows), rng.randint(1, chip.columns))
    overriding = chance(rng, 0.05)
    return Record(
        "conv2d_config",
        weights_dtype=weights_dtype if "bfp" in weights_dtype else sometimes(0.7, weights_dtype),
        activation=sometimes(0.4, Record("unary_with_param", op_type="relu")),
        deallocate_activation=sometimes(0.5, chance(rng, 0.7)),
        reallocate_halo_output=sometimes(0.4, chance(rng, 0.3)),
        act_block_h_override=sometimes(0.4, TILE * weighted(rng, {0: 1, 1: 4, 2: 3, 3: 1, 8: 1})),
        act_block_w_div=sometimes(0.02, 2),
        reshard_if_not_optimal=None if overriding else sometimes(0.1, True),
        override_sharding_config=overriding or None,
        shard_layout=scheme if overriding else sometimes(0.6, scheme),
        core_grid=cores if overriding else None,
        transpose_shards=sometimes(0.01, True),
        output_layout=sometimes(0.08, "row_major"),
        enable_act_double_buffer=sometimes(0.2, True),
        enable_weights_double_buffer=sometimes(0.2, True),
        enable_kernel_stride_folding=sometimes(0.6, False),
        config_tensors_in_dram=sometimes(0.4, True),
    )


def _parameters(rng, kind, attrs, dtype):
    """Weights and perhaps a bias: as the framework has them, or as a prepare op types them."""
    ins, outs, groups = attrs["in_channels"], attrs["out_channels"], attrs["groups"]
    height, width = attrs["kernel_size"]
    if chance(rng, 0.5):
        weights = Tensor((1, 1, ins * height * width, outs), dtype)
        bias = Tensor((1, 1, 1, outs), dtype)
    else:
        shape = (outs, ins // groups) if kind == "conv2d" else (ins, outs // groups)
        plain = "f32" if dtype == "f32" else "bf16"
        where = DRAM_ROW_MAJOR if kind == "conv2d" and chance(rng, 0.1) else HOST
        weights = Tensor((*shape, height, width), plain, where)
        bias = Tensor((1, 1, 1, outs), plain, where)
    return (weights, bias) if chance(rng, 0.6) else (weights,)
