"""An op's properties: the constraint for each type of attribute, and their plain values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i1,
)
from xdsl.ir import Attribute
from xdsl.irdl import AnyAttr, AnyOf, AttrConstraint, BaseAttr, VerificationContext
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.attribute import DecodedAttr, KeywordAttr
from xdsl_ttnn.dialects.memo import by_identity
from xdsl_ttnn.dialects.ttcore import TT, TTCore
from xdsl_ttnn.dialects.ttnn import attributes, configs, layout
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.ops.attributes import Type

ATTRIBUTES: list[type[Attribute]] = [
    attributes.BufferTypeAttr,
    attributes.CoreCoordAttr,
    attributes.CoreRangeAttr,
    attributes.CoreRangeSetAttr,
    attributes.DeviceType,
    attributes.MeshOffsetAttr,
    attributes.MeshShapeAttr,
    attributes.PageLayoutAttr,
    attributes.ShapeAttr,
    attributes.TensorMemoryLayoutAttr,
    attributes.TraceIdAttr,
    configs.ComputeConfigAttr,
    configs.Conv2dConfigAttr,
    configs.Conv2dSliceConfigAttr,
    configs.LayerNormConfigAttr,
    configs.MatmulDRAMShardedConfigAttr,
    configs.MatmulMulticast1DConfigAttr,
    configs.MatmulMulticastConfigAttr,
    configs.MatmulReuseConfigAttr,
    configs.SDPAConfigAttr,
    configs.UnaryWithParamAttr,
    layout.LayoutAttr,
    layout.MemoryConfigAttr,
    layout.ShardSpecAttr,
]
CLASSES = {cls.name: cls for cls in (*ATTRIBUTES, *TTCore.attributes, *TT.attributes)}
_HOLD_PLAIN_DATA = (
    StringAttr,
    KeywordAttr,
    attributes.ShapeAttr,
    attributes.CoreCoordAttr,
    attributes.CoreRangeAttr,
    attributes.CoreRangeSetAttr,
    attributes.MeshCoordinates,
)


@dataclass(frozen=True)
class Integers(AttrConstraint[Any]):
    """Takes integers of any width, as tt-mlir changes them at times."""

    several: bool
    description: str

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        if isinstance(attr, ArrayAttr):
            valid = all(isinstance(item, IntegerAttr) for item in attr.data)
        else:
            valid = isinstance(attr, IntegerAttr) or (
                isinstance(attr, DenseArrayBase) and isinstance(attr.elt_type, IntegerType)
            )
        if not valid or isinstance(attr, IntegerAttr) == self.several:
            raise VerifyException(f"expected {self.description}, found {attr}")

    def get_bases(self) -> set[type[Attribute]]:
        return {ArrayAttr, DenseArrayBase} if self.several else {IntegerAttr}

    def mapping_type_vars(self, type_var_mapping: object) -> Integers:
        return self


INTEGER, INTEGER_ARRAY = Integers(False, "an integer"), Integers(True, "an array of integers")
_BY_FORM: dict[str, AttrConstraint[Any]] = {
    "integer": INTEGER,
    "list": Integers(True, "a list of integers"),
    "array": INTEGER_ARRAY,
    "float": BaseAttr(FloatAttr),
    "scalar": BaseAttr(FloatAttr) | BaseAttr(IntegerAttr),
    "string": BaseAttr(StringAttr),
    "symbol": BaseAttr(SymbolRefAttr),
    "any": AnyAttr(),
}


def constraint_of(type: Type[Any]) -> AttrConstraint[Any]:
    if type.form == "named":
        names = dict.fromkeys((type.name, type.name.replace("ttcore.", "tt.")))
        return AnyOf.get(*(BaseAttr(CLASSES[name]) for name in names if name in CLASSES))
    if type.several:
        return _BY_FORM[type.form] | constraint_of(type.several)
    return Integers(False, "true or false") if type.name == "i1" else _BY_FORM[type.form]


@by_identity
def to_plain(attribute: Attribute) -> Any:
    """The attribute as one of the plain values of `graph.record`."""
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
