"""Small models for the tests of precision."""

import xdsl_ttnn
from xdsl_ttnn import Builder
from xdsl_ttnn.opmodel.arithmetic import PRODUCTS, arithmetic_of
from xdsl_ttnn.opmodel.unruled import MOVES


def mlp(syntax=4, rows=32, width=64, parameter=True):
    b = Builder(syntax=syntax)
    weight = b.parameter if parameter else b.input
    x = b.input((rows, width), name="x")
    up = b.matmul(x, weight((width, 2 * width), name="up.weight"), name="up")
    hidden = b.elementwise("relu", up, name="relu")
    down = b.matmul(hidden, weight((2 * width, width), name="down.weight"), name="down")
    joined = b.elementwise("add", x, down, name="join")
    return b.finish(b.matmul(joined, weight((width, width), name="head.weight"), name="head"))


def convolutions(syntax=4):
    b = Builder(syntax=syntax)
    x = b.flatten_image(b.input((1, 8, 8, 32), name="image"))
    x = b.elementwise("relu", b.conv2d(x, 32, 3, padding=1, name="first"))
    return b.finish(b.conv2d(x, 32, 3, padding=1, name="second"))


def calls(document):
    (program,) = xdsl_ttnn.programs(document)
    steps = (s for s in program.steps if s.call.results and s.call.kind not in MOVES)
    return {step.origin.name: step.call for step in steps if step.origin.name}


def forms(document):
    """By layer: its weights, its result's type, its fidelity, and whether it sums in f32."""
    found = {name: call for name, call in calls(document).items() if call.kind in PRODUCTS}
    return {
        name: (how.weights, call.results[0].dtype, how.fidelity, how.fp32)
        for name, call in found.items()
        for how in [arithmetic_of(call)]
    }
