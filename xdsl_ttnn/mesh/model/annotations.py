"""Reads annotations from the IR, and puts them there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.dialects.shard import GridOp
from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.plain import op_name, tensor_of, to_plain
from xdsl_ttnn.dialects.provenance import location_name, position_of, ssa_name
from xdsl_ttnn.dialects.ttmesh import (
    SHARDING,
    MeshOp,
    MeshSpec,
    ShardingAttr,
    ShardingConstraintOp,
    ShardingSpec,
)
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding

Signature = ArrayAttr[DictionaryAttr] | None


def annotation_of(op: Operation) -> Attribute | None:
    return op.sharding if isinstance(op, ShardingConstraintOp) else op.attributes.get(SHARDING)


def annotations_in(signature: Signature, count: int) -> list[Attribute | None]:
    return [each.data.get(SHARDING) for each in signature] if signature else [None] * count


def is_annotated(function: FuncOp) -> bool:
    signature = (*annotations_in(function.arg_attrs, 0), *annotations_in(function.res_attrs, 0))
    found = (*signature, *map(annotation_of, function.body.walk()))
    return any(each is not None for each in found)


def refuse_strays(function: FuncOp) -> None:
    """A sharding under a misspelt key would otherwise be ignored without a word."""
    signature = (*(function.arg_attrs or ()), *(function.res_attrs or ()))
    places: list[tuple[Operation, Mapping[str, Attribute]]] = [
        (function, e.data) for e in signature
    ]
    places += ((op, op.attributes) for op in function.body.walk())
    for owner, entries in places:
        for key, attribute in entries.items():
            if key != SHARDING and isinstance(attribute, ShardingAttr):
                message = f"a sharding stands under '{key}': its key must be '{SHARDING}'"
                raise TTNNError(message, position_of(owner))
    if SHARDING in function.attributes:
        message = "a function takes no sharding: annotate its arguments or results"
        raise TTNNError(message, position_of(function))


def resolve(attribute: Attribute, type: Attribute, owner: Operation, what: str) -> Sharding:
    """The sharding that an annotation gives a tensor. `what` names that in an error."""
    try:
        if not isinstance(attribute, ShardingAttr):
            raise TTNNError(f"expected #{SHARDING}<...>, found {attribute}")
        if (tensor := tensor_of(type)) is None:
            raise TTNNError("only a tensor with a TTNN layout can be split")
        mesh, dims = attribute.data
        spec = _declared(mesh, owner) if isinstance(mesh, str) else mesh
        return Sharding(_mesh(spec), dims).fitted(tensor.shape)
    except TTNNError as error:
        if error.diagnostic.position:
            raise
        message = f"cannot shard {what}: {error.diagnostic.message}"
        raise TTNNError(message, position_of(owner)) from None


def _declared(name: str, user: Operation) -> MeshSpec:
    for op in _in_sight(user):
        if isinstance(op, MeshOp | GridOp) and op.sym_name.data == name:
            spec = op.mesh.data if isinstance(op, MeshOp) else _numbered(op)
            try:
                _mesh(spec)
            except TTNNError as error:
                raise TTNNError(error.diagnostic.message, position_of(op)) from None
            return spec
    raise TTNNError(f'there is no mesh @{name}: declare it as ttmesh.mesh @{name} = <["x"=2]>')


def _numbered(grid: GridOp) -> MeshSpec:
    return MeshSpec(tuple((str(axis), size) for axis, size in enumerate(grid.shape.get_values())))


def _in_sight(op: Operation) -> Iterator[Operation]:
    while (parent := op.parent_op()) is not None:
        if op.parent is not None and not isinstance(parent, FuncOp):
            yield from op.parent.ops
        op = parent


def _mesh(spec: MeshSpec) -> Mesh:
    if len(dict(spec.axes)) != len(spec.axes):
        raise TTNNError("each axis of a mesh needs a name of its own")
    return Mesh.of(dict(spec.axes), spec.device_ids)


def annotate(function: FuncOp, shardings: Mapping[str, Sharding]) -> None:
    """Changes nothing unless every name is found and every sharding fits."""
    entry, outputs = function.body.block, function.function_type.outputs.data
    arguments, results = (
        _entries(function.arg_attrs, len(entry.args)),
        _entries(function.res_attrs, len(outputs)),
    )
    places: list[tuple[set[str], Attribute, dict[str, Attribute]]] = []
    for argument, entries in zip(entry.args, arguments, strict=True):
        given = to_plain(entries.get("ttir.name", StringAttr("")))
        places.append(
            ({f"%arg{argument.index}", ssa_name(argument), given}, argument.type, entries)
        )
    for index, (type, entries) in enumerate(zip(outputs, results, strict=True)):
        places.append(({f"return{index}", "" if index else "return"}, type, entries))
    for op in entry.ops:
        if len(op.results) == 1 and op_name(op) != "ttnn.get_device":
            names = {location_name(op), ssa_name(op.results[0])}
            places.append((names, op.results[0].type, op.attributes))
    changes = []
    for name, sharding in shardings.items():
        found = [(type, entries) for names, type, entries in places if name and name in names]
        if not found:
            message = f"@{function.sym_name.data} has no argument, op or result named '{name}'"
            raise TTNNError(message, position_of(function))
        for type, entries in found:
            resolve(attribute := _attribute(sharding), type, function, f"'{name}'")
            changes.append((entries, attribute))
    for entries, attribute in changes:
        entries[SHARDING] = attribute
    function.arg_attrs = ArrayAttr(map(DictionaryAttr, arguments))
    function.res_attrs = ArrayAttr(map(DictionaryAttr, results))


def _entries(signature: Signature, count: int) -> list[dict[str, Attribute]]:
    return [dict(each.data) for each in signature or [DictionaryAttr({})] * count]


def _attribute(sharding: Sharding) -> ShardingAttr:
    mesh = sharding.mesh
    ids = None if mesh.devices == tuple(range(len(mesh.devices))) else mesh.devices
    spec = MeshSpec(tuple(zip(mesh.axes, mesh.shape, strict=True)), ids)
    return ShardingAttr(ShardingSpec(spec, tuple(tuple(map(str, d)) for d in sharding.dims)))
