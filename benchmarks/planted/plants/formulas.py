"""Norms, softmax and activations, spelled out in the ways that exporters do."""

import math

from benchmarks.planted.graph import plant
from xdsl_ttnn.dialects.generation import Syntax


def commuted(g, kind, a, b):
    return g.op(kind, *g.pick((a, b), (b, a)))


def number(g, value, like):
    """Fits `like`, as one element or as a whole tensor."""
    tensor = g.tensor(like)
    return g.number(value, g.pick((1,), (1,) * len(like.shape), like.shape), tensor.dtype)


def times(g, x, value):
    if g.pick(True, True, False):
        return commuted(g, "multiply", x, number(g, value, x))
    return g.op("divide", x, number(g, 1 / value, x))


def plus(g, x, value):
    return commuted(g, "add", x, number(g, value, x))


def minus(g, a, b):
    return g.op("subtract", a, b) if g.pick(True, False) else commuted(g, "add", a, g.op("neg", b))


def power(g, x, exponent):
    way = g.pick("product", "pow_tensor", "pow_scalar")
    if way == "pow_scalar" and g.has(way):
        return g.op(way, x, rhs=float(exponent))
    if way == "pow_tensor":
        return g.op(way, x, number(g, exponent, x))
    return g.op("multiply", x, x if exponent == 2 else g.op("multiply", x, x))


def reduced(g, kind, x, dim):
    """With the dimension kept, by the op or by a reshape."""
    kept = tuple(1 if i == dim % len(x.shape) else size for i, size in enumerate(x.shape))
    return g.reshape(g.op(kind, x, dim_arg=[dim], keep_dim=g.pick(True, False)), kept)


def spread(g, x, shape):
    """Broadcast by a repeat, or left to its user."""
    counts = [new // old for old, new in zip(x.shape, shape, strict=True)]
    return g.op("repeat", x, repeat_dims=counts) if g.pick(True, False) else x


def mean(g, x, dim=-1):
    if g.pick(True, False):
        return reduced(g, "mean", x, dim)
    return times(g, reduced(g, "sum", x, dim), 1 / x.shape[dim])


def needs(g, generation):
    """Moves a graph with no ops yet to a generation of the syntax that has the fused op."""
    g.generation = max(g.generation, generation)
    g.syntax = Syntax.numbered(g.generation)


def _over_root(g, x, variance):
    shifted = g.tap(plus(g, variance, 1e-5))
    way = g.pick("rsqrt", "divide", "reciprocal")
    root = g.op("rsqrt" if way == "rsqrt" else "sqrt", shifted)
    if way == "divide":
        return g.op("divide", x, spread(g, root, x.shape))
    root = g.op("reciprocal", root) if way == "reciprocal" else root
    return commuted(g, "multiply", x, spread(g, root, x.shape))


def _rows(g):
    """An input, and the same in the type that the formula works in."""
    shape = (*g.shape(g.pick(2, 3), least=2)[:-1], g.pick(33, 48, 64, 96))
    x = g.input(shape)
    return x, g.cast(x, g.pick(g.dtype, "f32"))


def _affine(g, y, bias=True):
    y = g.cast(y, g.dtype)
    if g.pick(True, False):
        y = g.reshape(y, (math.prod(y.shape[:-1]), y.shape[-1]))
    y = commuted(g, "multiply", y, g.parameter(y.shape[-1:]))
    return commuted(g, "add", y, g.parameter((1, y.shape[-1]))) if bias else y


@plant("mean")
def sum_over_count(g):
    x, dim = g.input(g.shape(3, least=3)), g.pick(1, -1)
    total = g.tap(reduced(g, "sum", x, dim))
    return times(g, total, 1 / (x.shape[dim] * (1.5 if g.miss else 1)))


@plant("rms-norm")
def rms_norm(g):
    needs(g, 2)
    (_, x), fault = _rows(g), g.fault("other", "axis", "cube")
    squares = power(g, g.input(x.shape, g.tensor(x).dtype) if fault == "other" else x, 2)
    squares = g.op("multiply", squares, g.op("abs", x)) if fault == "cube" else squares
    if fault == "axis":  # the statistic of a whole matrix
        squares = mean(g, squares, -2)
    return _affine(g, _over_root(g, x, mean(g, g.tap(squares))), bias=False)


@plant("rms-norm")
def l2_norm(g):
    needs(g, 2)
    _, x = _rows(g)
    return _over_root(g, x, reduced(g, "max" if g.miss else "sum", power(g, x, 2), -1))


@plant("layer-norm")
def layer_norm(g):
    needs(g, 2)
    (_, x), fault = _rows(g), g.fault("sum", "added", "uncentred")
    average = g.tap(times(g, mean(g, x), 2) if fault == "sum" else mean(g, x))
    wide = spread(g, average, x.shape)
    centred = g.op("add", x, wide) if fault == "added" else minus(g, x, wide)
    if g.miss or g.pick(True, False):
        variance = mean(g, power(g, x if fault == "uncentred" else centred, 2))
    else:
        variance = minus(g, mean(g, power(g, x, 2)), power(g, average, 2))
        variance = g.pick(variance, g.op("relu", variance))
    return _affine(g, _over_root(g, centred, variance))


@plant("layer-norm", always=False)
def layer_norm_of_channels(g):
    needs(g, 2)
    x = g.input((2, 48, g.size(5), g.size(5)))
    centred = minus(g, x, mean(g, x, 1))
    return _over_root(g, centred, mean(g, power(g, centred, 2), 2 if g.miss else 1))


@plant("norm-affine")
def weight_after_norm(g):
    needs(g, 2)
    x = g.input((g.size(2), 64))
    y = g.tap(g.op(g.pick("rms_norm", "layer_norm"), x, epsilon=1e-5))
    if g.miss:
        return g.op("multiply", y, g.parameter(g.pick(x.shape, (x.shape[0], 1))))
    return _affine(g, y, bias=g.pick(True, False))


@plant("narrow-norm")
def norm_in_f32(g):
    needs(g, 2)
    x = g.cast(g.input((g.size(), 64), "f32" if g.miss else "bf16"), "f32")
    kind = g.pick("rms_norm", "layer_norm", "softmax")
    attrs = {"dimension": -1, "numericStable": True} if kind == "softmax" else {"epsilon": 1e-5}
    return g.cast(g.tap(g.op(kind, x, **attrs)), "bf16")


def softmax(g, x, dim=-1, fault=None):
    if g.pick(True, True, False):
        x = minus(g, x, spread(g, reduced(g, "max", x, dim), x.shape))
    powers = g.tap(g.op("exp", x))
    summed = g.op("exp", g.op("neg", x)) if fault == "other" else powers
    total = reduced(g, "max" if fault == "max" else "sum", summed, dim)
    total = plus(g, total, 1) if fault == "one" else total
    if g.pick(True, False):
        return g.op("divide", powers, spread(g, total, x.shape))
    return commuted(g, "multiply", powers, g.op("reciprocal", total))


@plant("softmax")
def exp_over_sum(g):
    return softmax(g, g.input(g.shape(least=2)), -1, g.fault("other", "max", "one"))


def guarded(g, scores, weights, fault=None):
    """Zeros in the rows of `weights` in which every score is minus infinity."""
    hidden = g.op("eq", scores, number(g, -math.inf, scores))
    if fault == "any":
        dead = reduced(g, "max", hidden, -1)
    elif g.pick(True, False):
        dead = reduced(g, "min", hidden, -1)
    else:
        seen = reduced(g, g.pick("max", "sum"), g.op("logical_not", hidden), -1)
        dead = g.op("logical_not", seen)
    fill = number(g, 1 if fault == "ones" else 0, weights)
    return g.op("where", spread(g, dead, scores.shape), fill, weights)


def hiding_mask(g, shape, dtype):
    """Hides about half of the scores, and all of some rows."""
    some = g.op("add", g.input(shape, dtype), times(g, g.input((*shape[:-1], 1), dtype), 3))
    ones = (1,) * len(shape)
    seen = g.op("gt", some, g.number(0, ones, dtype))
    return g.op("where", seen, g.number(0, ones, dtype), g.number(-math.inf, ones, dtype))


@plant("safe-softmax")
def guarded_softmax(g):
    needs(g, 2)
    rows, fault = g.size(5), g.fault("any", "ones")
    scores = g.op("matmul", g.input((rows, 32)), g.input((32, 33)))
    if g.pick(True, False):
        scores = g.op("add", scores, hiding_mask(g, scores.shape, g.dtype))
    if g.miss:  # so that no row is left without a number
        scores = g.input(scores.shape)
    return guarded(g, scores, g.op("softmax", scores, dimension=-1, numericStable=True), fault)


@plant("sigmoid")
def over_one_plus_exp(g):
    x = g.input(g.shape())
    below = plus(g, g.tap(g.op("exp", g.op("neg", x))), 2 if g.miss else 1)
    return g.op("reciprocal", below) if g.pick(True, False) else g.op("divide", x, below)


@plant("silu")
def times_own_sigmoid(g):
    needs(g, 2)
    x = g.input(g.shape())
    gated = g.input(x.shape) if g.miss else x
    gate = g.op("sigmoid", times(g, gated, 1.702) if g.pick(True, False) else gated)
    return commuted(g, "multiply", x, g.tap(gate))


def _halved_product(g, x, gate):
    way = g.pick("x", "gate", "last", "sum")
    if way == "sum":
        half = times(g, x, 0.5)
        return commuted(g, "add", half, commuted(g, "multiply", half, gate))
    sides = {"x": x, "gate": plus(g, gate, 1)}
    sides = [times(g, side, 0.5) if key == way else side for key, side in sides.items()]
    whole = commuted(g, "multiply", *sides)
    return times(g, whole, 0.5) if way == "last" else whole


@plant("gelu")
def gelu_by_erf(g):
    x, fault = g.input(g.shape()), g.fault("scale", "other")
    inner = times(g, g.input(x.shape) if fault == "other" else x, 0.68 if fault else 0.5**0.5)
    return _halved_product(g, x, g.tap(g.op("erf", inner)))


@plant("gelu")
def gelu_by_tanh(g):
    fault = g.fault("f32", "cubic")
    x, cubic = g.input(g.shape(), "f32" if fault == "f32" else "bf16"), 0.044715
    cubic *= 2 if fault == "cubic" else 1
    if g.pick(True, False):
        inner = commuted(g, "add", x, times(g, power(g, x, 3), cubic))
    else:
        inner = commuted(g, "multiply", x, plus(g, times(g, power(g, x, 2), cubic), 1))
    return _halved_product(g, x, g.tap(g.op("tanh", times(g, inner, math.sqrt(2 / math.pi)))))
