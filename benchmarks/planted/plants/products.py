"""Matmuls and convolutions with a bias or an activation after them, and matmuls side by side."""

from benchmarks.planted.graph import plant
from benchmarks.planted.plants.formulas import commuted, spread
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor


def projected(g, x, width, bias=False, weight=None):
    """`x` times a parameter, which is stored either way round."""
    flipped, depth, dtype = g.pick(True, False), x.shape[-1], g.tensor(x).dtype
    w = (weight or g.parameter)((width, depth) if flipped else (depth, width), dtype)
    if bias:
        return g.op("linear", x, w, g.parameter((width,), dtype), transpose_b=flipped)
    return g.op("matmul", x, w, transpose_b=flipped)


@plant("matmul-bias")
def bias_after_matmul(g):
    fault, rows, width = g.fault("rows", "column", "batched"), g.size(2), g.size(2)
    x = g.input((2, rows, 64))
    if fault == "batched":
        y = g.op("matmul", x, g.input((2, 64, width)))
    else:
        y = g.tap(projected(g, g.pick(x, g.reshape(x, (2 * rows, 64))), width, g.pick(True, False)))
    y = g.reshape(y, (2, rows, width))
    bias = g.parameter({"rows": (1, rows, width), "column": (1, rows, 1)}.get(fault, (1, 1, width)))
    bias = spread(g, bias, y.shape)
    return g.op("subtract", y, bias) if g.pick(False, False, True) else commuted(g, "add", y, bias)


@plant("matmul-activation", always=False)
def activation_after_matmul(g):
    y = projected(g, g.input((g.pick(64, 96), 64)), g.pick(64, 96), g.pick(True, False))
    activated = g.op(
        g.pick("relu", "gelu", "sigmoid"), g.reshape(y, (2, y.shape[0] // 2, y.shape[1]))
    )
    return [activated, y] if g.miss else activated


def _convolved(g, height, depthwise=False):
    width, channels, kernel = 8, 32, (min(height, 3), 3)
    x = g.input((1, 1, height * width, channels), "bf16")
    shape = (channels, 1 if depthwise else channels, *kernel)
    weight = g.argument(Tensor(shape, "bf16", HOST), parameter=True)
    y = g.op(
        "conv2d", x, weight, batch_size=1, input_height=height, input_width=width,
        in_channels=channels, out_channels=channels, groups=channels if depthwise else 1,
        kernel_size=kernel, stride=(1, 1), dilation=(1, 1), padding=(kernel[0] // 2, 1),
    )  # fmt: skip
    return g.reshape(g.tap(y), (1, height, width, channels))


@plant("conv-bias")
def bias_after_convolution(g):
    y, fault = g.permute(_convolved(g, 4), (0, 3, 1, 2)), g.fault("input", "pixels")
    make = g.input if fault == "input" else g.parameter
    return commuted(g, "add", y, make((1, 1, 4, 8) if fault == "pixels" else (1, 32, 1, 1), "bf16"))


@plant("conv-activation")
def activation_after_convolution(g):
    y = _convolved(g, 1, depthwise=True) if g.miss else _convolved(g, 4, g.pick(True, False))
    return g.op("relu" if g.generation == 1 else g.pick("relu", "relu6", "sigmoid"), y)


@plant("merge-matmuls", always=False)
def narrow_products_of_one_operand(g):
    x, weight = g.input((32, 1024), "bf16"), g.input if g.miss else None
    return [projected(g, x, g.pick(32, 64), g.pick(True, False), weight) for _ in range(3)]


@plant("split-matmul", always=False)
def gate_and_up_as_one(g):
    x = g.input((g.pick(256, 512), 32), "bf16")
    y = projected(g, x, 512, g.pick(True, False))
    gate, up = (g.slice(y, (0, start), (x.shape[0], 256)) for start in (0, 256))
    result = g.op("multiply", g.op("sigmoid", gate), up)
    return [result, y] if g.miss else result


@plant("matmul-rows", always=False)
def last_token_of_a_product(g):
    users, tokens = g.pick(4, 8), g.pick(17, 32)
    y = projected(g, g.input((users * tokens, 64), "bf16"), 1024, g.pick(True, False))
    y = g.reshape(g.tap(y), (users, tokens, 1024))
    last = g.slice(y, (0, tokens - 1, 0), (users, 1, 1024))
    return [last, y] if g.miss else last
