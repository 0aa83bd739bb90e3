"""Random reshapes, permutes, concats, slices, pads, repeats and embeddings."""

import math

from benchmarks.draws import common
from benchmarks.draws.common import chance, log_uniform, weighted
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import TILE, Tensor

MOST_ELEMENTS = 1 << 22
PROPOSED_SHARE = 0.3


def draw(rng, chip):
    op = weighted(rng, OPS)
    tiled = chance(rng, 0.75)
    dtype = common.dtype(rng, tiled)
    kind, attrs, shapes, result_shape = op(rng, common.shape(rng, most_elements=MOST_ELEMENTS))
    share = weighted(rng, {0: 6, 1: 3, 0.5: 1})
    operands = [common.tensor(rng, shape, dtype, chip, tiled, share) for shape in shapes]
    result = common.tensor(rng, result_shape, dtype, chip, tiled, 0.35)
    if kind == "embedding":
        operands, result = embedding_tensors(rng, chip, shapes, result)
    elif kind == "concat" and dtype == "bf16" and not share and chance(rng, 0.15):
        operands = [x.at(common.interleaved(rng, chance(rng, 0.5))) for x in operands]
    call = Call(kind, Record(**attrs), tuple(operands), (result,))
    if not chance(rng, PROPOSED_SHARE):
        return call
    call = common.proposed(rng, call, chip)
    if chance(rng, 0.2):
        (result,) = call.results
        elsewhere = common.placement(rng, result.shape, chip, result.tiled)
        return call._replace(results=(result.at(elsewhere),))
    return call


def axis_of(rng, shape):
    """An axis, and one of its two spellings."""
    axis = rng.randrange(len(shape))
    return axis, axis - len(shape) * chance(rng, 0.3)


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def factors(rng, number, count):
    sizes = []
    for _ in range(count - 1):
        divisors = [d for d in range(1, min(number, 4096) + 1) if number % d == 0]
        whole_tiles = [d for d in divisors if d % TILE == 0]
        sizes.append(rng.choice(whole_tiles if whole_tiles and chance(rng, 0.5) else divisors))
        number //= sizes[-1]
    return (number, *reversed(sizes))


def reshape(rng, shape):
    kept = min(len(shape), weighted(rng, {0: 5, 1: 3, 2: 2}))
    outer, inner = shape[: len(shape) - kept], shape[len(shape) - kept :]
    new_shape = (*factors(rng, math.prod(outer), rng.randint(1, 5 - kept)), *inner)
    if math.prod(shape) == 1 and chance(rng, 0.5):
        new_shape = ()
    if chance(rng, 0.5):
        shape, new_shape = new_shape, shape
    return "reshape", {"shape": new_shape}, [shape], new_shape


def permute(rng, shape):
    order = tuple(rng.sample(range(len(shape)), len(shape)))
    return "permute", {"permutation": order}, [shape], tuple(shape[axis] for axis in order)


def transpose(rng, shape):
    (a, dim0), (b, dim1) = axis_of(rng, shape), axis_of(rng, shape)
    swapped = resized(resized(shape, a, shape[b]), b, shape[a])
    return "transpose", {"dim0": dim0, "dim1": dim1}, [shape], swapped


def concat(rng, shape):
    axis, dim = axis_of(rng, shape)
    count = weighted(rng, {1: 0.2, 2: 10, 3: 3, 4: 3, 8: 1, 20: 0.2, 50: 0.2})
    most = max(shape[axis], 4)
    sizes = [
        shape[axis] if chance(rng, 0.5) else common.dimension(rng, most, aligned=0.9)
        for _ in range(count)
    ]
    shapes = [resized(shape, axis, size) for size in sizes]
    return "concat", {"dim": dim}, shapes, resized(shape, axis, sum(sizes))


def slice_static(rng, shape):
    bounds = []
    for size in shape:
        begin, end, step = 0, size, 1
        if chance(rng, 0.5):
            unit = TILE if chance(rng, 0.7) else 1
            begin = rng.randrange(size) // unit * unit
            end = min(size, begin + common.dimension(rng, size))
            step = weighted(rng, {1: 15, 2: 1, 3: 0.3})
        bounds.append((begin, end, step))
    attrs = dict(zip(("begins", "ends", "step"), zip(*bounds, strict=True), strict=True))
    return "slice_static", attrs, [shape], tuple(len(range(*bound)) for bound in bounds)


def pad(rng, shape):
    def amount(size, probability):
        if not chance(rng, probability):
            return 0
        return -size % TILE if size > 8 and chance(rng, 0.4) else log_uniform(rng, 1, 2 + size)

    front = 0.4 * chance(rng, 0.25)
    pairs = [(amount(size, front), amount(size, 0.5)) for size in shape]
    attrs = {"padding": sum(pairs, ()), "value": 0.0, "use_multicore": chance(rng, 0.7)}
    return "pad", attrs, [shape], tuple(n + sum(pair) for n, pair in zip(shape, pairs, strict=True))


def repeat(rng, shape):
    grown = (1, *shape) if chance(rng, 0.1) else shape
    counts = tuple(log_uniform(rng, 2, 8) if chance(rng, 0.35) else 1 for _ in grown)
    result = tuple(size * count for size, count in zip(grown, counts, strict=True))
    return "repeat", {"repeat_dims": counts}, [shape], result


def repeat_interleave(rng, shape):
    (axis, dim), count = axis_of(rng, shape), log_uniform(rng, 1, 70)
    result = resized(shape, axis, shape[axis] * count)
    return "repeat_interleave", {"repeats": count, "dim": dim}, [shape], result


def embedding(rng, _shape):
    indices = common.dimension(rng, 1024)
    indices = (indices,) if chance(rng, 0.3) else (log_uniform(rng, 1, 8), indices)
    table = log_uniform(rng, 1, 20_000), common.dimension(rng, 12_000)
    return "embedding", {}, [indices, table], (*indices, table[1])


def embedding_tensors(rng, chip, shapes, result):
    index_dtype = weighted(rng, {"u32": 10, "bf16": 1, "si32": 1})
    indices = Tensor(shapes[0], index_dtype, common.interleaved(rng, chance(rng, 0.15)))
    tiled = chance(rng, 0.25)
    dtype = "bf16" if chance(rng, 0.85) else common.dtype(rng, tiled)
    table = common.tensor(rng, shapes[1], dtype, chip, tiled, sharded_share=0.03)
    return [indices, table], result._replace(dtype="bf16") if chance(rng, 0.8) else result


OPS = {
    reshape: 5,
    permute: 4,
    transpose: 2,
    concat: 4,
    slice_static: 3,
    pad: 2,
    repeat: 2,
    repeat_interleave: 1,
    embedding: 1.5,
}
