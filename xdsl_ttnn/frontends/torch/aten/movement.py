"""ATen ops that rearrange, select or replace elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch

from xdsl_ttnn.frontends.lowering import arithmetic, indexing
from xdsl_ttnn.frontends.lowering.arithmetic import elementwise
from xdsl_ttnn.frontends.lowering.builder import supported
from xdsl_ttnn.frontends.torch.node import Node, example_of, lowers
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import broadcast, resized

_MOST_SLICES = 8  # known indices in more runs than this are looked up instead


@lowers("view.default _unsafe_view squeeze unsqueeze alias clone detach")
def _same_values(op: Node, x: Handle, *_: Any, **__: Any) -> Handle:
    return x


@lowers("_to_copy")
def _cast(op: Node, x: Handle, **_: Any) -> Handle:
    to_boolean = op.example.dtype == torch.bool != example_of(op.node.args[0]).dtype
    return arithmetic.truth(op.b, x) if to_boolean else x


@lowers("copy", takes_known=True)
def _copy(op: Node, old: Any, new: Handle, non_blocking: bool = False) -> Handle:
    to_boolean = op.example.dtype == torch.bool != example_of(op.node.args[1]).dtype
    return op.b.broadcast(arithmetic.truth(op.b, new) if to_boolean else new, op.shape)


@lowers("permute")
def _permute(op: Node, x: Handle, dims: Sequence[int]) -> Handle:
    return op.b.permute(x, [dim % len(dims) for dim in dims])


@lowers("expand repeat")
def _repeat(op: Node, x: Handle, sizes: Sequence[int], implicit: bool = False) -> Handle:
    return op.b.broadcast(x, op.shape)


@lowers("slice.Tensor")
def _slice(
    op: Node, x: Handle, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Handle:
    return indexing.narrow(op.b, x, dim, slice(start, end, step))


@lowers("select.int")
def _select(op: Node, x: Handle, dim: int, index: int) -> Handle:
    return indexing.pick(op.b, x, dim, [index])


@lowers("split_with_sizes")
def _split(op: Node, x: Handle, sizes: Sequence[int], dim: int = 0) -> list[Handle]:
    parts = zip(accumulate(sizes), sizes, strict=True)
    return [indexing.narrow(op.b, x, dim, slice(end - size, end)) for end, size in parts]


@lowers("cat", takes_known=True)
def _concat(op: Node, parts: Sequence[Any], dim: int = 0) -> Handle:
    dtype = op.chip_type(op.example.dtype)
    filled = [op.b.on_chip(part, dtype) for part in parts if 0 not in part.shape]
    return op.b.concat(filled, dim % len(op.shape))


@lowers("flip")
def _flip(op: Node, x: Handle, dims: Sequence[int]) -> Handle:
    for dim in dims:
        x = _take(op, x, dim, torch.arange(x.shape[dim]).flip(0))
    return x


@lowers("constant_pad_nd")
def _pad(op: Node, x: Handle, pad: Sequence[int], value: float = 0) -> Handle:
    sides = [*zip(pad[::2], pad[1::2], strict=True), *[(0, 0)] * len(x.shape)][: len(x.shape)]
    return indexing.pad(op.b, x, sides[::-1], value)


@lowers("embedding", takes_known=True)
def _embedding(op: Node, table: Any, indices: Any, *_: Any, **__: Any) -> Handle:
    return _take(op, table, 0, indices)


@lowers("index_select", takes_known=True)
def _take(op: Node, x: Any, dim: int, indices: Any) -> Handle:
    x = op.tensor(x)
    if not isinstance(indices, Handle):
        indices = indices % x.shape[dim]
        if (indices.flatten().diff() != 1).sum() < _MOST_SLICES:
            return indexing.pick(op.b, x, dim, indices.flatten().tolist())
    return indexing.take(op.b, x, dim, op.tensor(indices))


@lowers("gather")
def _gather(op: Node, x: Handle, dim: int, index: Handle, sparse_grad: bool = False) -> Handle:
    x = op.b.slice(x, [0] * len(x.shape), resized(index.shape, dim % len(x.shape), x.shape[dim]))
    return indexing.gather(op.b, x, dim, index)


@lowers("index.Tensor _unsafe_index", takes_known=True)
def _index(op: Node, x: Any, indices: Sequence[Any]) -> Handle:
    """The indexed dimensions become one. They go first unless they are neighbours, as in NumPy."""
    x, dims = op.tensor(x), [dim for dim, each in enumerate(indices) if each is not None]
    first = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    others = [dim for dim in range(len(x.shape)) if dim not in dims]
    flat = _flat_index(op, [indices[dim] for dim in dims], tuple(x.shape[dim] for dim in dims))
    x = op.b.permute(x, [*others[:first], *dims, *others[first:]])
    end = first + len(dims)
    x = op.b.reshape(x, (*x.shape[:first], math.prod(x.shape[first:end]), *x.shape[end:]))
    return _take(op, x, first, flat)


def _flat_index(op: Node, indices: Sequence[Any], sizes: Shape) -> Any:
    examples = (example_of(each) for each in op.node.args[1] if each is not None)
    supported(all(each.dtype != torch.bool for each in examples), "is not supported with a mask")
    known, unknown = torch.tensor(0), []
    for place, (index, size) in enumerate(zip(indices, sizes, strict=True)):
        stride = math.prod(sizes[place + 1 :])
        if isinstance(index, Handle):
            wrap = elementwise(op.b, "multiply", elementwise(op.b, "lt", index, 0), size)
            index = elementwise(op.b, "add", index, wrap)
            unknown.append(index if stride == 1 else elementwise(op.b, "multiply", index, stride))
        else:
            known = known + index % size * stride
    if not unknown:
        return known
    flat, *rest = (*unknown, op.tensor(known)) if known.any() else unknown
    for term in rest:
        flat = elementwise(op.b, "add", flat, term)
    return op.b.broadcast(flat, broadcast(flat.shape, tuple(known.shape)))


@lowers("slice_scatter", takes_known=True)
def _replace_slice(
    op: Node, x: Any, new: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Handle:
    return _replace(op, x, dim, torch.arange(x.shape[dim])[start:end:step], new)


@lowers("index_put", takes_known=True)
def _put(op: Node, x: Any, indices: Sequence[Any], new: Any, accumulate: bool = False) -> Handle:
    dims = [dim for dim, each in enumerate(indices) if each is not None]
    first, end, b = dims[0], dims[-1] + 1, op.b
    supported(end - first == len(dims), "is supported only for neighbouring dimensions")
    supported(not accumulate, "is not supported with a sum")
    x, new = op.tensor(x), op.tensor(new)
    before, after = x.shape[:first], x.shape[end:]
    if len(dims) == 1 and example_of(op.node.args[1][first]).dtype == torch.bool:
        supported(math.prod(new.shape) == 1, "is supported with a mask only for one value")
        mask = op.tensor(indices[first])
        ones = (1,) * (len(x.shape) - first - len(mask.shape))
        return arithmetic.where(b, b.reshape(mask, (*mask.shape, *ones)), new, x)
    flat = _flat_index(op, indices[first:end], x.shape[first:end])
    new = b.broadcast(new, (*before, *flat.shape, *after))
    rows = b.reshape(new, (*before, math.prod(flat.shape), *after))
    x = b.reshape(x, (*before, math.prod(x.shape[first:end]), *after))
    return _replace(op, x, first, flat, rows)


@lowers("index_copy", takes_known=True)
def _replace(op: Node, x: Any, dim: int, index: Any, new: Any) -> Handle:
    """Each place along the dimension looks up the new row that names it, if one does."""
    b, x, new, dim = op.b, op.tensor(x), op.tensor(new), dim % len(x.shape)
    size, count = x.shape[dim], new.shape[dim]
    if not isinstance(index, Handle) and (index.flatten().diff() == 1).all():
        return indexing.replace(b, x, dim, int(index.flatten()[0]), new)
    places = b.on_chip(torch.arange(size).view(size, 1), "si32")
    named = elementwise(b, "eq", places, b.reshape(op.tensor(index), (1, count)))
    if count > 1:
        numbered = elementwise(b, "multiply", named, b.on_chip(torch.arange(count), "si32"))
        new = indexing.take(
            b, new, dim, b.cast(arithmetic.reduce(b, "max", numbered, [1], False), "si32")
        )
    hit = arithmetic.reduce(b, "max", named, [1], False)
    return arithmetic.where(b, b.reshape(hit, resized((1,) * len(x.shape), dim, size)), new, x)
