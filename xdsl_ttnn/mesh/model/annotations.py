"""Reads annotations from the IR, and puts them there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.dialects.shard import GridOp
from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.plain import op_name, tensor_of
from xdsl_ttnn.dialects.provenance import argument_name, location_name, position_of, ssa_name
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
from xdsl_ttnn.mesh.model.subaxes import simplest, whole_axes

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
        return simplest(Sharding(_mesh(spec), dims)).fitted(tensor.shape)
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


def annotate(functions: Sequence[FuncOp], shardings: Mapping[str, Sharding]) -> None:
    """Changes nothing unless every name is found and every sharding fits.

    The first function is the entry, and the rest are those that it traces. An SSA name
    belongs to the first that has it. A key that is no name is a glob, and a later key wins.
    """
    function = functions[0]
    entry, outputs = function.body.block, function.function_type.outputs.data
    arguments, results = (
        _entries(function.arg_attrs, len(entry.args)),
        _entries(function.res_attrs, len(outputs)),
    )
    places: dict[str, list[tuple[Attribute, dict[str, Attribute]]]] = {}

    def note(names: set[str], type: Attribute, entries: dict[str, Attribute]) -> None:
        for name in sorted(names):
            if name and not (name.startswith("%") and name in places):
                places.setdefault(name, []).append((type, entries))

    for argument, entries in zip(entry.args, arguments, strict=True):
        given = argument_name(argument)
        note({f"%arg{argument.index}", ssa_name(argument), given}, argument.type, entries)
    for index, (type, entries) in enumerate(zip(outputs, results, strict=True)):
        note({f"return{index}", "" if index else "return"}, type, entries)
    signature = list(places)
    for op in (op for each in functions for op in each.body.ops):
        if len(op.results) == 1 and op_name(op) != "ttnn.get_device":
            note({location_name(op), ssa_name(op.results[0])}, op.results[0].type, op.attributes)
    changes = []
    for key, sharding in shardings.items():
        names = [key] if key in places else _matching(key, signature) or _matching(key, places)
        if not names:
            message = f"@{function.sym_name.data} has no argument, op or result named '{key}'"
            raise TTNNError(message, position_of(function))
        for name in names:
            for type, entries in places[name]:
                resolve(attribute := _attribute(sharding), type, function, f"'{name}'")
                changes.append((entries, attribute))
    for entries, attribute in changes:
        entries[SHARDING] = attribute
    function.arg_attrs = ArrayAttr(map(DictionaryAttr, arguments))
    function.res_attrs = ArrayAttr(map(DictionaryAttr, results))


def _matching(glob: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatchcase(name, glob)]


def _entries(signature: Signature, count: int) -> list[dict[str, Attribute]]:
    return [dict(each.data) for each in signature or [DictionaryAttr({})] * count]


def _attribute(sharding: Sharding) -> ShardingAttr:
    mesh = whole_axes(sharding.mesh)
    ids = None if mesh.devices == tuple(range(len(mesh.devices))) else mesh.devices
    spec = MeshSpec(tuple(zip(mesh.axes, mesh.shape, strict=True)), ids)
    return ShardingAttr(ShardingSpec(spec, tuple(tuple(map(str, d)) for d in sharding.dims)))
