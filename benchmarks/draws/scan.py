"""Random running sums and products."""

from benchmarks.draws import common
from benchmarks.draws.common import chance
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import view


def draw(rng, chip):
    shape, tiled = common.shape(rng, most_elements=1 << 17, aligned=0.5), chance(rng, 0.95)
    x = common.tensor(rng, shape, common.dtype(rng, tiled), chip, tiled, 0.02)
    dim, dtype = rng.randrange(-len(shape), len(shape)), x.dtype
    if chance(rng, 0.5):
        call = Call("cumsum", Record(dim=dim), (x,), ())
        dtype = common.dtype(rng) if chance(rng, 0.15) else dtype
    else:
        attrs = Record(dim_arg=dim if chance(rng, 0.85) else None, keep_dim=chance(rng, 0.5))
        call = Call("prod", attrs, (x,), ())
    (made,) = view(call).shapes()
    return call._replace(results=(Tensor(made, dtype, common.interleaved(rng)),))
