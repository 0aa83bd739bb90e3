"""Seeded fork-join graphs over the op model's ops, sized to put L1 under pressure."""

import math
import random

from xdsl_ttnn import Builder
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.builder import Value

UNARY = "relu", "gelu", "sigmoid", "tanh", "neg", "silu", "abs", "cos"
BINARY = "add", "multiply", "subtract", "maximum"
# Batch, height and width of an image, whose pixels are the rows of every tensor of a graph.
SMALL_IMAGES = (1, 8, 8), (2, 7, 7), (1, 16, 16), (2, 16, 8)
LARGE_IMAGES = (8, 28, 28), (4, 64, 64), (8, 56, 56), (2, 50, 50), (8, 64, 64), (1, 32, 32)
SMALL_WIDTHS, LARGE_WIDTHS = (32, 64, 96), (64, 160, 256, 512, 768)


class Generator:
    def __init__(self, seed, large, syntax=None):
        self.rng = rng = random.Random(seed)
        arch, drawn = rng.choice(["wormhole_b0", "blackhole"]), rng.choice([2, 3, 4])
        self.builder = Builder(arch, syntax=syntax or drawn)
        self.image = rng.choice(LARGE_IMAGES if large else SMALL_IMAGES)
        self.widths = LARGE_WIDTHS if large else SMALL_WIDTHS
        self.rows = math.prod(self.image)
        self.values = [self.builder.input(self.shape(rng.choice(self.widths)))]
        self.unused = set(self.values)

    def shape(self, width):
        return 1, 1, self.rows, width

    def pick(self, width=None):
        """Mostly a recent value, which makes chains; sometimes an old one, which makes forks."""
        fitting = [value for value in self.values if width in (None, value.shape[-1])]
        value = self.rng.choice(fitting if self.rng.random() < 0.4 else fitting[-2:])
        self.unused.discard(value)
        return value

    def build(self, steps):
        for _ in range(steps):
            (step,) = self.rng.choices(list(STEPS), list(STEPS.values()))
            self.values.append(step(self, self.pick()))
            self.unused.add(self.values[-1])
        return self.builder.finish(*sorted(self.unused, key=lambda value: value.number))

    def unary(self, x):
        return self.builder.elementwise(self.rng.choice(UNARY), x)

    def join(self, x):
        return self.builder.elementwise(self.rng.choice(BINARY), x, self.pick(x.shape[-1]))

    def bias(self, x):
        return self.builder.elementwise("add", x, self.builder.parameter((1, 1, 1, x.shape[-1])))

    def select(self, x):
        other, b = self.pick(x.shape[-1]), self.builder
        return b.elementwise("where", b.elementwise("gt", x, other), x, other)

    def product(self, x):
        width, b = self.rng.choice(self.widths), self.builder
        bias = b.parameter((1, width)) if self.rng.random() < 0.3 else None
        return b.matmul(x, b.parameter((x.shape[-1], width)), bias)

    def normalize(self, x):
        kind = self.rng.choice(["softmax", "rms_norm", "layer_norm"])
        if kind == "softmax":
            return self.builder.softmax(x)
        return self.builder.op(
            kind, [x, self.builder.parameter(x.shape[-1:])], x.shape, epsilon=1e-5
        )

    def centre(self, x):
        kind, dim = self.rng.choice(["mean", "max", "min"]), self.rng.choice([2, 3])
        return self.builder.elementwise("subtract", x, self.builder.reduce(kind, x, dim))

    def concat(self, x):
        other = self.pick()
        joined = self.builder.concat([x, other], 3)
        return joined if joined.shape[-1] <= max(self.widths) else self.narrow(joined)

    def narrow(self, x):
        width = self.rng.choice([w for w in self.widths if w <= x.shape[-1]])
        start = self.rng.choice([0, x.shape[-1] - width])
        bounds = {"begins": (0, 0, 0, start), "ends": (*self.shape(start + width),)}
        return self.builder.op("slice_static", [x], self.shape(width), **bounds, step=(1, 1, 1, 1))

    def widen(self, x):
        if 2 * x.shape[-1] > max(self.widths):
            return self.narrow(x)
        shape, b = self.shape(2 * x.shape[-1]), self.builder
        if self.rng.random() < 0.5:
            return b.op("repeat", [x], shape, repeat_dims=(1, 1, 1, 2))
        padding = (0, 0, 0, 0, 0, 0, 0, x.shape[-1])
        return b.op("pad", [x], shape, padding=padding, value=0.0, use_multicore=True)

    def shuffle(self, x):
        b, (batch, height, width) = self.builder, self.image
        split = b.reshape(
            x, self.rng.choice([self.image, (batch, 1, height * width)]) + x.shape[-1:]
        )
        order = self.rng.choice([(0, 2, 1, 3), (0, 1, 3, 2), (1, 0, 2, 3)])
        turned = self.unary(b.permute(split, order))
        return b.reshape(b.permute(turned, order), x.shape)

    def in_f32(self, x):
        b = self.builder
        wide = self.unary(b.op("typecast", [x], Tensor(x.shape, "f32")))
        return b.op("typecast", [wide], Tensor(x.shape, "bf16"))

    def attend(self, x):
        b, heads = self.builder, x.shape[-1] // 32
        batch = self.image[0] * self.image[1]
        split = b.permute(b.reshape(x, (batch, self.image[2], heads, 32)), (0, 2, 1, 3))
        mixed = b.op("scaled_dot_product_attention", [split] * 3, split.shape, is_causal=True)
        return b.reshape(
            b.op("concatenate_heads", [mixed], (batch, self.image[2], heads * 32)), x.shape
        )

    def window(self, kernel):
        sizes = dict(zip(("batch_size", "input_height", "input_width"), self.image, strict=True))
        square = {"kernel_size": kernel, "stride": 1, "padding": kernel // 2, "dilation": 1}
        return sizes | {key: (size, size) for key, size in square.items()}

    def convolve(self, x):
        kernel, width = self.rng.choice([1, 3]), self.rng.choice(self.widths[:3])
        weights = Tensor((width, x.shape[-1], kernel, kernel), "bf16", HOST)
        return self.builder.op(
            "conv2d",
            [x, Value(*self.builder._main.argument(weights))],
            self.shape(width),
            **self.window(kernel),
            in_channels=x.shape[-1],
            out_channels=width,
            groups=1,
            conv2d_config=Record("conv2d_config", weights_dtype="bf16"),
        )

    def pool(self, x):
        rows = Tensor(x.shape, "bf16", dram(tiled=False))
        attrs = self.window(3) | {"channels": x.shape[-1], "ceil_mode": False}
        return self.builder.to_layout(self.builder.op("max_pool2d", [x], rows, **attrs), tiled=True)

    def unruled(self, x):
        return self.builder.op("cumsum", [x], x.shape, dim=3)


STEPS = {
    Generator.unary: 4,
    Generator.join: 7,
    Generator.bias: 1,
    Generator.select: 0.5,
    Generator.product: 4,
    Generator.normalize: 2,
    Generator.centre: 1,
    Generator.concat: 1.5,
    Generator.narrow: 0.5,
    Generator.widen: 0.5,
    Generator.shuffle: 1,
    Generator.in_f32: 0.5,
    Generator.attend: 0.5,
    Generator.convolve: 2,
    Generator.pool: 0.5,
    Generator.unruled: 0.3,
}


def generate(seed, steps=12, large=True, syntax=None):
    """Large graphs have tensors of up to 800 KB a core; small ones are quick to simulate."""
    return Generator(seed, large, syntax).build(steps)
