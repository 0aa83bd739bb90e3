"""What the functions of one module in logical form share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import cast

from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_ttnn.analysis.options.layouts import in_dram
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.dialects.plain import mesh_shape_of, op_name
from xdsl_ttnn.dialects.ttnn import TTNNOp
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.creation import Empty
from xdsl_ttnn.ops.trace import Tracing
from xdsl_ttnn.rewrite.lift import attrs_of
from xdsl_ttnn.rewrite.logical.choice import Chooser
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter

DEVICE = "get_device"


class Context:
    def __init__(self, scope: Scope, pricer: Pricer) -> None:
        self.scope = scope
        self.writer = OpWriter(scope.chip, scope.syntax, mesh_shape_of(scope.module))
        # Each op of the input as it was called, which tells the page layouts that suit it.
        self.originals: dict[Operation, Call] = {}
        self.chooser = Chooser(pricer, self.originals.values())
        # The types that ops must be given exactly: a callee's, or those of rules that we lack.
        self.signatures: dict[Operation, tuple[Attribute, ...]] = {}
        # Ops that no rewrite may look into, change or move. They keep their placements too.
        self.frozen: set[Operation] = set()
        self.pages: dict[Operation, bool] = {}  # whether an op is tiled, where a rewrite chose
        self.prepares_weights = False  # the input prepared some convolution's weights
        self.unknown: dict[tuple[object, ...], tuple[bool, object]] = {}  # has unknown parts
        self._attrs: dict[Operation, Record] = {}
        self._records: dict[tuple[object, ...], tuple[Record, object]] = {}

    def tensor(self, value: SSAValue) -> Tensor:
        return cast(Tensor, self.scope.tensor(value.type))

    def tensors(self, values: Sequence[SSAValue]) -> tuple[Tensor, ...]:
        """Those of the values that are tensors."""
        return tuple(filter(None, [self.scope.tensor(value.type) for value in values]))

    def attrs(self, op: Operation) -> Record:
        if (found := self._attrs.get(op)) is None:
            # The parser shares equal attributes, so the ops of repeated layers are read once.
            values = tuple(op.properties.values())
            key = (*op.properties, *map(id, values))
            if key not in self._records:
                self._records[key] = attrs_of(op), values  # holding them keeps their ids
            found = self._attrs[op] = self._records[key][0]
        return found

    def set_attrs(self, op: Operation, attrs: Record) -> None:
        if attrs != (old := self.attrs(op)):
            self.writer.change_attrs(op, old, attrs)
            self._attrs[op] = attrs

    def call(self, op: Operation) -> Call:
        """The op with the placements that its values have now."""
        return Call(kind_of(op), self.attrs(op), *map(self.tensors, (op.operands, op.results)))

    def wanted_call(self, op: Operation) -> Call:
        """The op in DRAM: with the page layouts that it came with, or tiled if it is new."""
        if (original := self.originals.get(op)) is not None:
            return in_dram(original._replace(attrs=self.attrs(op)))
        sides = (
            tuple([Tensor(t.shape, t.dtype) for t in self.tensors(side)])
            for side in (op.operands, op.results)
        )
        return Call(kind_of(op), self.attrs(op), *sides)

    def create(self, call: Call, operands: Sequence[SSAValue], block: Block) -> Operation:
        """An op for this block, which is not in it yet. It takes the device if it needs one."""
        like = operands[0].type if operands else None
        types = [self.writer.type(tensor, like) for tensor in call.results]
        return self.writer.write(call, operands, block, types)

    def key(self, op: Operation) -> tuple[object, ...]:
        """Equal for pure ops that compute the same."""
        results = [(t.shape, t.dtype) for t in self.tensors(op.results)]
        return type(op), self.attrs(op), *op.operands, *results


def kind_of(op: Operation) -> str:
    """`add` for `ttnn.add`. Ops of other dialects keep their prefix."""
    return op_name(op).removeprefix("ttnn.")


def is_made_by(value: SSAValue, *kinds: str) -> bool:
    return isinstance(value.owner, Operation) and kind_of(value.owner) in kinds


def is_pure(op: Operation) -> bool:
    """Whether an op only computes its results, now that no buffer is freed or shared."""
    return _is_pure(type(op))


@cache
def _is_pure(kind: type[Operation]) -> bool:
    if not issubclass(kind, TTNNOp):
        return False
    spec = kind.SPEC
    computes = bool(spec.RESULTS) and not spec.writes and not issubclass(spec, Tracing | Empty)
    return computes or spec.kind == DEVICE


def is_unused(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results)
