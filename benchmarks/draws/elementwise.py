"""Random unary, binary and ternary calls, with broadcasting and mixed data types."""

from benchmarks.draws import common
from benchmarks.draws.common import chance, weighted
from benchmarks.draws.layout import any_placement, any_shape
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.elementwise.dtypes import BINARY
from xdsl_ttnn.opmodel.elementwise.rules import UNARY


def _broadcast_from(rng, shape):
    sizes = [1 if chance(rng, 0.45) else size for size in shape]
    if sizes and chance(rng, 0.04):
        sizes[rng.randrange(len(sizes))] += 2
    return tuple(sizes[rng.randint(0, len(sizes)) if chance(rng, 0.3) else 0 :])


def _result_shape(shapes):
    rank = max(map(len, shapes))
    return tuple(map(max, zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)))


def _attributes(rng, kind):
    if kind == "pow_scalar":
        return Record(rhs=rng.choice((2.0, 3.0, 0.5, -1.5)))
    if kind == "leaky_relu":
        return Record(parameter=0.125)
    return Record(min=0.0, max=6.0) if kind == "clamp_scalar" else EMPTY


def draw(rng, chip):
    count = weighted(rng, {1: 3, 2: 6, 3: 1.5})
    kind = rng.choice({1: UNARY, 2: BINARY, 3: ("where",)}[count])
    whole, tiled = any_shape(rng), chance(rng, 0.88)
    shapes = [whole, *(_broadcast_from(rng, whole) for _ in range(count - 1))]
    if chance(rng, 0.45):
        shapes = [whole] * count
    elif chance(rng, 0.15):
        shapes[0] = _broadcast_from(rng, whole)
    if chance(rng, 0.3):
        rng.shuffle(shapes)
    whole, usual_dtype = _result_shape(shapes), common.dtype(rng, tiled)
    if kind.startswith("bitwise") or kind.endswith("shift"):
        usual_dtype = rng.choice(("si32", "u32", "u16", usual_dtype))
    usual_placement = any_placement(rng, whole, chip, tiled, 0.7)

    def tensor(shape, pages):
        usual = pages == tiled
        dtype = usual_dtype if usual and chance(rng, 0.85) else common.dtype(rng, pages)
        matching = usual and shape == whole and chance(rng, 0.6)
        placement = usual_placement if matching else any_placement(rng, shape, chip, pages, 0.35)
        return Tensor(shape, dtype, placement)

    operands = tuple(tensor(shape, tiled ^ (count > 1 and chance(rng, 0.05))) for shape in shapes)
    result = tensor(whole, any(operand.tiled for operand in operands))
    call = Call(kind, _attributes(rng, kind), operands, (result,))
    return common.proposed(rng, call, chip) if chance(rng, 0.05) else call
