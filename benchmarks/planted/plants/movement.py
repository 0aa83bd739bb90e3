"""Neighbouring reshapes, permutes, slices and concats."""

import math

from benchmarks.planted.graph import plant


def _between(g, value):
    return g.op("softmax", value, dimension=-1) if g.miss else g.tap(value)


@plant("merge-reshapes")
def two_reshapes(g):
    x = g.input(g.shape(4, least=2))
    middle = _between(g, g.reshape(x, (math.prod(x.shape[:2]), *x.shape[2:])))
    return g.reshape(middle, g.pick(x.shape, (math.prod(x.shape[:3]), x.shape[3])))


@plant("merge-permutes", since=2)
def two_permutes(g):
    x = g.input(g.shape(g.pick(3, 4), least=2))
    first = g.permute(x, g.order(len(x.shape)))
    if g.miss:
        first = g.op("cumsum", first, dim=0)
    second = g.pick("permute", "transpose")
    if second == "transpose":
        return g.op("transpose", g.tap(first), dim0=g.pick(0, -2), dim1=-1)
    return g.permute(g.tap(first), g.order(len(x.shape)))


@plant("merge-slices", always=False)
def two_slices(g):
    x = g.input((g.size(17), 64))
    ends, steps = (x.shape[0] - 1, 60), (1, g.pick(1, 2))
    first = _between(g, g.op("slice_static", x, begins=(2, 4), ends=ends, step=steps))
    return g.op("slice_static", first, begins=(1, 3), ends=(9, 20), step=(g.pick(1, 3), 1))


@plant("merge-slices", always=False)
def slice_of_concat(g):
    rows, sizes = g.size(), [g.size(3) for _ in range(3)]
    joined = g.tap(g.concat([g.op("exp", g.input((rows, size))) for size in sizes], g.pick(1, -1)))
    start = sizes[0] - 1 if g.miss else sizes[0] + g.pick(0, 1)
    return g.slice(joined, (0, start), (rows, sizes[1] - 1 if g.pick(0, 1) else 2))


@plant("merge-slices")
def slice_inside_padding(g):
    x = g.op("exp", g.input((g.size(2), g.size(2))))
    padded = g.tap(g.op("pad", x, padding=(0, g.size(), 0, g.size()), value=2.0))
    return g.slice(padded, (0, 0), (x.shape[0] + g.miss, x.shape[1]))


@plant("merge-slices", always=False)
def concat_of_slices(g):
    x, cut = g.op("exp", g.input((g.size(), 64))), g.pick(5, 32)
    parts = [g.slice(x, (0, a), (x.shape[0], b - a)) for a, b in ((0, cut), (cut, g.pick(40, 64)))]
    return g.concat([g.tap(part) for part in parts[:: -1 if g.miss else 1]], 1)


@plant("merge-concats", always=False)
def concat_of_concat(g):
    a, b = (g.input((32, 32)) for _ in range(2))
    inner = g.tap(g.concat([a, b], int(g.miss)))
    return g.concat([inner, g.input((g.pick(32, 64), inner.shape[1]))], 0)
