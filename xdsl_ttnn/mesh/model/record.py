"""What a partitioned function says of its arguments and results.

The record uses builtin attributes only, so tools that lack the `ttmesh` dialect can read the file.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import tensor_of, to_plain
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore.attributes import ShardStatusAttr
from xdsl_ttnn.dialects.ttcore.system import LocalShapeAttr
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, named, parts_of, within_parts

_MACHINE = "ttmesh.machine"
_PREFIX = "ttmesh."
_PART_KEYS = ("axes", "devices", "global_shape", "mesh_shape", "split")
_SIZES, _COPIES = "ttmesh.parts", "ttmesh.part_copies"  # only where a dimension is fused


class Part(NamedTuple):
    sharding: Sharding
    shape: Shape  # of the global tensor


class Recorded(NamedTuple):
    """`machine` is the shape of the array of all devices, whose ids count up in row-major order."""

    machine: Shape
    arguments: tuple[Part | None, ...]  # None for what is not a tensor
    results: tuple[Part | None, ...]


def recorded(function: FuncOp) -> Recorded | None:
    """None if the function was not partitioned."""
    if _MACHINE not in function.attributes:
        return None
    signature = function.function_type
    try:
        return Recorded(
            tuple(map(int, to_plain(function.attributes[_MACHINE]))),
            _parts(function.arg_attrs, signature.inputs.data),
            _parts(function.res_attrs, signature.outputs.data),
        )
    except (KeyError, TypeError, ValueError, IndexError, TTNNError):
        message = f"the record of how @{function.sym_name.data} was partitioned is damaged"
        raise TTNNError(message, position_of(function)) from None


def record(function: FuncOp, what: Recorded) -> None:
    """Takes the place of the annotations on the function's arguments and results."""
    function.attributes[_MACHINE] = _integers(what.machine)
    function.arg_attrs = _with_parts(function.arg_attrs, what.arguments)
    function.res_attrs = _with_parts(function.res_attrs, what.results)


def drop_annotations(function: FuncOp) -> None:
    if function.arg_attrs:
        function.arg_attrs = _with_parts(function.arg_attrs, [None] * len(function.arg_attrs))
    if function.res_attrs:
        function.res_attrs = _with_parts(function.res_attrs, [None] * len(function.res_attrs))


def mark_presharded(function: FuncOp, syntax: Syntax) -> None:
    """Tells tt-mlir's runtime that the caller deals each tensor out, and in what shape.

    Each attribute is written only in the generations of the syntax that have it.
    """

    def marked(entries: DictionaryAttr, type: Attribute) -> DictionaryAttr:
        if not isinstance(type, TensorType) or tensor_of(type) is None or syntax.generation < 2:
            return entries
        found = {**entries.data, ShardStatusAttr.name: ShardStatusAttr("presharded")}
        old = found.get(LocalShapeAttr.name)
        if old or syntax.generation >= 3:
            like = old.local_shape if isinstance(old, LocalShapeAttr) else type
            local = TensorType(like.element_type, type.get_shape())
            found[LocalShapeAttr.name] = LocalShapeAttr(local)
        return DictionaryAttr(dict(sorted(found.items())))

    signature = function.function_type
    if function.arg_attrs:
        function.arg_attrs = ArrayAttr(map(marked, function.arg_attrs, signature.inputs))
    if function.res_attrs:
        function.res_attrs = ArrayAttr(map(marked, function.res_attrs, signature.outputs))


def _parts(
    attributes: ArrayAttr[DictionaryAttr] | None, types: Sequence[Attribute]
) -> tuple[Part | None, ...]:
    return tuple(_part(each, type) for each, type in zip(attributes or (), types, strict=True))


def _part(entries: DictionaryAttr, type: Attribute) -> Part | None:
    if (tensor := tensor_of(type)) is None:
        return None
    axes, devices, shape, sizes, dims = (to_plain(entries.data[_PREFIX + k]) for k in _PART_KEYS)
    sharding = Sharding(Mesh(axes, sizes, devices), dims).fitted(shape)
    if _SIZES in entries.data:
        fused = (to_plain(entries.data[key]) for key in (_SIZES, _COPIES))
        for dim, (parts, copies) in enumerate(zip(*fused, strict=True)):
            sharding = _fused(sharding, dim, shape[dim], parts, copies) if parts else sharding
    if sharding.local_shape(shape) != tensor.shape:
        raise ValueError("the local shape is not the tensor's")
    return Part(sharding, shape)


def _fused(sharding: Sharding, dim: int, size: int, sizes: Shape, copies: Shape) -> Sharding:
    count = sharding.mesh.size(sharding.dims[dim])
    pairs = zip(sizes, copies, strict=True)
    even = all(min(n, c) > 0 and count % c == 0 and n * c % count == 0 for n, c in pairs)
    if not even or sum(sizes) != size or min(count, len(sizes)) < 2:
        raise ValueError("the parts do not fit the dimension")
    return sharding.with_dim(dim, within_parts(sizes, copies, sharding.dims[dim]))


def _with_parts(
    attributes: ArrayAttr[DictionaryAttr] | None, parts: Sequence[Part | None]
) -> ArrayAttr[DictionaryAttr]:
    found = []
    for old, part in zip(attributes or [DictionaryAttr({})] * len(parts), parts, strict=True):
        kept = {key: value for key, value in old.data.items() if not key.startswith(_PREFIX)}
        found.append(DictionaryAttr(kept | (_entries(part) if part else {})))
    return ArrayAttr(found)


def _entries(part: Part) -> dict[str, Attribute]:
    mesh, split = part.sharding.mesh, ArrayAttr(map(_names, map(named, part.sharding.dims)))
    values = _names(mesh.axes), *map(_integers, (mesh.devices, part.shape, mesh.shape)), split
    entries = {_PREFIX + key: value for key, value in zip(_PART_KEYS, values, strict=True)}
    if any(fused := list(map(parts_of, part.sharding.dims))):
        sizes = (p.sizes(n) if p else () for p, n in zip(fused, part.shape, strict=True))
        entries[_SIZES] = ArrayAttr(map(_integers, sizes))
        entries[_COPIES] = ArrayAttr(_integers(p.copies if p else ()) for p in fused)
    return entries


def _integers(values: Sequence[int]) -> Attribute:
    return DenseArrayBase.from_list(i64, values)


def _names(values: Sequence[str]) -> Attribute:
    return ArrayAttr(map(StringAttr, values))
