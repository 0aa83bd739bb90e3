"""Regions of ops between reshapes and permutes, and reductions after them."""

import math

from benchmarks.planted.graph import plant
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor


def _relayout(g, x):
    """A random permute, or a reshape that merges or splits dimensions."""
    shape = list(x.shape)
    dim = g.random.randrange(len(shape))
    factors = [n for n in range(2, shape[dim]) if shape[dim] % n == 0]
    way = g.pick("permute", "merge", "split")
    if way == "permute" and len(shape) > 1:
        return g.permute(x, g.order(len(shape)))
    if way == "merge" and dim and len(shape) > 2:
        shape[dim - 1 : dim + 1] = [shape[dim - 1] * shape[dim]]
    elif len(shape) < 5:
        factor = g.pick(*factors or [1])
        shape[dim : dim + 1] = factor, shape[dim] // factor
    return g.reshape(x, shape)


def _flexible(g, x, earlier):
    """One of the ops that can be computed in another frame."""
    dim, rank = g.random.randrange(len(x.shape)), len(x.shape)
    way = g.pick(
        "unary", "binary", "binary", "reduce", "softmax", "norm", "concat", "slice", "pad", "rows"
    )
    if way == "binary":
        make = g.pick(g.input, g.parameter)
        other = make(g.broadcast_of(x.shape)[g.pick(0, 0, 1) * (rank > 1) :])
        other = g.pick(other, *(value for value in earlier if value.shape == x.shape))
        return g.op(g.pick("add", "maximum"), *g.pick((x, other), (other, x)))
    if way == "reduce":
        dims, keep = sorted({dim, g.pick(dim, rank - 1)}), rank < 4 or g.pick(True, False)
        found = g.op(g.pick("mean", "max"), x, dim_arg=dims, keep_dim=keep)
        return g.op("add", x, found) if keep else found
    if way == "softmax":
        return g.op("softmax", x, dimension=g.pick(dim, -1))
    if way == "norm" and g.has("rms_norm"):
        return g.op("rms_norm", x, g.parameter(x.shape[-1:]), epsilon=0.01)
    if way == "concat":
        return g.concat([x, g.op("cos", x)], g.pick(dim, dim - rank))
    if way == "slice" and x.shape[dim] > 2:
        begins, steps = [0] * rank, [1] * rank
        begins[dim], steps[dim] = 1, g.pick(1, 1, 2)
        return g.op("slice_static", x, begins=begins, ends=x.shape, step=steps)
    if way == "pad":
        padding = [0] * 2 * rank
        padding[2 * dim + 1] = 2
        return g.op("pad", x, padding=padding, value=0.5, use_multicore=True)
    if way == "rows" and rank > 1:
        return g.op("matmul", x, g.parameter((x.shape[-1], g.pick(8, 12))))
    return g.op("tanh", x)


@plant("dimension-order", always=False)
def random_region(g):
    values = [g.input([g.pick(1, 2, 3, 4, 6, 8, 12) for _ in range(g.pick(3, 4))], "f32")]
    g.dtype = "f32"
    if g.miss:  # with no relayout there is no other frame
        return g.op("tanh", g.op("softmax", values[0], dimension=1))
    for _ in range(g.pick(2, 3, 4)):
        for _ in range(g.pick(1, 2)):
            values.append(g.tap(_relayout(g, values[-1])))
        for _ in range(g.pick(1, 2, 3)):
            values.append(g.tap(_flexible(g, values[-1], values)))
    return values[-1]


@plant("dimension-order", since=2)
def channels_first_between_flat_images(g):
    batch, side, channels = g.pick(1, 2), g.pick(7, 12), g.pick(32, 64)
    flat = 1, 1, batch * side * side, channels

    def image():
        rows = g.reshape(g.input(flat), (batch, side, side, channels))
        return g.permute(rows, (0, 3, 1, 2))

    x = g.op("cumsum", image(), dim=1) if g.miss else image()
    if not g.miss:
        x = g.tap(g.op("multiply", g.op("sin", x), g.parameter((channels, 1, 1))))
        x = g.concat([g.op("add", x, image()), image()], 1)
    return g.reshape(g.permute(x, (0, 2, 3, 1)), (*flat[:3], x.shape[1]))


@plant("dimension-order", always=False)
def rows_between_matmuls(g):
    batch, length, width = 2, g.pick(17, 50), 64
    stream = g.input((batch * length, width))
    x = stream if g.miss else g.reshape(stream, (batch, length, width))
    for _ in range(2):
        rows = g.reshape(g.op("gelu", x), stream.shape)
        x = g.op("add", x, g.reshape(g.op("matmul", rows, g.parameter((width, width))), x.shape))
    return g.reshape(x, stream.shape)


@plant("keep-dims")
def reshape_of_reduction(g):
    x = g.input(g.shape(3, least=2))
    found = g.tap(g.op("max", x, dim_arg=[g.pick(2, -1)], keep_dim=False))
    return g.reshape(found, (math.prod(found.shape), 1) if g.miss else (*found.shape, 1))


def _image(g, batch, channels):
    x = g.input((1, 1, batch * 49, channels), "bf16")
    return g.tap(g.permute(g.reshape(x, (batch, 7, 7, channels)), (0, 3, 1, 2)))


@plant("reduce-first", always=False, since=2)
def reduction_of_channels_first(g):
    x = _image(g, g.pick(2, 3), g.pick(64, 96))
    x = g.op("cumsum", x, dim=3) if g.miss else x
    dims = g.pick((2, 3), (3,), (0, 2, 3), (0,), (1, 2))
    return g.op(g.pick("sum", "mean", "min"), x, dim_arg=dims, keep_dim=g.pick(True, False))


@plant("global-pool", always=False)
def reduction_over_pixels(g):
    x = _image(g, g.pick(8, 16), g.pick(256, 512))
    dims = (1, 2) if g.miss else (2, 3)
    return g.op(g.pick("sum", "mean", "max"), x, dim_arg=dims, keep_dim=g.pick(True, False))


@plant("page-layout", always=False)
def concat_of_odd_rows(g):
    batch = g.pick(2, 4)
    parts = [g.input((64, 64) if g.miss else (batch, g.pick(1, 49), 256)) for _ in range(2)]
    joined = g.concat(parts, len(parts[0].shape) - 2)
    return g.op("exp", g.reshape(joined, (math.prod(joined.shape[:-1]), joined.shape[-1])))


@plant("fold-pad", since=3)
def pad_before_window(g):
    fault, is_pool = g.fault("value", "channels"), g.pick(True, False)
    x = g.input((g.pick(1, 2), 32, g.pick(8, 9), 12), "bf16")
    sides = (0, 0, 0, 32 * (fault == "channels"), *g.pick((1, 1, 1, 1), (0, 1, 0, 1), (1, 0, 0, 0)))
    value = 0.5 if fault == "value" else -math.inf if is_pool else 0.0
    x = g.permute(g.tap(g.op("pad", x, padding=sides, value=value)), (0, 2, 3, 1))
    batch, height, width, channels = x.shape
    window = {"batch_size": batch, "input_height": height, "input_width": width}
    window |= {"kernel_size": (3, 3), "stride": (2, 2), "padding": (0, 0), "dilation": (1, 1)}
    x = g.reshape(x, (1, 1, batch * height * width, channels))
    if is_pool:
        return g.op("max_pool2d", x, channels=channels, ceil_mode=False, **window)
    weight = g.argument(Tensor((32, channels, 3, 3), "bf16", HOST), parameter=True)
    return g.op("conv2d", x, weight, in_channels=channels, out_channels=32, groups=1, **window)
