"""How each TTIR op is lowered. The driver gives results their declared shapes and types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl_ttnn.frontends.lowering import arithmetic, images, indexing, norms, products
from xdsl_ttnn.frontends.lowering.arithmetic import elementwise, truth
from xdsl_ttnn.frontends.lowering.builder import FLOATS, Lowering, fits, supported
from xdsl_ttnn.frontends.ttir.source import SourceOp, is_boolean
from xdsl_ttnn.ops import SPECS, kinds_of
from xdsl_ttnn.ops.dense import array_of
from xdsl_ttnn.ops.elementwise import Elementwise
from xdsl_ttnn.ops.program import Handle

Lower = Callable[[Lowering, SourceOp], Handle | Sequence[Handle] | None]


def _elementwise(kind: str, b: Lowering, op: SourceOp) -> Handle:
    supported(op.inputs, "needs operands")
    return elementwise(b, kind, *op.inputs, **op.rest())


def _namesake(b: Lowering, op: SourceOp) -> Sequence[Handle]:
    """For ops that TTNN has with the same operands and attributes."""
    operands = op.optional(1, len(SPECS[op.kind].OPERANDS))
    return b.multi_op(op.kind, *operands, **op.rest())


def _same_values(b: Lowering, op: SourceOp) -> Handle:
    for key in "shape", "dim", "conservative_folding":  # the result's type says it all
        op.attr(key, None)
    to_boolean = is_boolean(op.op.result_types[0]) and not is_boolean(op.op.operand_types[0])
    return truth(b, op.x) if to_boolean else op.x


def _divide(b: Lowering, op: SourceOp) -> Handle:
    quotient = elementwise(b, "divide", *op.operands(2))
    return quotient if op.dtype in FLOATS else arithmetic.truncated(b, quotient)


def _filled(value: float | None, b: Lowering, op: SourceOp) -> Handle:
    op.attr("shape", None)
    return b.filled(op.shape, op.attr("fill_value") if value is None else value, op.dtype)


def _constant(b: Lowering, op: SourceOp) -> Handle:
    values = array_of(op.attr("value"), op.shape)
    supported(fits(values, op.dtype), "holds integers of more than 32 bits")
    return b.literal(values, op.dtype)


def _arange(b: Lowering, op: SourceOp) -> Handle:
    dim, bounds = op.attr("arange_dimension"), {k: op.attr(k) for k in ("start", "end", "step")}
    steps = b.op("arange", **bounds, dtype=op.dtype)
    shape = [size if index == dim else 1 for index, size in enumerate(op.shape)]
    return b.broadcast(b.reshape(steps, shape), op.shape)


def _broadcast(b: Lowering, op: SourceOp) -> Handle:
    op.attr("broadcast_dimensions" if op.kind == "broadcast" else "repeat_dimensions")
    return b.broadcast(op.x, op.shape)


def _transpose(b: Lowering, op: SourceOp) -> Handle:
    order, first, second = list(range(len(op.shape))), op.attr("dim0"), op.attr("dim1")
    order[first], order[second] = order[second], order[first]
    return b.permute(op.x, order)


def _index(b: Lowering, op: SourceOp) -> Handle:
    taken = slice(op.attr("begin"), op.attr("end"), op.attr("step"))
    return indexing.narrow(b, op.x, op.attr("dim"), taken)


def _reverse(b: Lowering, op: SourceOp) -> Handle:
    x = op.x
    for dim in op.attr("dimensions"):
        x = indexing.narrow(b, x, dim, slice(None, None, -1))
    return x


def _pad(b: Lowering, op: SourceOp) -> Handle:
    padding = op.attr("padding")
    sides = list(zip(padding[::2], padding[1::2], strict=True))
    return indexing.pad(b, op.x, sides, op.attr("value"))


def _embedding(b: Lowering, op: SourceOp) -> Handle:
    indices, table = op.operands(2)
    return indexing.take(b, b.with_rank(table, 2), 0, indices)


def _gather(b: Lowering, op: SourceOp) -> Handle:
    x, indices = op.operands(2)
    if (dim := op.attr("dim", None)) is not None:
        return indexing.gather(b, x, dim, indices)
    attrs, rank = op.rest(), len(op.shape)  # StableHLO's form, which older TTIR has
    whole_rows = (
        attrs.get("start_index_map") == (0,)
        and attrs.get("slice_sizes") == (1, *x.shape[1:])
        and attrs.get("collapsed_slice_dims") == (0,)
        and attrs.get("offset_dims") == tuple(range(rank - len(x.shape) + 1, rank))
        and not attrs.get("operand_batching_dims")
    )
    supported(whole_rows, "is supported only where it takes whole rows")
    clamped = arithmetic.clamp(b, indices, 0, x.shape[0] - 1)
    return indexing.take(b, x, 0, b.reshape(clamped, op.shape[: rank - len(x.shape) + 1]))


def _reduce(kind: str, b: Lowering, op: SourceOp) -> Handle:
    logical = op.kind.startswith("reduce_") and not is_boolean(op.op.operand_types[0])
    x = truth(b, op.x) if logical else op.x
    return arithmetic.reduce(b, kind, x, op.attr("dim_arg", None), op.attr("keep_dim"))


def _argmax(b: Lowering, op: SourceOp) -> Handle:
    dims = op.attr("dim_arg", ())
    supported(len(dims) in (0, 1, len(op.x.shape)), "is supported along one dimension, or all")
    return arithmetic.argmax(b, op.x, dims[0] if len(dims) == 1 else None, op.attr("keep_dim"))


def _matmul(b: Lowering, op: SourceOp) -> Handle:
    x, y, bias = op.optional(2, 3)
    x = products.swapped(b, x) if op.attr("transpose_a", False) else x
    y = products.swapped(b, y) if op.attr("transpose_b", False) else y
    return products.matmul(b, x, y, bias)


def _dot_general(b: Lowering, op: SourceOp) -> Handle:
    x, y = op.operands(2)
    batch = op.attr("batch_dims_lhs"), op.attr("batch_dims_rhs")
    summed = op.attr("contract_dims_lhs"), op.attr("contract_dims_rhs")
    return products.dot_general(b, x, y, batch, summed)


def _attention(b: Lowering, op: SourceOp) -> Handle:
    query, key, value, mask, sink = op.optional(3, 5)
    supported(sink is None, "is not supported with a sink")
    causal = op.attr("is_causal", True)
    return products.attention(b, query, key, value, mask, causal, op.attr("scale", None))


def _softmax(b: Lowering, op: SourceOp) -> Handle:
    op.attr("numericStable", None)  # it always is
    return norms.softmax(b, op.x, op.attr("dimension"))


def _row_norm(b: Lowering, op: SourceOp) -> Handle:
    x, weight, bias = op.optional(1, 3)
    dims = len(op.attr("normalized_shape"))
    return norms.row_norm(b, op.kind, x, dims, (weight, bias), op.attr("epsilon", 1e-5))


def _batch_norm(b: Lowering, op: SourceOp) -> Handle:
    x, scale, offset, mean, variance = op.operands(5)
    dim, epsilon = op.attr("dimension"), op.attr("epsilon")
    return norms.batch_norm(b, x, dim, (mean, variance), (scale, offset), epsilon)


def _window(op: SourceOp, kernel: Sequence[int]) -> images.Window:
    top, left, bottom, right = op.repeated("padding", 4, 0)
    stride, dilation = op.repeated("stride", 2, 1), op.repeated("dilation", 2, 1)
    return images.Window(tuple(kernel), stride, ((top, bottom), (left, right)), dilation)


def _convolution(b: Lowering, op: SourceOp) -> Handle:
    x, weight, bias = op.optional(2, 3)
    supported(len(x.shape) == len(weight.shape) == 4, "needs an image and a weight of rank 4")
    roles = enumerate(("batch", "height", "width", "channel"))
    order = [op.attr(f"{role}_dim", index) for index, role in roles]
    window, groups = _window(op, weight.shape[2:]), op.attr("groups")
    extra = op.repeated("output_padding", 2) if "transpose" in op.kind else None
    return images.channels_last(
        b, x, order, lambda x: images.convolution(b, x, weight, bias, window, groups, extra)
    )


def _pool(b: Lowering, op: SourceOp) -> Handle:
    supported(len(op.x.shape) == 4, "needs an image of rank 4")
    return images.pool(b, op.kind, op.x, _window(op, op.repeated("kernel", 2)), **op.rest())


def _upsample(b: Lowering, op: SourceOp) -> Handle:
    return images.upsample(b, op.x, op.repeated("scale_factor", 2), op.attr("mode", "nearest"))


def _fill_cache(b: Lowering, op: SourceOp) -> Handle | None:
    cache, new = op.operands(2)
    indexing.fill_cache(b, cache, new, op.attr("batch_offset"))
    return cache if op.results else None


def _update_cache(b: Lowering, op: SourceOp) -> Handle | None:
    cache, new, position = op.operands(3)
    supported(not op.attr("batch_offset"), "is not supported with a batch offset")
    users = indexing.narrow(b, new, 2, slice(cache.shape[0]))
    indexing.update_cache(b, cache, b.permute(users, (0, 2, 1, 3)), position)
    return cache if op.results else None


def _sort(b: Lowering, op: SourceOp) -> Sequence[Handle]:
    """The library sorts only bf16."""
    return b.multi_op(op.kind, b.cast(op.x, "bf16"), **op.rest())


_ELEMENTWISE = {kind: kind for kind in kinds_of(Elementwise) if not kind.endswith("_bw")}
_ELEMENTWISE |= {"pow": "pow_tensor"}
_REDUCTIONS = {kind: kind for kind in ("sum", "mean", "max", "min", "prod")}
_REDUCTIONS |= {"reduce_or": "max", "reduce_and": "min"}

TABLE: dict[str, Lower] = {
    **{name: partial(_elementwise, kind) for name, kind in _ELEMENTWISE.items()},
    **{name: partial(_reduce, kind) for name, kind in _REDUCTIONS.items()},
    **dict.fromkeys(("reshape", "squeeze", "unsqueeze", "typecast"), _same_values),
    **dict.fromkeys(("slice_static", "repeat_interleave", "cumsum"), _namesake),
    **dict.fromkeys(("concatenate_heads", "split_query_key_value_and_split_heads"), _namesake),
    **dict.fromkeys(("broadcast", "repeat"), _broadcast),
    **dict.fromkeys(("matmul", "linear"), _matmul),
    **dict.fromkeys(("layer_norm", "rms_norm"), _row_norm),
    **dict.fromkeys(("conv2d", "conv_transpose2d"), _convolution),
    **dict.fromkeys(("max_pool2d", "avg_pool2d"), _pool),
    **dict.fromkeys(("sort", "topk"), _sort),
    **dict.fromkeys(("zeros", "empty"), partial(_filled, 0)),
    "ones": partial(_filled, 1),
    "full": partial(_filled, None),
    "arange": _arange,
    "argmax": _argmax,
    "batch_norm_inference": _batch_norm,
    "concat": lambda b, op: b.concat(op.inputs, op.attr("dim") % len(op.shape)),
    "constant": _constant,
    "div": _divide,
    "dot_general": _dot_general,
    "embedding": _embedding,
    "fill_cache": _fill_cache,
    "gather": _gather,
    "global_avg_pool2d": lambda b, op: arithmetic.reduce(b, "mean", op.x, (1, 2), True),
    "index": _index,
    "pad": _pad,
    "permute": lambda b, op: b.permute(op.x, op.attr("permutation")),
    "reverse": _reverse,
    "scaled_dot_product_attention": _attention,
    "softmax": _softmax,
    "transpose": _transpose,
    "update_cache": _update_cache,
    "upsample2d": _upsample,
    "where": lambda b, op: arithmetic.where(b, *op.operands(3)),
}
