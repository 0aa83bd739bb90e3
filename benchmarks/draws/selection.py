"""Random gathers, scatters, sorts and topks."""

from benchmarks.draws import common
from benchmarks.draws.common import chance, log_uniform, weighted
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.ops import view


def _shape(rng):
    """With the dimension to select along: now and then a row as long as a vocabulary."""
    if chance(rng, 0.25):
        width = rng.choice((2 ** rng.randint(11, 17), log_uniform(rng, 2000, 140_000)))
        return (*(1,) * rng.randint(0, 2), common.dimension(rng, 64), width), -1
    shape = common.shape(rng, most_elements=1 << 18, aligned=0.5)
    return shape, -1 if chance(rng, 0.4) else rng.randrange(-len(shape), len(shape))


def _index_shape(rng, shape, dim):
    sizes = [rng.randint(1, size) if chance(rng, 0.2) else size for size in shape]
    sizes[dim] = log_uniform(rng, 1, min(2 * shape[dim], 4096))
    return tuple(sizes)


def draw(rng, chip):
    kind = rng.choice(("gather", "scatter", "sort", "topk"))
    (shape, dim), tiled = _shape(rng), chance(rng, 0.9 if kind in ("sort", "topk") else 0.65)
    dtypes = {"bf16": 14, "f32": 3, "si32": 1, "u32": 1, "u16": 1, "bfp_bf8": 0.5, "u8": 0.2}
    dtype, attrs = common.dtype(rng, tiled, dtypes), Record(dim=dim)

    def tensor(shape, dtype):
        pages = tiled ^ (not dtype.startswith("bfp") and chance(rng, 0.04))
        return common.tensor(rng, shape, dtype, chip, pages, 0.01)

    operands = [tensor(shape, dtype)]
    if kind == "topk":
        attrs = Record(dim=dim, k=log_uniform(rng, 1, min(shape[dim], 160)))
    elif kind == "sort":
        attrs = Record(dim=dim, descending=chance(rng, 0.5), stable=chance(rng, 0.03))
    else:
        places = _index_shape(rng, shape, dim)
        operands.append(tensor(places, weighted(rng, {"u32": 6, "u16": 3, "si32": 1})))
    if kind == "scatter":
        spare = rng.choice((0, 0, 0, 3))
        operands.append(tensor(tuple(size + spare for size in places), dtype))
        attrs = Record(dim=dim, scatter_reduce_type=rng.choice(("invalid", "sum", "prod")))
    call, where = Call(kind, attrs, tuple(operands), ()), common.interleaved(rng, operands[0].tiled)
    return call._replace(results=tuple(result.at(where) for result in view(call).infer()))
