"""Random calls of the other families' rarer ops, whose rules cover only interleaved tensors."""

from benchmarks.draws import common
from benchmarks.draws.common import chance, log_uniform, weighted
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.placement import DRAM, DRAM_ROW_MAJOR, HOST
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div
from xdsl_ttnn.ops import view

MOSTLY_BF16 = {"bf16": 16, "f32": 2, "bfp_bf8": 1, "si32": 0.5}


def _tensor(rng, shape, tiled_share=0.95, dtype=None):
    tiled = chance(rng, tiled_share) or "bfp" in (dtype or "")
    dtype = dtype or common.dtype(rng, tiled, MOSTLY_BF16)
    return Tensor(tuple(shape), dtype, common.interleaved(rng, tiled))


def _call(rng, kind, attrs, *operands, tiled=True, shape=None):
    call = Call(kind, attrs, operands, ())
    shape = shape or view(call).shapes()[0]
    return call._replace(
        results=(Tensor(shape, operands[0].dtype, common.interleaved(rng, tiled)),)
    )


def clamp_tensor(rng):
    x = _tensor(rng, common.shape(rng))
    shapes = ([1 if chance(rng, 0.3) else size for size in x.shape] for _ in range(2))
    return _call(rng, "clamp_tensor", EMPTY, x, *(_tensor(rng, s, 0.98, x.dtype) for s in shapes))


def gelu_bw(rng):
    x, attrs = _tensor(rng, common.shape(rng)), Record(approximate=rng.choice(("none", "tanh")))
    return _call(rng, "gelu_bw", attrs, _tensor(rng, x.shape, dtype=x.dtype), x)


def conv1d(rng):
    batch, ins = log_uniform(rng, 1, 8), rng.choice((3, 16, 32, 64, 80, 128, 256, 384))
    depthwise, kernel = chance(rng, 0.25), rng.choice((1, 3, 3, 4, 5, 7))
    outs, groups = (ins, ins) if depthwise else (rng.choice((16, 32, 64, 96, 256)), 1)
    length = max(common.dimension(rng, 2048, aligned=0.9), TILE)
    attrs = Record(
        **{"batch_size": batch, "input_length": length, "in_channels": ins, "out_channels": outs},
        **{"kernel_size": kernel, "stride": rng.choice((1, 1, 2)), "groups": groups},
        padding=rng.choice(((kernel // 2,) * 2, (kernel - 1, 0), (0, 0))),
        dilation=rng.choice((1, 1, 1, 2)),
        conv2d_slice_config=rng.choice(
            (None, Record("conv2d_slice_config", slice_type="l1_full", num_slices=0))
        ),
    )
    x = _tensor(rng, (batch, length, ins), 0.4, weighted(rng, {"bf16": 6, "f32": 1}))
    shapes = [(outs, ins // groups, kernel), (1, 1, 1, outs)][: rng.randint(1, 2)]
    return _call(rng, "conv1d", attrs, x, *(Tensor(shape, x.dtype, HOST) for shape in shapes))


def global_avg_pool2d(rng):
    image = rng.choice((1, 4, 7, 8, 14, 32, 56)), rng.choice((7, 8, 14, 32, 49, 64))
    x = _tensor(rng, (log_uniform(rng, 1, 8), *image, common.dimension(rng, 1024)), 0.7)
    return _call(rng, "global_avg_pool2d", EMPTY, x, tiled="bfp" in x.dtype or chance(rng, 0.7))


def group_norm(rng):
    channels = TILE * rng.choice((1, 2, 3, 4, 8, 10, 16, 20, 30, 40))
    groups = rng.choice([n for n in (1, 2, 3, 4, 8, 16, 32, 32, 32) if channels % n == 0])
    pixels = rng.choice((TILE * log_uniform(rng, 1, 512), 4 ** rng.randint(3, 8)))
    x = _tensor(rng, (rng.choice((1, 1, 1, 2, 3, 4, 8, 16)), 1, pixels, channels))
    x = x.at(DRAM) if chance(rng, 0.95) else x
    size = channels // groups
    span = max(ceil_div(start % TILE + size, TILE) for start in range(0, channels, size))
    mask = Tensor((1, groups, TILE, span * TILE), rng.choice(("bf16", "bfp_bf8")))
    row = Tensor((1, 1, channels // TILE, TILE), "bf16", DRAM_ROW_MAJOR)
    given = int(chance(rng, 0.2)), *rng.choice(((1, 1), (1, 1), (1, 0), (0, 0)))
    attrs = Record(num_groups=groups, operandSegmentSizes=(1, *given))
    others = (each for each, there in zip((mask, row, row), given, strict=True) if there)
    return _call(rng, "group_norm", attrs, x, *others)


def _heads(rng):
    size = rng.choice((32, 64, 64, 96, 128, 128, 256, 256, 288, 48))
    return log_uniform(rng, 1, 4), log_uniform(rng, 1, 32), common.dimension(rng, 8192), size


def nlp_concat_heads(rng):
    return _call(rng, "nlp_concat_heads", EMPTY, _tensor(rng, _heads(rng)))


def rotary_embedding_llama(rng):
    _, heads, length, size = shape = _heads(rng)
    table = 1, rng.choice((1, 1, heads)), length * rng.choice((1, 1, 2)), size
    others = (_tensor(rng, each, 0.99, "bf16") for each in (table, table, (1, 1, TILE, TILE)))
    compute = Record("device_compute_kernel_config", fp32_dest_acc_en=chance(rng, 0.5))
    attrs = Record(is_decode_mode=chance(rng, 0.03), compute_config=rng.choice((None, compute)))
    return _call(rng, "rotary_embedding_llama", attrs, _tensor(rng, shape), *others)


def slice_dynamic(rng):
    x = _tensor(rng, common.shape(rng, most_elements=1 << 20), 0.25)
    step = tuple(rng.choice((1, 1, 1, 1, 2)) for _ in x.shape)
    sizes = [rng.randint(1, size) if chance(rng, 0.6) else size for size in x.shape]
    bounds = Tensor((len(step),), "u32", DRAM_ROW_MAJOR)
    attrs, shape = Record(step=step), tuple(map(ceil_div, sizes, step))
    return _call(rng, "slice_dynamic", attrs, x, bounds, bounds, tiled=x.tiled, shape=shape)


OPS = (
    *(clamp_tensor, gelu_bw, conv1d, global_avg_pool2d, group_norm),
    *(nlp_concat_heads, rotary_embedding_llama, slice_dynamic),
)


def draw(rng, chip):
    return rng.choice(OPS)(rng)
