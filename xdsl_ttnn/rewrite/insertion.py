"""Reads and makes ops in existing IR, for rewrite patterns."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_ttnn.dialects.plain import mesh_shape_of, op_name, unknown_parts
from xdsl_ttnn.dialects.provenance import note, provenance_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import SPECS, Spec
from xdsl_ttnn.ops.builder import OpBuilder
from xdsl_ttnn.rewrite.lift import attrs_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter


class IRBuilder(OpBuilder[SSAValue]):
    """One serves a whole module. `at` says where its ops go."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.generation = scope, scope.syntax.generation
        self.writer = OpWriter(scope.chip, scope.syntax, mesh_shape_of(scope.module))
        self._inserter: Builder | None = None
        self._source: Operation | None = None

    def at(self, inserter: Builder, source: Operation | None = None) -> IRBuilder:
        """Inserts through xDSL's builder, such as a `PatternRewriter`, from now on.

        New ops take the position of `source` in the file, and its location unless they are named.
        """
        self._inserter, self._source = inserter, source
        return self

    def read(self, op: Operation | Block) -> Spec | None:
        """The op through its spec. None for a block, or if any part of the op is unknown."""
        if not isinstance(op, Operation) or not op_name(op).startswith("ttnn."):
            return None
        spec = SPECS.get(op_name(op).removeprefix("ttnn."))
        if spec is None or unknown_parts(op):
            return None
        sides = (tuple(map(self.tensor, self.tensors(side))) for side in (op.operands, op.results))
        return spec(Call(spec.kind, attrs_of(op), *sides))

    def tensors(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        """Those that a call lists: all but the device and the like."""
        return [value for value in values if self.scope.tensor(value.type)]

    def tensor(self, value: SSAValue) -> Tensor:
        if (tensor := self.scope.tensor(value.type)) is None:
            raise TTNNError(f"cannot build an op on a value of type {value.type}")
        return tensor

    def emit(
        self,
        call: Call,
        operands: Sequence[SSAValue],
        name: str = "",
        types: Sequence[Attribute] | None = None,
    ) -> tuple[SSAValue, ...]:
        assert self._inserter is not None, "call `at` first"
        op = self.writer.write(call, operands, self._inserter.insertion_point.block, types, name)
        if self._source is not None:
            op.location = op.location if name else self._source.location
            if provenance := provenance_of(self._source):
                note(op, provenance._replace(names=()))
        self._inserter.insert(op)
        return tuple(op.results)

    def conform(self, value: SSAValue, like: SSAValue) -> SSAValue:
        """The value with just the type of `like`, so that it can take its place."""
        wanted = self.tensor(like)
        value = self.convert(self.reshape(value, wanted.shape), wanted.dtype, wanted.placement)
        if value.type == like.type:
            return value
        # One tensor has several spellings, and a signature takes only its own.
        attrs = Record(shape=wanted.shape)
        return self.emit(Call("reshape", attrs, (wanted,), (wanted,)), [value], types=[like.type])[
            0
        ]
