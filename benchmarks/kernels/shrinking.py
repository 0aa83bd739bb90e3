"""Makes an op's shapes small, keeping what decides its class: ranks, broadcasts and alignment."""

import math
from itertools import accumulate, product
from operator import mul

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import TILE, Tensor, ceil_div, round_up
from xdsl_ttnn.opmodel.evidence.classes import op_of
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops.attention import Decode, PagedDecode
from xdsl_ttnn.sim.ops import KERNELS
from xdsl_ttnn.sim.rounding import INTEGERS

# What ttsim gets through in about a second.
ELEMENTS, PRODUCTS = 1_000_000, 80_000_000
_TRIES = 60
_PLAINEST = {"unary": "neg", "binary": "add"}


def work(call):
    """About how many seconds a run takes on ttsim."""
    tensors = (*call.operands, *call.results)
    elements = sum(math.prod(t.extent) for t in tensors)
    depth, attrs = 0, call.attrs
    if "kernel_size" in attrs:
        depth = math.prod(attrs["kernel_size"]) * round_up(attrs.get("in_channels", 1), TILE)
    elif call.kind in ("matmul", "linear"):
        depth = round_up(call.operands[0].shape[-2 if attrs.get("transpose_a") else -1], TILE)
    elif "attention" in call.kind:
        depth = 8 * call.operands[1].shape[-2]
    made = sum(math.prod(t.tiles) for t in call.results) * TILE * TILE
    return elements / ELEMENTS + made * depth / PRODUCTS


def shrunk(call, rng, seconds):
    """A random smaller op that takes about so long, or the smallest that was found.

    An op that no step below knows may come out malformed, which the simulator then reports.
    """
    step = _smaller_window if "kernel_size" in call.attrs else _smaller_size
    step = _smaller_reshape if call.kind == "reshape" else step
    for _ in range(_TRIES):
        if work(call) <= seconds:
            break
        call = step(call, rng) or call
    return call


def plainer(call):
    """The op of its class with the commonest arithmetic: bf16, and no compute config.

    ttsim lacks much for other types, and calls that share their arithmetic share compiled kernels.
    """
    if call.kind == "typecast":
        return call
    family = RULES[call.kind].family
    indexes = call.kind in ("embedding", "argmax") or family in ("attention", "selection")
    kept = INTEGERS if indexes else ()
    operands, results = (
        tuple(t if t.dtype in kept else t._replace(dtype="bf16") for t in side)
        for side in (call.operands, call.results)
    )
    if kind := _PLAINEST.get(op_of(call)):
        return Call(kind, EMPTY, operands, results)
    return Call(call.kind, call.attrs.with_fields(compute_config=None), operands, results)


def with_users_first(call):
    """Decode attention reads a mask of 1 x users x heads x keys as the first user's alone."""
    if not call.kind.endswith("attention_decode"):
        return call
    spec, place = (PagedDecode, 4) if call.kind.startswith("paged") else (Decode, 3)
    operands = list(call.operands)
    if mask := spec(call).attention_mask:
        operands[place] = _resized(mask, (mask.shape[0] * mask.shape[1], 1, *mask.shape[2:]))
    return call._replace(operands=tuple(operands))


def _smaller(size, rng):
    """About half, with the same remainder in tiles."""
    tiles, rest = divmod(size, TILE)
    if tiles < 2:
        return size if tiles else max(size // 2, min(size, 2))
    return rng.randint(ceil_div(tiles, 3), tiles * 2 // 3) * TILE + rest


def _resized(tensor, shape):
    return tensor._replace(shape=tuple(shape))


def _smaller_size(call, rng):
    """Shrinks one size wherever it occurs."""
    sizes = sorted({size for tensor in call.operands or call.results for size in tensor.shape})
    (old,) = rng.choices(sizes, [size if size < TILE else size / 8 for size in sizes])
    new = _smaller(old, rng)
    operands, results = (
        tuple(_resized(t, (new if size == old else size for size in t.shape)) for t in side)
        for side in (call.operands, call.results)
    )
    changed = Call(call.kind, call.attrs, operands, results)
    if call.kind in _MENDERS:
        attrs, shape = _MENDERS[call.kind](call, changed)
        return changed.with_attrs(**attrs)._replace(results=(_resized(results[0], shape),))
    rearranges = RULES[call.kind].family == "attention" and KERNELS[call.kind].copies
    return None if rearranges and _growth(changed) != _growth(call) else changed


def _growth(call):
    return sum(math.prod(t.shape) for t in call.results) / math.prod(call.operands[0].shape)


def _concat(old, new):
    shape, dim = list(new.operands[0].shape), new.attrs["dim"]
    shape[dim] = sum(part.shape[dim] for part in new.operands)
    return {}, shape


def _slice(old, new):
    attrs, begins, ends = old.attrs, [], []
    sizes = old.operands[0].shape, new.operands[0].shape
    for before, after, *bounds in zip(*sizes, attrs["begins"], attrs["ends"], strict=True):
        begin, end, _ = slice(*bounds).indices(before)
        # Each bound moves in proportion, and a bound between tiles stays between tiles.
        unit = TILE if before > TILE else 1
        first, last = (at // unit * after // before * unit + at % unit for at in (begin, end))
        begins.append(min(first, after - 1))
        ends.append(
            after if end == before else min(after, max(last, first + min(end - begin, unit)))
        )
    shape = map(len, map(range, begins, ends, attrs["step"]))
    return {"begins": tuple(begins), "ends": tuple(ends)}, shape


def _pad(old, new):
    padding = tuple(min(size, TILE + size % TILE) for size in old.attrs["padding"])
    sides = zip(new.operands[0].shape, padding[::2], padding[1::2], strict=True)
    return {"padding": padding}, map(sum, sides)


def _repeat(old, new):
    counts = tuple(min(count, TILE + count % TILE) for count in old.attrs["repeat_dims"])
    return {"repeat_dims": counts}, map(mul, new.operands[0].shape, counts)


def _in_proportion(old, new):
    sizes = zip(new.operands[0].shape, old.results[0].shape, old.operands[0].shape, strict=True)
    return {}, [size * made // read for size, made, read in sizes]


def _created(old, new):
    shape = new.results[0].shape
    if new.kind == "arange":
        return {"end": new.attrs["start"] + new.attrs["step"] * math.prod(shape)}, shape
    return {"shape": shape}, shape


_MENDERS = {
    **dict.fromkeys(("arange", "empty", "full", "ones", "zeros"), _created),
    "concat": _concat,
    "slice_static": _slice,
    "pad": _pad,
    "repeat": _repeat,
    "repeat_interleave": _in_proportion,
    "upsample": _in_proportion,
}


def _smaller_reshape(call, rng):
    """Takes a factor out of a dimension of each side, where the two cover the same elements."""
    (source,), (result,) = call.operands, call.results
    spans = [list(zip(t.shape, accumulate(t.shape, mul), strict=True)) for t in (source, result)]
    cuts = []
    for (i, (a, a_end)), (j, (b, b_end)) in product(*map(enumerate, spans)):
        if a_end // a < b_end and b_end // b < a_end:
            common = math.gcd(a, b)
            for factor in (f for f in range(2, min(common, 600) + 1) if common % f == 0):
                aligned = all(size % TILE or size // factor % TILE == 0 for size in (a, b))
                if min(a, b) > factor or min(a, b) > TILE:
                    cuts.append(((i, j, factor), (50 if aligned else 1) / factor))
    if not cuts:
        return None
    ((i, j, factor),) = rng.choices(*zip(*cuts, strict=True))
    source, result = (
        _resized(t, (size // factor if dim == at else size for dim, size in enumerate(t.shape)))
        for t, at in ((source, i), (result, j))
    )
    attrs = call.attrs.with_fields(shape=result.shape) if "shape" in call.attrs else call.attrs
    return Call(call.kind, attrs, (source,), (result,))


def with_raw_weights(call):
    """The library prepares weights on the host for whichever placement the call has."""
    if "in_channels" not in call.attrs:
        return call
    attrs, (x, *parameters) = call.attrs, call.operands
    ins, outs, groups = attrs["in_channels"], attrs["out_channels"], attrs["groups"]
    channels = (ins, outs // groups) if "transpose" in call.kind else (outs, ins // groups)
    shapes = (*channels, *attrs["kernel_size"]), (1, 1, 1, outs)
    raw = [Tensor(shape, "bf16", HOST) for shape in shapes[: len(parameters)]]
    return call._replace(operands=(x, *raw))


def _smaller_window(call, rng):
    """Shrinks the batch, a side of the image or the channels of a convolution or a pool."""
    attrs = dict(call.attrs)
    names = ("batch_size", "input_height", "input_width", "channels", "in_channels", "out_channels")
    name = rng.choice([name for name in names if name in attrs])
    if name.endswith("channels"):
        old, new = attrs[name], _smaller(attrs[name], rng)
        if attrs.get("groups", 1) == 1:
            attrs[name] = new
        elif attrs["groups"] == attrs["in_channels"] == attrs["out_channels"] == old:
            attrs |= dict.fromkeys(("groups", "in_channels", "out_channels"), new)
    elif name == "batch_size" or attrs[name] >= 2 * max(*attrs["kernel_size"], 4):
        attrs[name] = ceil_div(attrs[name], 2)
    batch, image = attrs["batch_size"], (attrs["input_height"], attrs["input_width"])
    ins = attrs.get("channels") or attrs["in_channels"]
    made = math.prod(_result_side(call.kind, attrs, axis, image[axis]) for axis in (0, 1))
    x = _resized(call.operands[0], (1, 1, batch * math.prod(image), ins))
    result = _resized(call.results[0], (1, 1, batch * made, attrs.get("out_channels", ins)))
    call = call.with_attrs(**attrs)._replace(operands=(x, *call.operands[1:]), results=(result,))
    return with_raw_weights(call)


def _result_side(kind, attrs, axis, size):
    padding, stride = attrs["padding"], attrs["stride"][axis]
    pairs = padding[axis::2] if "pool" in kind else padding[2 * axis : 2 * axis + 2]
    around = 2 * padding[axis] if len(padding) == 2 else sum(pairs)
    span = (attrs["kernel_size"][axis] - 1) * attrs["dilation"][axis] + 1
    if "transpose" in kind:
        return (size - 1) * stride + span - around + attrs["output_padding"][axis]
    rest = stride - 1 if attrs.get("ceil_mode") else 0
    return (size + around - span + rest) // stride + 1
