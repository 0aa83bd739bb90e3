"""The base of all `ttnn` ops, which reads them through their specs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, cast

from xdsl.dialects.builtin import DenseArrayBase, TensorType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.ttnn.properties import INTEGER_ARRAY, to_plain
from xdsl_ttnn.dialects.ttnn.tensors import verify_placement_attributes, verify_tensor
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import Malformed, Spec
from xdsl_ttnn.ops.operands import SEGMENT_SIZES, segment_sizes


class TTNNOp(IRDLOperation):
    """Tolerates properties that it doesn't declare, and checks its tensors before its shapes."""

    if TYPE_CHECKING:
        SPEC: ClassVar[type[Spec]]

    def outline(self) -> Spec:
        """The op through its spec. Its tensors have only shapes, and it has no dense values."""
        declared = self.SPEC.ATTRIBUTES
        attrs = {
            key: to_plain(value)
            for key, value in self.properties.items()
            if key == SEGMENT_SIZES or (key in declared and declared[key].type.form != "any")
        }
        operands, results = (
            tuple([Tensor(shape(value), "") for value in tensors(side)])
            for side in (self.operands, self.results)
        )
        return self.SPEC(Call(self.SPEC.kind, Record(**attrs), operands, results))

    @contextmanager
    def only_known_properties(self) -> Iterator[None]:
        """IRDL refuses the others, but those from another tt-mlir must survive."""
        every, known = self.properties, self.get_irdl_definition().properties
        properties = {key: value for key, value in every.items() if key in known}
        if self.SPEC.segmented:
            properties[SEGMENT_SIZES] = self._segment_sizes()
        self.properties = properties
        try:
            yield
        finally:
            self.properties = every

    def _segment_sizes(self) -> Attribute:
        given, count = self.properties.get(SEGMENT_SIZES), len(self.operands)
        if given is not None and not INTEGER_ARRAY.verifies(given):
            return given
        stated = None if given is None else to_plain(given)
        sizes = segment_sizes(list(self.SPEC.OPERANDS.values()), stated, count)
        require(sum(sizes) == count, f"has {count} operands, expected {sum(sizes)}")
        return DenseArrayBase.from_list(i32, sizes)

    def verify(self, verify_nested_ops: bool = True) -> None:
        with self.only_known_properties():
            super().verify(verify_nested_ops)

    def verify_(self) -> None:
        for value in (*self.operands, *self.results):
            verify_tensor(value.type)
        verify_placement_attributes(self)
        with verifying():
            self.outline().check()


def tensors(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if isinstance(value.type, TensorType)]


def shape(value: SSAValue) -> Shape:
    return cast(TensorType, value.type).get_shape()


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


@contextmanager
def verifying() -> Iterator[None]:
    """Reports what the specs' checks find as xDSL's verifiers do."""
    try:
        yield
    except Malformed as error:
        raise VerifyException(str(error)) from None
