"""Random reductions over any dimensions, and argmax."""

from benchmarks.draws import common
from benchmarks.draws.common import chance, weighted
from benchmarks.draws.layout import any_placement, any_shape
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor


def _dims(rng, rank):
    """None stands for every dimension."""
    if not rank or chance(rng, 0.07):
        return None
    if chance(rng, 0.02):
        return (rank,)
    match weighted(rng, {"last": 4, "plane": 1.5, "one": 3, "some": 1.5}):
        case "last":
            dims = [rank - 1]
        case "plane":
            dims = range(max(rank - 2, 0), rank)
        case "one":
            dims = [rng.randrange(rank)]
        case _:
            dims = rng.sample(range(rank), rng.randint(1, rank))
    return tuple(dim - rank if chance(rng, 0.3) else dim for dim in dims)


def _compute_config(rng):
    if chance(rng, 0.5):
        return None
    return Record(
        "device_compute_kernel_config",
        math_fidelity=rng.choice(("lofi", "hifi2", "hifi4")),
        fp32_dest_acc_en=rng.choice((True, True, False, None)),
        dst_full_sync_en=True if chance(rng, 0.1) else None,
    )


def draw(rng, chip):
    kind = weighted(rng, {"sum": 4, "mean": 3, "max": 1.5, "min": 1.5, "argmax": 2})
    shape, keep = any_shape(rng), chance(rng, 0.5)
    dims, rank = _dims(rng, len(shape)), len(shape)
    if kind == "argmax":
        dims, tiled, sharded_share = dims and dims[-1:], chance(rng, 0.35), 0.06
        attrs = Record(dim=dims and dims[0], keep_dim=keep)
    else:
        tiled, sharded_share = chance(rng, 0.92), 0.35
        attrs = Record(dim_arg=dims, keep_dim=keep, compute_config=_compute_config(rng))
    reduced = {dim % rank for dim in dims or range(rank)}
    kept = tuple(1 if d in reduced else n for d, n in enumerate(shape) if keep or d not in reduced)
    dtype, made_tiled = common.dtype(rng, tiled), kind != "argmax"
    source = Tensor(shape, dtype, any_placement(rng, shape, chip, tiled, sharded_share))
    placement = any_placement(rng, kept, chip, made_tiled, sharded_share * 0.7)
    call = Call(kind, attrs, (source,), (Tensor(kept, dtype if made_tiled else "u32", placement),))
    return common.proposed(rng, call, chip) if chance(rng, 0.15) else call
