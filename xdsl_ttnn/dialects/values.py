"""Attributes to the plain values of `graph.record`, and back."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    f32,
    i1,
    i32,
)
from xdsl.ir import Attribute, Data
from xdsl.irdl import AnyOf, AttrConstraint, BaseAttr

from xdsl_ttnn.dialects.attribute import DecodedAttr, KeywordAttr, VerbatimAttr
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.memo import by_identity
from xdsl_ttnn.dialects.ttcore import TT, TTCore
from xdsl_ttnn.dialects.ttnn import OPS, TTNN, attributes
from xdsl_ttnn.dialects.ttnn.base import I32_ARRAY, Spelled
from xdsl_ttnn.dialects.ttnn.configs import Conv2dConfigAttr, StructAttr
from xdsl_ttnn.graph.record import Opaque, Record

_CLASSES = {cls.name: cls for dialect in (TTNN, TTCore, TT) for cls in dialect.attributes}
_HOLD_PLAIN_DATA = (
    StringAttr,
    KeywordAttr,
    attributes.ShapeAttr,
    attributes.CoreCoordAttr,
    attributes.CoreRangeAttr,
    attributes.CoreRangeSetAttr,
    attributes.MeshCoordinates,
)


@by_identity
def to_plain(attribute: Attribute) -> Any:
    if isinstance(attribute, IntegerAttr):
        return bool(attribute.value.data) if attribute.type == i1 else attribute.value.data
    if isinstance(attribute, FloatAttr):
        return attribute.value.data
    if isinstance(attribute, _HOLD_PLAIN_DATA):
        return attribute.data
    if isinstance(attribute, ArrayAttr):
        return tuple(map(to_plain, attribute.data))
    if isinstance(attribute, DenseArrayBase):
        return tuple(attribute.get_values())
    if isinstance(attribute, SymbolRefAttr) and not attribute.nested_references:
        return attribute.root_reference.data
    if isinstance(attribute, UnitAttr):
        return True
    if isinstance(attribute, DecodedAttr) and isinstance(record := attribute.data, Record):
        if isinstance(name := record.get("activation"), str):
            activation = Record("unary_with_param", op_type=name) if name else None
            return record.with_fields(activation=activation)
        return record
    return Opaque(str(attribute))


def from_plain(op_name: str, key: str, value: Any, syntax: Syntax) -> Attribute:
    """The attribute `key` of an op, with tt-mlir's integer types and order of fields."""
    if isinstance(value, Opaque):
        return VerbatimAttr(value.text)
    if isinstance(value, Record):
        return _from_record(value, syntax)
    op = OPS.get(op_name if "." in op_name else f"ttnn.{op_name}")
    declared = op.get_irdl_definition().properties.get(key) if op else None
    constraint = _choose(declared.constr, value) if declared else None
    if key == "operandSegmentSizes":
        constraint = I32_ARRAY
    if isinstance(constraint, Spelled):
        return _from_integers(constraint, value)
    if isinstance(constraint, BaseAttr):
        return _from_class(constraint.attr, key, value, syntax)
    return _from_python(value)


def _choose(constraint: AttrConstraint, value: Any) -> AttrConstraint | None:
    """Of several integer forms, the one for this value."""
    if not isinstance(constraint, AnyOf):
        return constraint
    spelled = [each for each in constraint.attr_constrs if isinstance(each, Spelled)]
    return next((s for s in spelled if (s.holder is IntegerAttr) == isinstance(value, int)), None)


def _from_record(value: Record, syntax: Syntax) -> Attribute:
    cls = cast(type[DecodedAttr[Record]], _CLASSES[f"ttnn.{value.name}"])
    if cls is Conv2dConfigAttr and syntax.activation_strings and "activation" in value:
        value = value.with_fields(activation=value["activation"]["op_type"])
    return cls(cls.completed(value) if issubclass(cls, StructAttr) else value)


def _from_integers(form: Spelled, value: Any) -> Attribute:
    if form.holder is IntegerAttr:
        return IntegerAttr(int(value), form.integer)
    if form.holder is DenseArrayBase:
        return DenseArrayBase.from_list(form.integer, value)
    return ArrayAttr([IntegerAttr(item, form.integer) for item in value])


def _from_class(cls: type[Attribute], key: str, value: Any, syntax: Syntax) -> Attribute:
    if cls is FloatAttr:
        return FloatAttr(float(value), f32)
    if cls is SymbolRefAttr:
        return SymbolRefAttr(value)
    if issubclass(cls, KeywordAttr) and not hasattr(cls, "name"):
        # The op takes the attribute of `ttcore` or of `tt`.
        mnemonic = "supportedDataTypes" if key.endswith("dtype") else key.removeprefix("scatter_")
        cls = _CLASSES[f"{syntax.namespace}.{mnemonic}"]
    return cls(value) if issubclass(cls, Data) else _from_python(value)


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
