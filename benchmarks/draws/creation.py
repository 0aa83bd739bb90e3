"""Random calls of the ops that make a tensor, or copy one."""

import math

from benchmarks.draws import common
from benchmarks.draws.common import chance
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Tensor

KINDS = "zeros", "ones", "full", "empty", "arange", "constant", "assign", "copy"


def draw(rng, chip):
    kind, tiled = rng.choice(KINDS), chance(rng, 0.75)
    shape = () if chance(rng, 0.05) else common.shape(rng, most_elements=1 << 19)
    if kind == "arange":
        count = common.log_uniform(rng, 1, 8192)
        shape = rng.choice([(count,), (count,), (1, count), (1, 1, 1, count), (count, 1)])
    result = common.tensor(rng, shape, common.dtype(rng, tiled), chip, tiled, 0.03 * bool(shape))
    if kind not in ("assign", "copy"):
        return Call(kind, _attributes(rng, kind, shape), (), (result,))
    tiled ^= kind == "copy" and chance(rng, 0.05)
    converts = tiled != result.tiled or chance(rng, 0.3)
    dtype = common.dtype(rng, tiled) if converts else result.dtype
    source = Tensor(shape, dtype, common.interleaved(rng, tiled))
    if kind == "copy":
        return Call(kind, EMPTY, (source, result), ())
    return Call(kind, EMPTY, (source,), (result,))


def _attributes(rng, kind, shape):
    if kind == "arange":
        start, step = rng.randrange(5), rng.choice((1, 1, 3))
        return Record(start=start, end=start + step * math.prod(shape), step=step)
    if kind == "constant":
        return Record(value=1.0)
    return Record(shape=shape, fill_value=rng.choice((2, 1.5)) if kind == "full" else None)
