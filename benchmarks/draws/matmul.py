"""Random matmuls and linears: automatic, with configs near and far from legal, and as proposed."""

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, HEIGHT, L1, WIDTH, first_cores, rectangle
from xdsl_ttnn.hardware.sharding import shardings
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes, ceil_div
from xdsl_ttnn.opmodel.matmul import RULES
from xdsl_ttnn.opmodel.matmul.config import (
    DRAM_SHARDED,
    GRID,
    REUSE,
    TALL,
    WIDE,
    Config,
    divisors,
    record_from,
)
from xdsl_ttnn.opmodel.matmul.dram_sharded import over_banks
from xdsl_ttnn.opmodel.matmul.problem import shard_tiles, sizes_of
from xdsl_ttnn.opmodel.rule import Space

DTYPES = ["bf16"] * 8 + ["f32", "f32", "bfp_bf8", "bfp_bf8", "bfp_bf4"]
ACTIVATIONS = ["relu", "relu6", "gelu", "silu", "sigmoid", "hardsigmoid", "tanh"]
SCHEMES = {WIDE: WIDTH, TALL: HEIGHT, GRID: BLOCK, REUSE: HEIGHT}


def size(rng, most):
    kind = rng.random()
    if kind < 0.25:
        return rng.choice([1, 7, 12, 32, 50, 64, 100, 128])
    tiles = round(math.exp(rng.uniform(0, math.log(most))))
    if kind < 0.55:
        tiles = 2 ** round(math.log2(tiles)) * rng.choice([1, 1, 3])
    return 32 * tiles - (rng.randrange(32) if kind > 0.85 else 0)


def shapes(rng):
    """Of both operands before any transposition, and of their product."""
    batch = rng.choice([(), (), (), (1,), (1, 1), (2,), (3,), (12,), (2, 4), (1, 32)])
    kind = rng.random()
    batch_b = batch if kind < 0.5 else () if kind < 0.9 else (1,) * rng.randint(1, 2)
    most = 12 if math.prod(batch) > 3 else 96
    m, k, n = size(rng, most), size(rng, most), size(rng, most * rng.choice([1, 1, 4]))
    lead = (1,) * (len(batch_b) - len(batch)) + batch
    a, b, result = (*batch, m, k), (*batch_b, k, n), (*lead, m, n)
    odd = rng.random()
    if odd < 0.01:
        return a, (k,), a[:-1]
    if odd < 0.02:
        return (k,), (k, n), (n,)
    if odd < 0.05 and batch_b == batch:
        return (*(1,) * len(batch), m, k), b, result
    return a, b, result


def compute_config(rng):
    flags = ["math_approx_mode", "fp32_dest_acc_en", "packer_l1_acc", "dst_full_sync_en"]
    fields = {flag: rng.random() < 0.5 for flag in flags if rng.random() < 0.5}
    fidelity = rng.choice(["lofi", "hifi2", "hifi3", "hifi4"])
    return Record("device_compute_kernel_config", math_fidelity=fidelity, **fields)


def plain_call(rng):
    a, b, shape = shapes(rng)
    attrs = {}
    for key, chance, operand in (("transpose_a", 0.08, a), ("transpose_b", 0.3, b)):
        attrs[key] = len(operand) > 1 and rng.random() < chance
    a, b = (
        (*s[:-2], s[-1], s[-2]) if flip else s
        for s, flip in zip((a, b), attrs.values(), strict=True)
    )
    dtype = rng.choice(DTYPES) if rng.random() < 0.98 else rng.choice(["u32", "si32"])
    operands = [Tensor(a, dtype), Tensor(b, rng.choice([dtype, rng.choice(DTYPES)]))]
    if shape and rng.random() < 0.3:
        bias = rng.choice([shape[-1:]] * 5 + [(1, shape[-1])] * 2 + [shape[-2:], shape, (1,)])
        operands.append(Tensor(bias[-len(shape) :], rng.choice([dtype, "bf16", "f32"])))
    if rng.random() < 0.2:
        attrs["activation"] = rng.choice(ACTIVATIONS)
    if rng.random() < 0.4:
        attrs["compute_config"] = compute_config(rng)
    result = Tensor(shape, dtype if rng.random() < 0.8 else rng.choice(DTYPES))
    kind = "linear" if len(operands) == 3 else "matmul"
    return Call(kind, Record(**attrs), tuple(operands), (result,))


def place(rng, tensor, chip, sharded, scheme=None):
    """The tensor somewhere: sharded with the given chance, mostly by `scheme` if there is one."""
    if rng.random() < 0.01 and not tensor.dtype.startswith("bfp"):
        return tensor.at(DRAM._replace(tiled=False))
    options = [
        p
        for p in shardings(tensor.shape, chip)
        if bank_bytes(tensor.at(p), chip) < chip.l1_capacity // 2
    ]
    if scheme and rng.random() < 0.93:
        options = [p for p in options if p.scheme == scheme]
    if not options or rng.random() >= sharded:
        return tensor.at(rng.choice([DRAM, DRAM, L1]))
    placement = rng.choice(options[: rng.choice([3, 10, 1000])])
    columns = rng.randint(2, chip.columns)
    narrow = placement.scheme != BLOCK and placement.core_count <= columns * chip.rows
    if narrow and rng.random() < 0.1:
        placement = placement._replace(cores=first_cores(placement.core_count, columns))
    return tensor.at(placement)


def placed(rng, call, chip, scheme=None):
    a, b, *bias = call.operands
    a = place(rng, a, chip, 0.45, scheme)
    b = place(rng, b, chip, 0.05, scheme)
    scheme = a.placement.scheme if a.placement.sharded else scheme
    result = place(rng, call.results[0], chip, 0.45, scheme)
    operands = (a, b, *(place(rng, tensor, chip, 0.02) for tensor in bias))
    return call._replace(operands=operands, results=(result._replace(placement=tiles(result)),))


def tiles(result):
    return result.placement._replace(tiled=True)


def configured(rng, call, chip):
    flips = call.attrs["transpose_a"], call.attrs["transpose_b"]
    sizes = sizes_of(call.operands[0].shape, call.operands[1].shape, *flips)
    style = rng.choice([WIDE, TALL, GRID, GRID] + [REUSE] * (8 if sizes.batch_b > 1 else 1))
    call = placed(rng, call, chip, SCHEMES[style])
    a, result = call.operands[0], call.results[0]
    grid = chip.rows, chip.columns
    if rng.random() < 0.25:
        grid = rng.randint(1, chip.rows + 1), rng.randint(1, chip.columns)
    fuse = (sizes.batch_b == 1) != (rng.random() < 0.1)
    rows, cores = sizes.rows if fuse else sizes.m, grid[0] * grid[1]
    height, width = {
        WIDE: (rows, ceil_div(sizes.n, cores)),
        TALL: (ceil_div(rows, cores), sizes.n),
        GRID: (ceil_div(rows, grid[0]), ceil_div(sizes.n, grid[1])),
        REUSE: (rng.choice(divisors(sizes.m * rng.choice([1, 2]))), sizes.n),
    }[style]

    def nudged(value):
        return value if rng.random() < 0.95 else max(0, value + rng.choice([-1, 1, value]))

    def part(value, most=1 << 20):
        options = [d for d in divisors(value) if d <= most] or [1]
        return nudged(rng.choice([options[0], rng.choice(options)]))

    per_core = (
        nudged(shard_tiles(a)[0] or shard_tiles(result)[0] or height),
        nudged(shard_tiles(result)[1] or shard_tiles(call.operands[1])[1] or width),
    )
    block = part(per_core[0]), part(per_core[1])
    subblock = part(block[0], rng.choice([1, 2])), part(block[1], 4)
    depth = part(math.gcd(sizes.k, shard_tiles(a)[1]), rng.choice([8, 1 << 20]))
    config = Config(style, grid, depth, per_core, block, subblock, fuse, rng.random() < 0.1)
    name = call.attrs.get("activation")
    if name and style != REUSE and rng.random() < 0.8:
        record = record_from(config, Record("unary_with_param", op_type=name))
        return call.with_attrs(matmul_program_config=record, activation=None)
    return call.with_attrs(matmul_program_config=record_from(config))


def proposed(rng, call, chip):
    fixed = (False, rng.random() < 0.7, True)[: len(call.operands)]
    space = Space(chip, lambda tensor: shardings(tensor.shape, chip, tensor.tiled), fixed)
    return rng.choice(list(RULES[call.kind].propose(call, space)))


def over_dram_banks(rng, call, chip):
    """A DRAM-sharded matmul: as proposed, or with one part of it changed."""
    m, k, n = rng.choice([1, 7, 32, 32, 32, 64]), size(rng, 256), size(rng, 700)
    batch = rng.choice([(), (), (1,), (1, 1)])
    (a, b), result = call.operands[:2], call.results[0]
    a, b = a._replace(shape=(*batch, m, k)), b._replace(shape=(k, n))
    result, b = result._replace(shape=(*batch, m, n)), b.at(over_banks(b, chip))
    attrs = call.attrs.with_fields(transpose_a=False, transpose_b=False)
    plain = Call("matmul", attrs, (a, b), (result,))
    space = Space(chip, lambda tensor: shardings(tensor.shape, chip, True), (False, True))
    offered = list(RULES["matmul"].propose(plain, space))
    config = Record(DRAM_SHARDED, in0_block_w=1, per_core_m=1, per_core_n=1)
    call = rng.choice(offered or [placed(rng, plain, chip, WIDTH)._replace(attrs=attrs)])
    config = call.attrs.get("matmul_program_config", config)
    a, result, change = call.operands[0], call.results[0], rng.random()
    if change < 0.3:
        field = rng.choice(["in0_block_w", "in0_block_w", "per_core_n", "per_core_n", "per_core_m"])
        config = config.with_fields(**{field: rng.choice([1, 2, 3, 4, 16, config[field] + 1])})
    elif change < 0.45:
        a = place(rng, a, chip, 0.9, WIDTH)
    elif change < 0.55:
        result = place(rng, result.at(DRAM), chip, 0.7, WIDTH)
    elif change < 0.6:
        b = b.at(rng.choice([DRAM, b.placement._replace(cores=rectangle(1, chip.dram_banks))]))
    attrs = call.attrs.with_fields(matmul_program_config=config)
    return Call("matmul", attrs, (a, b), (result._replace(placement=tiles(result)),))


def draw(rng, chip):
    ways = [placed, configured, configured, proposed] * 2 + [over_dram_banks]
    return rng.choice(ways)(rng, plain_call(rng), chip)
