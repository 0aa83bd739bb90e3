"""Random norms and softmaxes, from one tile to rows too long for L1, and as proposed."""

import math

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, L1, first_cores, rectangle
from xdsl_ttnn.hardware.sharding import shardings
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes
from xdsl_ttnn.opmodel.norm import RULES
from xdsl_ttnn.opmodel.rule import Space

DTYPES = ["bf16"] * 20 + ["f32"] * 8 + ["bfp_bf8"] * 4 + ["bfp_bf4", "si32"]


def size(rng, most):
    if rng.random() < 0.15:
        return rng.choice([1, 4, 7, 12, 50, 100])
    tiles = round(math.exp(rng.uniform(0, math.log(most))))
    return 32 * tiles - (rng.randrange(32) if rng.random() < 0.25 else 0)


def operand(rng):
    batch = rng.choice([(), (), (1,), (3,), (1, 1), (2, 12), (1, 8), (2, 1, 3)])
    tall = rng.random() < 0.25
    shape = (*batch, size(rng, 100 if tall else 8), size(rng, 16 if tall else 800))
    return Tensor(shape[-1:] if rng.random() < 0.03 else shape, rng.choice(DTYPES))


def compute_config(rng):
    if rng.random() < 0.4:
        return None
    flags = ["math_approx_mode", "fp32_dest_acc_en", "packer_l1_acc", "dst_full_sync_en"]
    fields = {flag: rng.random() < 0.6 for flag in flags if rng.random() < 0.7}
    return Record("device_compute_kernel_config", math_fidelity="hifi4", **fields)


def parameter(rng, width, kind):
    dtype = rng.choice(["bf16"] * 12 + ["f32"] * 6 + ["bfp_bf8"])
    if kind < 0.08 and dtype != "bfp_bf8":
        return Tensor((-(-width // 32), 32), dtype, DRAM._replace(tiled=False))
    width += rng.choice([0] * 40 + [1, 32])
    return Tensor(rng.choice([(width,), (width,), (1, width), (1, 1, 1, width)]), dtype)


def norm(rng):
    x, kind = operand(rng), rng.random()
    present = int(rng.random() < 0.85), int(rng.random() < 0.4)
    parameters = [parameter(rng, x.shape[-1], kind) for _ in range(sum(present))]
    attrs = Record(
        epsilon=1e-5, operandSegmentSizes=(1, *present), compute_config=compute_config(rng)
    )
    return Call(rng.choice(["rms_norm", "layer_norm"]), attrs, (x, *parameters), (x,))


def softmax(rng):
    x = operand(rng)
    rank = len(x.shape)
    dimension = rng.choice([-1, rank - 1, rng.randrange(-rank, rank)])
    stable = rng.choice([None, True, True, False])
    attrs = Record(dimension=dimension, numericStable=stable, compute_config=compute_config(rng))
    return Call("softmax", attrs, (x,), (x,))


def batch_norm(rng):
    channels = rng.choice([1, 3, 16, 64, 100, 512])
    shape = (rng.choice([1, 2, 8]), channels, size(rng, 4), size(rng, 4))
    x = Tensor(shape[rng.random() < 0.03 :], rng.choice(DTYPES))
    dtype = rng.choice([x.dtype, "bf16", "f32"])
    present = 1, 1, int(rng.random() < 0.8), int(rng.random() < 0.8)
    parameters = [
        Tensor((1, channels + (rng.random() < 0.02), 1, 1), rng.choice([dtype] * 30 + ["f32"]))
        for _ in range(sum(present))
    ]
    attrs = Record(epsilon=1e-5, operandSegmentSizes=(1, *present))
    return Call("batch_norm_inference", attrs, (x, *parameters), (x,))


def somewhere(rng, tensor, chip, sharded):
    options = [
        placement
        for placement in shardings(tensor.shape, chip)
        if bank_bytes(tensor.at(placement), chip) < chip.l1_capacity // 2
    ]
    if not options or rng.random() >= sharded:
        small = bank_bytes(tensor.at(L1), chip) < chip.l1_capacity // 2
        return rng.choice([DRAM, L1]) if small else DRAM
    placement = rng.choice(options[: rng.choice([5, 1000])])
    count, odd = placement.core_count, rng.random()
    if placement.scheme == BLOCK:
        rows, columns = placement.grid
        if odd < 0.05 and rows < chip.rows:
            return placement._replace(cores=rectangle(rows + 1, columns))
        return placement
    widths = [w for w in range(1, chip.columns + 1) if count % w == 0 and count <= w * chip.rows]
    if odd < 0.4 and widths:
        return placement._replace(cores=first_cores(count, rng.choice(widths)))
    return placement


def placed(rng, call, chip):
    x, *parameters = call.operands
    sharded = 0.08 if call.kind == "batch_norm_inference" else 0.5
    before = somewhere(rng, x, chip, sharded)
    after = before if rng.random() < 0.6 else somewhere(rng, x, chip, sharded)
    if rng.random() < 0.05 and not x.dtype.startswith("bfp"):
        before, after = before._replace(tiled=False), after._replace(tiled=False)
    parameters = [p.at(L1) if p.tiled and rng.random() < 0.1 else p for p in parameters]
    return call._replace(operands=(x.at(before), *parameters), results=(x.at(after),))


def proposed(rng, call, chip):
    fixed = (False, *[rng.random() < 0.8] * (len(call.operands) - 1))
    space = Space(chip, lambda tensor: shardings(tensor.shape, chip, tensor.tiled), fixed)
    return rng.choice(list(RULES[call.kind].propose(call, space)))


def draw(rng, chip):
    call = rng.choice([norm] * 5 + [softmax] * 3 + [batch_norm])(rng)
    return rng.choice([placed, placed, placed, proposed])(rng, call, chip)
