"""Random attention calls: well-formed ones, of which some then get one tensor spoiled."""

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, DRAM_ROW_MAJOR, HEIGHT, WIDTH, dram
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, TILE, Tensor, round_up

from . import common
from .common import chance, log_uniform, weighted

NARROW = {"bf16": 8, "bfp_bf8": 2, "bfp_bf4": 1}
WIDE = {"bf16": 8, "f32": 2, "bfp_bf8": 2}


def head_size(rng):
    return weighted(rng, {32: 2, 64: 6, 96: 1, 128: 5, 160: 0.5, 256: 2, 512: 0.3, 80: 0.4})


def head_counts(rng):
    shared = weighted(rng, {1: 4, 2: 2, 3: 1, 4: 2, 5: 1, 8: 2, 12: 1, 16: 1})
    return shared * weighted(rng, {1: 4, 2: 2, 3: 1, 4: 2, 7: 1, 8: 1}), shared


def users(rng):
    return weighted(rng, {1: 2, 2: 1, 8: 1, 16: 1, 32: 4, 64: 0.5, rng.randint(1, 40): 2})


def somewhere(rng, shape, dtype, chip, sharded_share=0.1):
    return common.tensor(rng, shape, dtype, chip, sharded_share=sharded_share)


def by_user(rng, shape, dtype, chip):
    """Mostly with a core for each user."""
    if chance(rng, 0.25) or shape[1] > chip.cores:
        return Tensor(shape, dtype, common.sharded(rng, shape, chip, scheme=HEIGHT))
    placement = shard(shape, HEIGHT, (shape[1], 1), chip)
    if chance(rng, 0.3):
        placement = common.unsettled(rng, placement, chip)
    return Tensor(shape, dtype, placement)


def indices(*shape):
    return Tensor(shape, "si32", DRAM_ROW_MAJOR)


def program_config(rng, chip):
    if chance(rng, 0.5):
        return None
    whole = chance(rng, 0.6)
    grid = [size if whole else rng.randint(1, size + 1) for size in (chip.columns, chip.rows)]
    chunks = {0: 0.3, 32: 4, 48: 0.2, 64: 2, 96: 1, 128: 3, 160: 0.5, 256: 2, 512: 1}
    return Record(
        "sdpa_program_config",
        compute_with_storage_grid_size=tuple(grid),
        q_chunk_size=weighted(rng, chunks),
        k_chunk_size=weighted(rng, chunks),
        exp_approx_mode=rng.choice((None, False)),
        max_cores_per_head_batch=rng.choice((None, None, 1, 4, 16)),
    )


def attention(rng, chip, kind, required, optional, causal, result):
    attrs = Record(
        is_causal=causal,
        scale=rng.choice((None, 0.125, 1.0)),
        sliding_window_size=128 if chance(rng, 0.1) else None,
        program_config=program_config(rng, chip),
        operandSegmentSizes=(1,) * len(required) + tuple(int(bool(t)) for t in optional),
    )
    return Call(kind, attrs, (*required, *filter(None, optional)), (result,))


def prefill(rng, chip):
    batch, (heads, shared), size = log_uniform(rng, 1, 8), head_counts(rng), head_size(rng)
    causal, length = chance(rng, 0.4), common.dimension(rng, 4096)
    keys = length if causal or chance(rng, 0.5) else common.dimension(rng, 4096)
    q = somewhere(rng, (batch, heads, length, size), weighted(rng, NARROW), chip, 0.02)
    k, v = (
        somewhere(rng, (batch, shared, keys, size), weighted(rng, NARROW), chip, 0.02) for _ in "kv"
    )
    mask = sink = None
    if chance(rng, 0.03 if causal else 0.6):
        shape = rng.choice((1, batch)), rng.choice((1, heads)), length, keys
        mask = Tensor(shape, weighted(rng, NARROW))
    if chance(rng, 0.15):
        sink = Tensor((1, heads, 1, 1), weighted(rng, NARROW))
    result = somewhere(rng, q.shape, q.dtype, chip)
    kind = "scaled_dot_product_attention"
    return attention(rng, chip, kind, (q, k, v), (mask, sink), causal, result)


def decode(rng, chip):
    batch, (heads, shared), size = users(rng), head_counts(rng), head_size(rng)
    paged, causal = chance(rng, 0.5), chance(rng, 0.6)
    shape, dtype = (1, batch, heads, size), weighted(rng, NARROW | {"bf16": 20})
    q = by_user(rng, shape, dtype, chip) if chance(rng, 0.4) else Tensor(shape, dtype)
    if paged:
        block, blocks = rng.choice((16, 32, 32, 32, 48, 64, 128)), log_uniform(rng, 1, 1024)
        keys, cache = block * blocks, (blocks * batch, shared, block, size)
    else:
        keys = common.dimension(rng, 8192, aligned=0.93)
        cache = batch, shared, keys, size
    required = [q, *(Tensor(cache, weighted(rng, NARROW)) for _ in "kv")]
    required += [indices(batch, blocks)] if paged else []
    mask = position = sink = None
    if chance(rng, 0.03 if causal else 0.8):
        shape = *rng.choice(((1, batch), (batch, 1), (1, 1))), heads, keys
        mask = somewhere(rng, shape, weighted(rng, NARROW), chip, 0.2)
    if chance(rng, 0.9 if causal else 0.2):
        position = indices(batch)
    if chance(rng, 0.15):
        sink = Tensor((heads, TILE), "bf16")
    result = somewhere(rng, q.shape, dtype, chip, 0.05)
    if chance(rng, 0.2):
        result = by_user(rng, q.shape, dtype, chip)
    kind = "paged_" * paged + "scaled_dot_product_attention_decode"
    return attention(rng, chip, kind, required, (mask, position, sink), causal, result)


def concatenate_heads(rng, chip):
    batch, heads, size = log_uniform(rng, 1, 16), head_counts(rng)[0], head_size(rng)
    length, dtype = common.dimension(rng, 2048), weighted(rng, WIDE)
    x = somewhere(rng, (batch, heads, length, size), dtype, chip)
    result = somewhere(rng, (batch, length, heads * size), dtype, chip)
    if chance(rng, 0.15) and batch * heads <= chip.cores:
        x = x.at(shard(x.shape, HEIGHT, (batch * heads, 1), chip))
        result = somewhere(rng, result.shape, dtype, chip, 0.8)
    return Call("concatenate_heads", Record(), (x,), (result,))


def concat_heads_decode(rng, chip):
    batch, heads, size = users(rng), head_counts(rng)[0], head_size(rng)
    x = by_user(rng, (1, batch, heads, size), weighted(rng, WIDE), chip)
    result = somewhere(rng, (1, 1, max(batch, TILE), heads * size), x.dtype, chip, 0.5)
    return Call("nlp_concat_heads_decode", Record(num_heads=heads), (x,), (result,))


def create_heads_decode(rng, chip):
    batch, (heads, shared), size = users(rng), head_counts(rng), head_size(rng)
    x = somewhere(rng, (1, 1, batch, (heads + 2 * shared) * size), weighted(rng, WIDE), chip)
    if chance(rng, 0.4):
        x = x.at(common.sharded(rng, x.shape, chip, scheme=WIDTH))
    results = [by_user(rng, (1, batch, n, size), x.dtype, chip) for n in (heads, shared, shared)]
    attrs = Record(num_heads=heads, num_kv_heads=None if heads == shared else shared)
    return Call("nlp_create_qkv_heads_decode", attrs, (x,), tuple(results))


def split_heads(rng, chip):
    batch, (heads, shared), size = log_uniform(rng, 1, 16), head_counts(rng), head_size(rng)
    length, dtype = common.dimension(rng, 2048), weighted(rng, WIDE)
    shared = heads if chance(rng, 0.3) else shared
    widths = [heads, 2 * shared] if chance(rng, 0.25) else [heads + 2 * shared]
    operands = [somewhere(rng, (batch, length, n * size), dtype, chip, 0.05) for n in widths]
    transposed = chance(rng, 0.4)
    shapes = [(batch, n, length, size) for n in (heads, shared, shared)]
    if transposed:
        shapes[1] = batch, shared, size, length
    placement = common.placement(rng, shapes[0], chip, sharded_share=0.05)
    if chance(rng, 0.2) and batch <= chip.rows:
        grid = batch, rng.choice([n for n in range(1, chip.columns + 1) if shared % n == 0])
        operands[0] = operands[0].at(shard(operands[0].shape, BLOCK, grid, chip))
        placement = common.sharded(rng, shapes[0], chip, scheme=HEIGHT)
    stated = shared if shared != heads or chance(rng, 0.3) else None
    attrs = Record(num_heads=heads, num_kv_heads=stated, transpose_key=transposed)
    results = tuple(Tensor(shape, dtype, placement) for shape in shapes)
    return Call("split_query_key_value_and_split_heads", attrs, tuple(operands), results)


def rotary_embedding(rng, chip):
    heads, size, token = head_counts(rng)[0], head_size(rng), None
    if chance(rng, 0.5):
        shape, length = (1, users(rng), heads, size), rng.choice((1, 32, 100))
        token = rng.choice((0, 0, 0, 5, 32))
    else:
        length = common.dimension(rng, 2048)
        shape = log_uniform(rng, 1, 8), heads, length, size
        length = rng.choice((length, length, round_up(length, TILE), 1024))
    x = somewhere(rng, shape, weighted(rng, WIDE), chip)
    if chance(rng, 0.4):
        x = by_user(rng, shape, x.dtype, chip)
    dtype = weighted(rng, WIDE)
    cos, sin = (somewhere(rng, (1, 1, length, size), dtype, chip) for _ in "cs")
    padded = *shape[:2], round_up(shape[2], TILE), size
    result = somewhere(rng, padded, x.dtype, chip, 0.4)
    compute = Record("device_compute_kernel_config", fp32_dest_acc_en=True, math_fidelity="hifi4")
    attrs = Record(token_index=token, compute_config=rng.choice((None, compute)))
    return Call("rotary_embedding", attrs, (x, cos, sin), (result,))


def paged_update_cache(rng, chip):
    batch, shared, size = users(rng), head_counts(rng)[1], head_size(rng)
    x = by_user(rng, (1, batch, shared, size), weighted(rng, WIDE), chip)
    shape, table = (batch, shared, common.dimension(rng, 2048), size), ()
    if chance(rng, 0.5):
        blocks = log_uniform(rng, 1, 1024)
        shape = blocks * batch, shared, rng.choice((32, 64)), size
        table = (indices(batch, blocks),)
    operands = Tensor(shape, weighted(rng, common.FLOATS)), x, indices(batch), *table
    return Call("paged_update_cache", Record(share_cache=chance(rng, 0.05)), operands, ())


def filling(rng, chip, dtype):
    shape = 1, head_counts(rng)[1], common.dimension(rng, 2048), head_size(rng)
    x = somewhere(rng, shape, dtype, chip)
    return x.at(common.sharded(rng, shape, chip, scheme=HEIGHT)) if chance(rng, 0.3) else x


def fill_cache(rng, chip):
    x, batch = filling(rng, chip, weighted(rng, WIDE)), users(rng)
    cache = Tensor((batch, x.shape[1], rng.choice((128, 1024, 2048)), x.shape[3]), x.dtype)
    return Call("fill_cache", Record(batch_offset=rng.randint(0, batch)), (cache, x), ())


def paged_fill_cache(rng, chip):
    x, batch, blocks = filling(rng, chip, weighted(rng, WIDE)), users(rng), rng.randint(8, 100)
    dtype = x.dtype if chance(rng, 0.6) else weighted(rng, common.FLOATS)
    cache = Tensor((blocks * batch, x.shape[1], rng.choice((32, 64)), x.shape[3]), dtype)
    user = (indices(1),) if chance(rng, 0.5) else ()
    return Call("paged_fill_cache", Record(), (cache, x, indices(batch, blocks), *user), ())


def update_cache(rng, chip):
    batch, shared, size = users(rng), head_counts(rng)[1], head_size(rng)
    shape, dtype = (1, shared, batch, size), weighted(rng, WIDE)
    x = by_user(rng, shape, dtype, chip) if chance(rng, 0.3) else somewhere(rng, shape, dtype, chip)
    cache = Tensor((batch, shared, common.dimension(rng, 2048), size), weighted(rng, WIDE))
    attrs = Record(batch_offset=rng.choice((0, 0, 0, 4)))
    return Call("update_cache", attrs, (cache, x, indices(1)), ())


OPS = {
    prefill: 4,
    decode: 5,
    concatenate_heads: 1,
    concat_heads_decode: 1,
    create_heads_decode: 1.5,
    split_heads: 1.5,
    rotary_embedding: 2.5,
    paged_update_cache: 1.5,
    fill_cache: 1,
    paged_fill_cache: 0.7,
    update_cache: 0.7,
}


def spoiled(rng, tensor, chip):
    """The tensor with another placement, page layout, data type or size."""
    match rng.choice(("placement", "placement", "pages", "dtype", "size")):
        case "placement":
            return tensor.at(common.placement(rng, tensor.shape, chip, tensor.tiled))
        case "pages" if tensor.dtype not in BLOCK_FLOAT_TILE_BYTES:
            return tensor.at(dram(not tensor.tiled))
        case "size":
            shape = list(tensor.shape)
            axis = rng.randrange(len(shape))
            shape[axis] = rng.choice((1, shape[axis] + 1, shape[axis] * 2))
            return Tensor(tuple(shape), tensor.dtype, DRAM if tensor.tiled else DRAM_ROW_MAJOR)
    return tensor._replace(dtype=common.dtype(rng, tensor.tiled))


def draw(rng, chip):
    call = weighted(rng, OPS)(rng, chip)
    if chance(rng, 0.2):
        return common.proposed(rng, call, chip)
    if chance(rng, 0.3):
        operands = list(call.operands)
        index = rng.randrange(len(operands))
        operands[index] = spoiled(rng, operands[index], chip)
        return call._replace(operands=tuple(operands))
    return call
