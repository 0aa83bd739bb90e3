"""What depends only on parameters."""

from benchmarks.planted.graph import plant


@plant("const-eval")
def function_of_parameters(g):
    shape = g.shape()
    w = (g.input if g.miss else g.parameter)(shape)
    return g.op("subtract", g.input(shape), g.tap(g.op("tanh", g.tap(g.op("sin", w)))))
