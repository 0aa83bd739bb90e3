"""The plain values of `graph.record` as attributes."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    StringAttr,
    SymbolRefAttr,
    f32,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Data

from xdsl_ttnn.dialects.attribute import DecodedAttr, VerbatimAttr
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.ttnn.configs import Conv2dConfigAttr, StructAttr
from xdsl_ttnn.dialects.ttnn.properties import CLASSES
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.ops import SPECS, Spec
from xdsl_ttnn.ops.attributes import ANY, I32_ARRAY, REPEAT_THE_TYPE, SYMBOL, Type
from xdsl_ttnn.ops.operands import SEGMENT_SIZES

_INTEGERS = {
    str(each): each
    for bits in (1, 8, 16, 32, 64)
    for each in (IntegerType(bits, signedness) for signedness in Signedness)
}
_COMMON_TYPES: dict[str, Type[Any]] = {
    SEGMENT_SIZES: I32_ARRAY,
    "callee": SYMBOL,
    **REPEAT_THE_TYPE,
}


def from_plain(op_name: str, key: str, value: Any, syntax: Syntax) -> Attribute:
    """The attribute `key` of an op, with tt-mlir's integer types and order of fields."""
    if isinstance(value, Opaque):
        return VerbatimAttr(value.text)
    if isinstance(value, Record):
        return _from_record(value, syntax)
    if op_name.startswith("ttmesh."):
        return _from_mesh(value)
    type = _type_of(op_name.removeprefix("ttnn."), key, syntax.attribute_generation)
    type = type.several if type.several and isinstance(value, tuple) else type
    match type.form:
        case "integer":
            return IntegerAttr(int(value), _INTEGERS[type.name])
        case "array":
            return DenseArrayBase.from_list(_INTEGERS[type.name], value)
        case "list":
            return ArrayAttr([IntegerAttr(item, _INTEGERS[type.name]) for item in value])
        case "float":
            return FloatAttr(float(value), f32)
        case "symbol":
            return SymbolRefAttr(value)
        case "named":
            cls = CLASSES.get(type.name.replace("ttcore", syntax.namespace), CLASSES[type.name])
            return cls.new(value) if issubclass(cls, Data) else _from_python(value)
    return _from_python(value)


def _type_of(kind: str, key: str, generation: int) -> Type[Any]:
    if key in SPECS.get(kind, Spec).ATTRIBUTES:
        return SPECS[kind].ATTRIBUTES[key].type_in(generation)
    return _COMMON_TYPES.get(key, ANY)


def _from_record(value: Record, syntax: Syntax) -> Attribute:
    cls = cast(type[DecodedAttr[Record]], CLASSES[f"ttnn.{value.name}"])
    if cls is Conv2dConfigAttr and syntax.activation_strings and "activation" in value:
        value = value.with_fields(activation=value["activation"]["op_type"])
    return cls(cls.completed(value) if issubclass(cls, StructAttr) else value)


def _from_mesh(value: Any) -> Attribute:
    if isinstance(value, str):
        return StringAttr(value)
    if isinstance(value, int):
        return IntegerAttr(value, i64)
    if isinstance(value[0], int):
        return DenseArrayBase.from_list(i64, value)
    return ArrayAttr(map(_from_mesh, value))


def _from_python(value: Any) -> Attribute:
    if isinstance(value, Opaque):
        return VerbatimAttr(value.text)
    if isinstance(value, bool):
        return IntegerAttr(int(value), i1)
    if isinstance(value, int):
        return IntegerAttr(value, i32)
    if isinstance(value, float):
        return FloatAttr(value, f32)
    if isinstance(value, str):
        return StringAttr(value)
    return ArrayAttr([_from_python(item) for item in value])
