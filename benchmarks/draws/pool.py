"""Random pools and upsamples."""

from benchmarks.draws.common import chance, interleaved, placement, proposed, sharded, weighted
from benchmarks.draws.convolution import channels, image, pair
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import SHARDED_SCHEMES
from xdsl_ttnn.hardware.tensor import TILE, Tensor, round_up

MOST_ELEMENTS = 1 << 22


def draw(rng, chip):
    call = _upsample(rng, chip) if chance(rng, 0.25) else _pool(rng, chip)
    return proposed(rng, call, chip) if chance(rng, 0.35) else call


def _sizes(rng):
    while True:
        (batch, height, width), depth = image(rng), channels(rng, 2048)
        if batch * height * width * max(depth, TILE) <= MOST_ELEMENTS:
            return batch, height, width, depth


def _dtype(rng, tiled):
    return weighted(rng, {"bf16": 12, "f32": 1, "bfp_bf8": 2 * tiled})


def _outputs(size, kernel, stride, before, after, dilation, ceil_mode):
    span = size + before + after - dilation * (kernel - 1) - 1
    steps = -(-span // stride) if ceil_mode else span // stride
    return 0 if span < 0 else steps + (steps * stride < size + before or not ceil_mode)


def _pool(rng, chip):
    kind, ceil_mode = rng.choice(("max_pool2d", "max_pool2d", "avg_pool2d")), chance(rng, 0.2)
    pixels = 0
    while not pixels:
        batch, height, width, depth = _sizes(rng)
        kernel = pair(rng, {2: 4, 3: 6, 4: 0.5, 5: 1, 7: 1, 9: 0.3, 13: 0.3})
        stride = pair(rng, {1: 3, 2: 6, 3: 0.5})
        padding = tuple(k // 2 + chance(rng, 0.02) if chance(rng, 0.6) else 0 for k in kernel)
        if height * width <= 1024 and chance(rng, 0.25):
            kernel, padding = (height, width), (0, 0)
        around = (0, 0, *padding) if chance(rng, 0.1) else padding * 2
        dilation = pair(rng, {1: 12, 2: 1}) if kind == "max_pool2d" else (1, 1)
        axes = zip((height, width), kernel, stride, around[:2], around[2:], dilation, strict=True)
        rows, columns = (_outputs(*axis, ceil_mode) for axis in axes)
        pixels = batch * rows * columns
    shape, out_shape, tiled = (
        (1, 1, batch * height * width, depth),
        (1, 1, pixels, depth),
        chance(rng, 0.5),
    )
    wanted = sharded(rng, out_shape, chip, False) if chance(rng, 0.2) else interleaved(rng, False)
    attrs = Record(
        batch_size=batch,
        input_height=height,
        input_width=width,
        channels=depth,
        kernel_size=kernel,
        stride=stride,
        padding=padding if around == padding * 2 else around,
        dilation=dilation,
        ceil_mode=ceil_mode,
        count_include_pad=chance(rng, 0.6) if kind == "avg_pool2d" else None,
        applied_shard_scheme=rng.choice(SHARDED_SCHEMES) if chance(rng, 0.2) else None,
        reallocate_halo_output=chance(rng, 0.3) if chance(rng, 0.5) else None,
        config_tensors_in_dram=chance(rng, 0.4) or None,
    )
    x = Tensor(shape, _dtype(rng, tiled), placement(rng, shape, chip, tiled))
    return Call(kind, attrs, (x,), (Tensor(out_shape, "bf16", wanted),))


def _upsample(rng, chip):
    (batch, height, width, depth), tiled = _sizes(rng), chance(rng, 0.25)
    if tiled and chance(rng, 0.7):
        width, depth = round_up(width, TILE), round_up(depth, TILE)
    scale = pair(rng, {1: 0.3, 2: 6, 3: 1, 4: 1})
    shape = batch, height, width, depth
    out_shape = batch, height * scale[0], width * scale[1], depth
    x = Tensor(shape, _dtype(rng, tiled), placement(rng, shape, chip, tiled))
    wanted = placement(rng, out_shape, chip, False, sharded_share=0.15)
    if x.placement.shard and chance(rng, 0.8):
        rows, columns = x.placement.shard
        wanted = x.placement._replace(tiled=False, shard=(rows * scale[0] * scale[1], columns))
    attrs = Record(
        scale_factor=scale[0] if scale[0] == scale[1] and chance(rng, 0.5) else scale,
        mode="bilinear" if chance(rng, 0.35) else "nearest",
    )
    dtype = "f32" if x.dtype == "f32" else "bf16"
    return Call("upsample", attrs, (x,), (Tensor(out_shape, dtype, wanted),))
