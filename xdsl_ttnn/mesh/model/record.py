"""What a partitioned function says of its arguments and results.

The record uses builtin attributes only, so tools that lack the `ttmesh` dialect can read the file.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, StringAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from xdsl_ttnn.dialects.plain import tensor_of, to_plain
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, named

_MACHINE = "ttmesh.machine"
_PREFIX = "ttmesh."
_PART_KEYS = ("axes", "devices", "global_shape", "mesh_shape", "split")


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
    except (KeyError, TypeError, ValueError, TTNNError):
        message = f"the record of how @{function.sym_name.data} was partitioned is damaged"
        raise TTNNError(message, position_of(function)) from None


def record(function: FuncOp, what: Recorded) -> None:
    """Takes the place of the annotations on the function's arguments and results."""
    function.attributes[_MACHINE] = _integers(what.machine)
    function.arg_attrs = _with_parts(function.arg_attrs, what.arguments)
    function.res_attrs = _with_parts(function.res_attrs, what.results)


def _parts(
    attributes: ArrayAttr[DictionaryAttr] | None, types: Sequence[Attribute]
) -> tuple[Part | None, ...]:
    return tuple(_part(each, type) for each, type in zip(attributes or (), types, strict=True))


def _part(entries: DictionaryAttr, type: Attribute) -> Part | None:
    if (tensor := tensor_of(type)) is None:
        return None
    axes, devices, shape, sizes, dims = (to_plain(entries.data[_PREFIX + k]) for k in _PART_KEYS)
    sharding = Sharding(Mesh(axes, sizes, devices), dims).fitted(shape)
    if sharding.local_shape(shape) != tensor.shape:
        raise ValueError("the local shape is not the tensor's")
    return Part(sharding, shape)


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
    return {_PREFIX + key: value for key, value in zip(_PART_KEYS, values, strict=True)}


def _integers(values: Sequence[int]) -> Attribute:
    return DenseArrayBase.from_list(i64, values)


def _names(values: Sequence[str]) -> Attribute:
    return ArrayAttr(map(StringAttr, values))
