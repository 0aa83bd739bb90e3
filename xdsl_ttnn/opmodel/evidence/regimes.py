"""For each op, the properties of a call that choose a program or a path through its kernels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import TILE, Tensor
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.convolution.problem import conv_of
from xdsl_ttnn.opmodel.convolution.sliced import L1_FULL, SLICING
from xdsl_ttnn.opmodel.layout.tilize import is_tile_aligned
from xdsl_ttnn.opmodel.matmul.config import config_from
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, sizes_of
from xdsl_ttnn.opmodel.movement.reshape import keeps_pages
from xdsl_ttnn.opmodel.reduction.generic import plane_axis, reduced_dims

Words = Iterator[str]


def _holding(**conditions: object) -> Words:
    return (name.replace("_", "-") for name, holds in conditions.items() if holds)


def _is_padded(*tensors: Tensor) -> bool:
    return any(tensor.tiled and not is_tile_aligned(tensor.shape) for tensor in tensors)


def _axis(dim: int, rank: int) -> str:
    return {rank - 1: "width", rank - 2: "height"}.get(dim % max(rank, 1), "batch")


def _matmul(call: Call) -> Words:
    a, b = call.operands[:2]
    record = call.attrs.get(PROGRAM_CONFIG)
    if record is None or not (a.shape and b.shape):
        yield "automatic"
        return
    try:
        config = config_from(record)
    except Unknown:
        yield record.name
        return
    transposed = (bool(call.attrs.get(name)) for name in ("transpose_a", "transpose_b"))
    sizes = sizes_of(a.shape, b.shape, *transposed)
    yield config.style
    yield from _holding(
        batched=sizes.batch_b > 1,
        m_blocks=config.block[0] < config.per_core[0],
        n_blocks=config.block[1] < config.per_core[1],
        k_blocks=config.depth < sizes.k,
    )


def _convolution(call: Call) -> Words:
    try:
        conv = conv_of(call)
    except (Illegal, Unknown):
        yield "unmodelled"
        return
    settings, slicing = conv.settings, call.attrs.get(SLICING)
    if settings.shard_layout and not call.operands[0].placement.sharded:
        yield "by-" + settings.shard_layout.split("_")[0]
    if conv.is_product:
        yield "product"
        return
    yield from _holding(
        depthwise_line=conv.is_depthwise_line,
        sliced=slicing and slicing["slice_type"] != L1_FULL,
        m_blocks=settings.act_block_h_override,
        double_buffered=settings.enable_act_double_buffer or settings.enable_weights_double_buffer,
    )


def _broadcast(call: Call) -> Words:
    size = math.prod(call.results[0].shape)
    return _holding(broadcast=any(math.prod(t.shape) < size for t in call.operands))


def _reduction(call: Call) -> Words:
    source = call.operands[0]
    try:
        yield plane_axis(reduced_dims(call), len(source.shape)) or "batch"
    except Illegal:
        yield "unmodelled"
    yield from _holding(padded=_is_padded(source))


def _softmax(call: Call) -> Words:
    yield _axis(call.attrs.get("dimension", -1), len(call.operands[0].shape))
    yield from _norm(call)


def _norm(call: Call) -> Words:
    source = call.operands[0]
    return _holding(padded=source.tiled and source.shape and source.shape[-1] % TILE)


def _tilizing(call: Call) -> Words:
    return _holding(padded=_is_padded(*call.operands, *call.results))


def _reshape(call: Call) -> Words:
    source, result = call.operands[0], call.results[0]
    return _holding(view=keeps_pages(source.shape, result.shape, source.tiled))


def _permute(call: Call) -> Words:
    """The innermost dimension that leaves its place chooses the program."""
    rank = len(call.operands[0].shape)
    order = list(call.attrs.get("permutation", range(rank)))
    if call.kind == "transpose":
        first, second = call.attrs["dim0"], call.attrs["dim1"]
        order[first], order[second] = order[second], order[first]
    moved = [place for place, dim in enumerate(order) if dim % rank != place]
    yield f"moves-{_axis(moved[-1], rank)}" if moved else "view"


def _concat(call: Call) -> Words:
    yield _axis(call.attrs["dim"], len(call.results[0].shape))
    yield from _holding(padded=_is_padded(*call.operands))


def _slice(call: Call) -> Words:
    strided = any(step != 1 for step in call.attrs["step"])
    return _holding(strided=strided, off_tiles=not is_tile_aligned(call.attrs["begins"]))


def _upsample(call: Call) -> Words:
    yield call.attrs.get("mode", "nearest")


def _scan(call: Call) -> Words:
    x, dim = call.operands[0], call.attrs.get("dim", call.attrs.get("dim_arg"))
    yield "all" if dim is None or len(x.shape) == 1 else _axis(dim, len(x.shape))


def _selection(call: Call) -> Words:
    """Each op has other programs for long rows, whose length decides among them."""
    x, dim = call.operands[0], call.attrs.get("dim", -1)
    length = max(each.shape[dim] for each in call.operands)
    limits = {"gather": (1920,), "scatter": (4096,), "sort": (2048, 4096), "topk": (8160, 32768)}
    yield from _holding(
        swapped=dim not in (-1, len(x.shape) - 1),
        reduces=call.attrs.get("scatter_reduce_type", "invalid") != "invalid",
    )
    yield from [f"over-{limit}" for limit in limits[call.kind] if length > limit][-1:]


def _group_norm(call: Call) -> Words:
    return _holding(batched=call.operands[0].shape[0] > 1)


REGIMES: dict[str, Callable[[Call], Words]] = {
    "matmul": _matmul,
    **dict.fromkeys(("conv2d", "conv_transpose2d"), _convolution),
    **dict.fromkeys(("binary", "where"), _broadcast),
    **dict.fromkeys(("sum", "max", "min"), _reduction),
    "softmax": _softmax,
    **dict.fromkeys(("layer_norm", "rms_norm"), _norm),
    "to_layout": _tilizing,
    "reshape": _reshape,
    "permute": _permute,
    "concat": _concat,
    "slice_static": _slice,
    "upsample": _upsample,
    **dict.fromkeys(("cumsum", "prod"), _scan),
    **dict.fromkeys(("gather", "scatter", "sort", "topk"), _selection),
    "group_norm": _group_norm,
}
