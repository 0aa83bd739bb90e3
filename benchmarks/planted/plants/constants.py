"""What depends only on parameters."""

from benchmarks.planted.graph import plant
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.convolution import Convolution


@plant("const-eval")
def function_of_parameters(g):
    shape = g.shape()
    w = (g.input if g.miss else g.parameter)(shape)
    return g.op("subtract", g.input(shape), g.tap(g.op("tanh", g.tap(g.op("sin", w)))))


def convolution(g, image=None, kernel=None, stride=1, weights=None, activation=None, **window):
    """From NCHW to NCHW, as an importer writes it."""
    batch, channels, height, width = image or (g.pick(1, 2), g.pick(8, 16), 6, g.pick(5, 8))
    x = g.permute(g.input((batch, channels, height, width)), (0, 2, 3, 1))
    kernel, outputs = kernel or g.pick((1, 1), (3, 3), (1, 3)), g.pick(8, 16, 24)
    groups = g.pick(1, 1, 2) if channels % 2 == 0 and stride == 1 else 1
    shapes = [(outputs, channels // groups, *kernel), (1, 1, 1, outputs)][: g.pick(1, 2)]
    raw = [g.argument(Tensor(s, g.dtype, HOST), parameter=weights != "input") for s in shapes]
    fused = Record("unary_with_param", op_type=activation)
    y = g.op(
        "conv2d",
        g.reshape(x, (1, 1, batch * height * width, channels)),
        *raw,
        batch_size=batch,
        input_height=height,
        input_width=width,
        in_channels=channels,
        out_channels=outputs,
        groups=groups,
        kernel_size=kernel,
        stride=(stride, stride),
        conv2d_config=activation and Record("conv2d_config", activation=fused),
        **{"padding": (kernel[0] // 2, kernel[1] // 2), "dilation": (1, 1), **window},
    )
    size = Convolution(g.steps[-1].call).output_image
    return g.permute(g.reshape(g.tap(y), (batch, *size, outputs)), (0, 3, 1, 2))


def _batch_norm(g, x, statistics=None):
    shape, make = (1, x.shape[1], 1, 1), g.input if statistics == "input" else g.parameter
    affine = [g.pick(g.parameter(shape), None), g.pick(g.parameter(shape), None)]
    return g.op("batch_norm_inference", x, make(shape), g.parameter(shape), *affine, epsilon=0.01)


@plant("fold-batch-norm", since=2)
def norm_of_convolution(g):
    fault = g.fault("statistics", "axis")
    x = convolution(g)
    x = g.permute(x, (0, 2, 1, 3)) if fault == "axis" else x
    return _batch_norm(g, x, "input" if fault == "statistics" else None)


@plant("fold-batch-norm", always=False, since=2)
def norm_that_cannot_fold(g):
    x = convolution(g, **g.pick({"activation": "relu"}, {"weights": "input"}))
    return g.permute(_batch_norm(g, x, "input" if g.miss else None), (0, 2, 3, 1))


def _product(g, x, fault):
    outputs, transposed = g.size(2), g.pick(True, False)
    shape = (x.shape[-1], outputs)[:: -1 if transposed else 1]
    weight = (g.input if fault == "weights" else g.parameter)(shape)
    bias = g.pick(None, g.parameter(g.pick((outputs,), (1, outputs))))
    rest = {"transpose_b": transposed, "activation": "sigmoid" if fault == "activation" else None}
    return g.op("linear", x, weight, bias, **rest) if bias else g.op("matmul", x, weight, **rest)


def _scaled(g, x, dim, fault):
    """By a number, or along a dimension. The fault `axis` scales along two."""
    dims = [-1, -2] if fault == "axis" else [dim]
    shape = [size if i in dims else 1 for i, size in enumerate(x.shape, -len(x.shape))]
    factor = g.op("exp", (g.input if fault == "factor" else g.parameter)(shape))
    factor = factor if fault in ("axis", "factor") else g.pick(factor, g.number(0.375, x.shape))
    kind = g.pick("multiply", "divide")
    return g.op(kind, *g.pick((x, factor), (factor, x)) if kind == "multiply" else (x, factor))


@plant("fold-scale", since=2)
def scale_after_product(g):
    fault = g.fault("weights", "activation", "axis", "factor")
    return _scaled(g, g.tap(_product(g, g.input(g.shape(least=2)), fault)), -1, fault)


@plant("fold-scale")
def scale_before_product(g):
    fault = g.fault("weights", "axis", "factor")
    return _product(g, g.tap(_scaled(g, g.input(g.shape(least=2)), -1, fault)), fault)


@plant("fold-scale")
def scale_after_convolution(g):
    fault = g.fault("activation", "axis")
    x = convolution(g, activation="relu" if fault == "activation" else None)
    return _scaled(g, x, -3, fault)


@plant("merge-constants")
def two_in_a_row(g):
    kind, x = g.pick("add", "multiply"), g.input(g.shape(least=2))
    first = g.tap(g.op(kind, g.parameter((x.shape[-1],)), x))
    return g.op(kind, first, g.parameter((x.shape[-2], 1) if g.miss else g.pick((1,), x.shape)))


@plant("fold-stride", always=False)
def first_convolution(g):
    kernel, stride, padding = g.pick(
        (7, 2, 3), (3, 2, 1), (16, 16, 0), (8, 8, 0), (7, 4, 3), (4, 2, 1)
    )
    sides = g.pick((padding, padding), (padding,) * 4)
    image = g.pick(1, 2), 32 if g.miss else 3, 64, g.pick(64, 96)
    return convolution(g, image, (kernel, kernel), stride, padding=sides)
