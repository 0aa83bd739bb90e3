"""What all `ttnn` ops share: their base class, property definitions, traits and shape helpers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
    TensorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AttrConstraint,
    AttrSizedOperandSegments,
    IRDLOperation,
    VerificationContext,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind, Pure
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.text import format_dimensions
from xdsl_ttnn.dialects.ttcore.attributes import DataTypeBase
from xdsl_ttnn.dialects.ttnn.attributes import PageLayoutAttr, ShapeAttr
from xdsl_ttnn.dialects.ttnn.layout import MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.tensors import verify_placement_attributes, verify_tensor
from xdsl_ttnn.hardware.tensor import Shape


@dataclass(frozen=True)
class Spelled(AttrConstraint[Any]):
    """Takes integers of any width, and says which tt-mlir writes: it changes them at times."""

    holder: type[Attribute]  # IntegerAttr, ArrayAttr or DenseArrayBase
    integer: IntegerType
    description: str

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        if isinstance(attr, ArrayAttr):
            valid = all(isinstance(item, IntegerAttr) for item in attr.data)
        else:
            valid = isinstance(attr, IntegerAttr) or (
                isinstance(attr, DenseArrayBase) and isinstance(attr.elt_type, IntegerType)
            )
        if not valid or isinstance(attr, IntegerAttr) != (self.holder is IntegerAttr):
            raise VerifyException(f"expected {self.description}, found {attr}")

    def get_bases(self) -> set[type[Attribute]]:
        return {IntegerAttr} if self.holder is IntegerAttr else {ArrayAttr, DenseArrayBase}

    def mapping_type_vars(self, type_var_mapping: object) -> Spelled:
        return self


BOOL = Spelled(IntegerAttr, i1, "true or false")
I32 = Spelled(IntegerAttr, i32, "an integer")
I64 = Spelled(IntegerAttr, i64, "an integer")
SI8 = Spelled(IntegerAttr, IntegerType(8, Signedness.SIGNED), "an integer")
SI32 = Spelled(IntegerAttr, IntegerType(32, Signedness.SIGNED), "an integer")
UI32 = Spelled(IntegerAttr, IntegerType(32, Signedness.UNSIGNED), "an integer")
I32_LIST = Spelled(ArrayAttr, i32, "a list of integers")
I32_ARRAY = Spelled(DenseArrayBase, i32, "an array of integers")
I64_ARRAY = Spelled(DenseArrayBase, i64, "an array of integers")
SEGMENT_SIZES = AttrSizedOperandSegments.attribute_name
SCALAR = FloatAttr | IntegerAttr


@dataclass(frozen=True)
class WritesOperand(MemoryEffect):
    """Updates an operand in place: the one at `index`, if the op has that many."""

    index: int = 0

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        indices = [trait.index for trait in op.get_traits_of_type(cls)]
        written = [op.operands[index] for index in indices if index < len(op.operands)]
        return {EffectInstance(MemoryEffectKind.WRITE, value) for value in written}


class FreesOperand(MemoryEffect):
    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.FREE, op.operands[0])}


class TTNNOp(IRDLOperation):
    """Tolerates properties that it doesn't declare, and checks its tensors before its shapes."""

    # Up to the third generation, these repeat what the result's type says.
    memory_config = opt_prop_def(MemoryConfigAttr)
    dtype = opt_prop_def(DataTypeBase)
    layout = opt_prop_def(PageLayoutAttr)

    @contextmanager
    def only_known_properties(self) -> Iterator[None]:
        """IRDL refuses the others, but those from another tt-mlir must survive."""
        every, known = self.properties, self.get_irdl_definition().properties
        self.properties = {key: value for key, value in every.items() if key in known}
        if self.get_irdl_definition().options:
            self.properties[SEGMENT_SIZES] = self.segment_sizes()
        try:
            yield
        finally:
            self.properties = every

    def segment_sizes(self) -> Attribute:
        """Older ops had fewer optional operands, and no sizes while they had only one."""
        given = self.properties.get(SEGMENT_SIZES)
        if given is not None and not I32_ARRAY.verifies(given):
            return given
        sizes = (1,) * len(self.operands) if given is None else numbers(given)
        missing = len(self.get_irdl_definition().operands) - len(sizes)
        return DenseArrayBase.from_list(i32, sizes + (0,) * missing)

    def verify(self, verify_nested_ops: bool = True) -> None:
        with self.only_known_properties():
            super().verify(verify_nested_ops)

    def verify_(self) -> None:
        for value in (*self.operands, *self.results):
            verify_tensor(value.type)
        verify_placement_attributes(self)
        self.verify_shapes()

    def verify_shapes(self) -> None:
        """Checks the result's shape against the operands and the attributes."""


class PureOp(TTNNOp):
    """Computes one tensor, and does nothing else."""

    result = result_def(TensorType)

    traits = traits_def(Pure())

    def expect_result(self, expected: Sequence[int]) -> None:
        expect_shape(self.result, expected)


class OneInputOp(PureOp):
    """IRDL lists a subclass's operands first, so one that adds any declares `input` again."""

    input = operand_def(TensorType)


class SameShapeOp(OneInputOp):
    def verify_shapes(self) -> None:
        self.expect_result(shape(self.input))


def variants(base: type[TTNNOp], mnemonics: str) -> list[type[TTNNOp]]:
    """Defines ops that differ from their base only in name."""

    def define(mnemonic: str) -> type[TTNNOp]:
        name = mnemonic.title().replace("_", "") + "Op"
        members = {"name": f"ttnn.{mnemonic}", "__module__": base.__module__}
        return irdl_op_definition(cast(type[TTNNOp], type(name, (base,), members)))

    return [define(mnemonic) for mnemonic in mnemonics.split()]


def shape(value: SSAValue) -> Shape:
    return cast(TensorType, value.type).get_shape()


def number(attribute: Attribute) -> int:
    return cast(IntegerAttr, attribute).value.data


def flag(attribute: Attribute | None, default: bool = False) -> bool:
    return default if attribute is None else bool(number(attribute))


def numbers(attribute: Attribute) -> Shape:
    if isinstance(attribute, ShapeAttr):
        return attribute.data
    if isinstance(attribute, ArrayAttr):
        return tuple(map(number, attribute.data))
    return cast(DenseArrayBase[IntegerType], attribute).get_values()


def show(sizes: Sequence[int]) -> str:
    return format_dimensions(tuple(sizes)) or "()"


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def expect_shape(value: SSAValue, expected: Sequence[int], role: str = "result") -> None:
    if shape(value) != tuple(expected):
        found = show(shape(value))
        raise VerifyException(f"{role} has shape {found}, expected {show(expected)}")


def ranked(value: SSAValue, rank: int, role: str = "input") -> Shape:
    sizes = shape(value)
    require(len(sizes) == rank, f"{role} has rank {len(sizes)}, expected {rank}")
    return sizes


def axis(dim: int, sizes: Shape) -> int:
    """A dimension that may count from the end, counted from the start."""
    require(-len(sizes) <= dim < len(sizes), f"dimension {dim} is outside rank {len(sizes)}")
    return dim % len(sizes)


def resized(sizes: Shape, index: int, size: int) -> Shape:
    return (*sizes[:index], size, *sizes[index + 1 :])


def broadcast(*shapes: Shape) -> Shape:
    result = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        larger = set(sizes) - {1}
        if len(larger) > 1:
            raise VerifyException(f"shapes {' and '.join(map(show, shapes))} do not broadcast")
        result.append(larger.pop() if larger else 1)
    return tuple(reversed(result))
