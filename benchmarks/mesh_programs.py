"""Annotated programs for communication.py. Each is its IR and its shardings by name."""

import random

from xdsl_ttnn import Builder, Mesh
from xdsl_ttnn.hardware.tensor import Tensor

LINE, GRID = Mesh.of({"x": 8}), Mesh.of({"x": 2, "y": 4})
CUBE = Mesh.of({"x": 2, "y": 2, "z": 2})


class Program(Builder):
    """Splits are words, one for each dimension: `xy .` splits rows over x and y."""

    def __init__(self, mesh):
        super().__init__()
        self.mesh, self.shardings = mesh, {}

    def split(self, name, words):
        self.shardings[name] = self.mesh.split(*(tuple(word.strip(".")) for word in words.split()))

    def given(self, shape, words, dtype="f32"):
        name = f"input{len(self.shardings)}"
        self.split(name, words)
        return self.input(shape, dtype, name=name)

    def done(self, result, words):
        self.split("return", words)
        return self.finish(result), self.shardings


def reshard(mesh, source, target):
    p = Program(mesh)
    return p.done(p.given((64,) * len(source.split()), source), target)


def matmul(mesh, left, right, result, sizes=(128, 256, 64)):
    p, (m, k, n) = Program(mesh), sizes
    return p.done(p.matmul(p.given((m, k), left), p.given((k, n), right)), result)


def row_parallel_linear():
    p = Program(LINE)
    x, weight, bias = p.given((3, 40, 56), ". . x"), p.given((56, 7), "x ."), p.given((7,), ".")
    return p.done(p.matmul(x, weight, bias), ". x .")


def reduction(kind, source, dims, result):
    p = Program(GRID)
    x = p.given((32, 64, 16), source)
    shape = [size for dim, size in enumerate(x.shape) if dim not in dims]
    return p.done(p.op(kind, [x], shape, dim_arg=dims, keep_dim=False), result)


def normalized(kind):
    p = Program(GRID)
    x = p.given((64, 512), "x y")
    y = p.softmax(x) if kind == "softmax" else p.op(kind, [x], x.shape, epsilon=1e-5)
    return p.done(y, "x y")


def elementwise(left, right, shape=(64, 64)):
    p = Program(GRID)
    return p.done(p.elementwise("add", p.given((64, 64), left), p.given(shape, right)), left)


def embedding(table):
    p = Program(GRID)
    operands = [p.given((8, 16), "x .", "u32"), p.given((1024, 64), table)]
    return p.done(p.op("embedding", operands, Tensor((8, 16, 64), "f32")), "x . .")


def convolution(image, weight, result, batch=8):
    p = Program(GRID)
    x = p.flatten_image(p.given((batch, 16, 16, 32), image))
    window = {"kernel_size": (3, 3), "stride": (1, 1), "padding": (1, 1), "dilation": (1, 1)}
    sizes = {"batch_size": batch, "input_height": 16, "input_width": 16, "groups": 1}
    operands = [x, p.given((64, 32, 3, 3), weight)]
    y = p.op(
        "conv2d",
        operands,
        (1, 1, batch * 256, 64),
        in_channels=32,
        out_channels=64,
        **window,
        **sizes,
    )
    return p.done(p.reshape(y, (batch, 16, 16, 64)), result)


def pool(split):
    p = Program(GRID)
    y = p.max_pool2d(p.flatten_image(p.given((8, 16, 16, 32), split)), 3, stride=2, padding=1)
    return p.done(p.reshape(y, (8, 8, 8, 32)), split)


def flattened(split):
    p = Program(GRID)
    rows = p.reshape(p.given((8, 32, 128), split), (256, 128))
    return p.done(p.reshape(p.matmul(rows, p.given((128, 64), ". .")), (8, 32, 64)), split)


def reshape(before, source, after, result):
    p = Program(GRID)
    return p.done(p.reshape(p.given(before, source), after), result)


def sliced(split):
    p = Program(GRID)
    x = p.given((64, 64), split)
    return p.done(
        p.op("slice_static", [x], (64, 32), begins=(0, 0), ends=(64, 32), step=(1, 1)), split
    )


def joined(split):
    p = Program(GRID)
    return p.done(p.concat([p.given((64, 64), split), p.given((64, 64), split)], 1), split)


def mlp(p, x, up, down):
    hidden = p.elementwise("relu", p.matmul(x, p.given((128, 512), up)))
    return p.matmul(hidden, p.given((512, 128), down))


def perceptron(tokens, up, down):
    p = Program(GRID)
    return p.done(mlp(p, p.given((64, 128), tokens), up, down), tokens)


def transformer(tokens, columns, rows):
    p = Program(GRID)
    x = p.given((8, 32, 128), tokens)
    h = p.rms_norm(x, p.given((128,), "."))
    projected = [p.matmul(h, p.given((128, 128), columns)) for _ in "qkv"]
    heads = [p.permute(p.reshape(each, (8, 32, 4, 32)), (0, 2, 1, 3)) for each in projected]
    y = p.op("scaled_dot_product_attention", heads, heads[0].shape, is_causal=True)
    y = p.reshape(p.permute(y, (0, 2, 1, 3)), x.shape)
    x = p.elementwise("add", x, p.matmul(y, p.given((128, 128), rows)))
    y = mlp(p, p.rms_norm(x, p.given((128,), ".")), columns, rows)
    return p.done(p.elementwise("add", x, y), tokens)


def drawn(seed):
    """A few ops on matrices, with random annotations on the arguments and the result."""
    rng, p = random.Random(seed), Program(GRID)

    def words():
        return rng.choice([". .", "x .", "y .", ". x", ". y", "x y", "y x", "xy .", ". xy", "yx ."])

    x = p.given((64, 128), words())
    for _ in range(rng.randint(2, 5)):
        kind = rng.choice(["matmul", "matmul", "add", "softmax", "permute", "center"])
        if kind == "matmul":
            x = p.matmul(x, p.given((x.shape[1], rng.choice((32, 64, 256))), words()))
        elif kind == "add":
            x = p.elementwise("add", x, p.given(x.shape, words()))
        elif kind == "center":
            x = p.elementwise("subtract", x, p.reduce("mean", x, rng.randrange(2)))
        else:
            x = p.softmax(x) if kind == "softmax" else p.permute(x, (1, 0))
    return p.done(x, words())


PROGRAMS = {
    "gather one axis": (reshard, GRID, "x y", "x ."),
    "gather both axes": (reshard, GRID, "x y", ". ."),
    "move an axis": (reshard, LINE, "x .", ". x"),
    "swap two axes": (reshard, GRID, "x y", "y x"),
    "replace an axis": (reshard, GRID, "x .", "y ."),
    "reorder the axes of a dimension": (reshard, GRID, "xy .", "yx ."),
    "rotate three axes": (reshard, CUBE, "x y z", "y z x"),
    "column-parallel matmul": (matmul, LINE, ". .", ". x", ". ."),
    "row-parallel matmul": (matmul, LINE, ". x", "x .", ". ."),
    "matmul split on both axes": (matmul, GRID, "x y", "x y", "x y"),
    "matmul contracted on both axes": (matmul, GRID, ". xy", "xy .", ". ."),
    "matmul on three axes": (matmul, CUBE, "x y", "y z", "x z"),
    "linear, result split": (row_parallel_linear,),
    "sum over one axis": (reduction, "sum", "x y .", (1,), "x ."),
    "mean over two axes": (reduction, "mean", "x y .", (0, 1), "."),
    "max, result split": (reduction, "max", "x y .", (1,), "x y"),
    "softmax of split rows": (normalized, "softmax"),
    "rms_norm of split rows": (normalized, "rms_norm"),
    "layer_norm of split rows": (normalized, "layer_norm"),
    "add with a broadcast": (elementwise, "x y", "x .", (64, 1)),
    "add in conflict": (elementwise, "y .", ". y"),
    "embedding split by rows": (embedding, "y ."),
    "embedding split by columns": (embedding, ". y"),
    "convolution by image and output": (convolution, "x . . .", "y . . .", "x . . y"),
    "convolution by input channel": (convolution, "x . . y", ". y . .", "x . . ."),
    "convolution by image row": (convolution, "x y . .", ". . . .", "x y . .", 2),
    "convolution by row, many images": (convolution, "x y . .", ". . . .", "x y . .", 8),
    "convolution by row alone": (convolution, ". xy . .", ". . . .", ". xy . .", 3),
    "pool by row": (pool, "x y . ."),
    "matmul of flattened sequences": (flattened, "x y ."),
    "reshape that merges": (reshape, (8, 16, 64), "x y .", (128, 64), "xy ."),
    "reshape that divides an axis": (reshape, (128, 64), "y .", (2, 64, 64), "x . ."),
    "slice of a whole dimension": (sliced, "xy ."),
    "slice of a split dimension": (sliced, "x y"),
    "concat on a whole dimension": (joined, "xy ."),
    "concat on a split dimension": (joined, "x y"),
    "MLP, tensor-parallel": (perceptron, "x .", ". y", "y ."),
    "MLP, all weights split": (perceptron, "x y", "x y", "y x"),
    "transformer, data by tensor": (transformer, "x . .", ". y", "y ."),
    "transformer, sequence-parallel": (transformer, "x y .", ". y", "y ."),
    "transformer, fully sharded": (transformer, "xy . .", "xy .", "xy ."),
}
