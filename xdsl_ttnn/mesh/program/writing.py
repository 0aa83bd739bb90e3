"""Writes instructions as IR."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import FunctionType, NameLoc, NoneAttr, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_ttnn.dialects.plain import memory_config, op_name
from xdsl_ttnn.dialects.provenance import inherit, location_name, note, provenance_of
from xdsl_ttnn.dialects.ttmesh import SHARDING, GroupOp, SendOp
from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.mesh.local import Instruction
from xdsl_ttnn.rewrite.lift import attrs_of, body_of, slots_of
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter


def retype(function: FuncOp) -> None:
    """Brings its signature up to its body."""
    block, _, end = body_of(function)
    function.function_type = FunctionType.from_lists(block.arg_types, end.operand_types)


class BlockWriter:
    """Makes ops for one block. `values` and `others` hold the tensors and the rest, so far."""

    def __init__(self, block: Block, scope: Scope, machine: Shape) -> None:
        self.block, self.scope = block, scope
        self.writer = OpWriter(scope.chip, scope.syntax, machine)
        self.values: dict[int, SSAValue] = {}
        self.others: dict[SSAValue, SSAValue] = {}

    def make(self, step: Instruction, source: Operation) -> Operation:
        operands = [self.values[number] for number in step.operands]
        op = (self._kept if step.kept else self._new)(step, operands, source)
        self.values.update(zip(step.results, self.tensors(op.results), strict=True))
        return op

    def tensors(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [value for value in values if self.scope.tensor(value.type) is not None]

    def merged(self, old: Iterable[SSAValue], tensors: Iterable[SSAValue]) -> list[SSAValue]:
        """The new tensors in the old ones' places. Those at the end may be missing."""
        rest = iter(tensors)
        found = (next(rest, None) if self.scope.tensor(v.type) else self._other(v) for v in old)
        return [value for value in found if value is not None]

    def types(self, old: Iterable[SSAValue], tensors: Iterable[Tensor]) -> list[Attribute]:
        rest = iter(tensors)
        return [
            self._type(next(rest), v.type) if self.scope.tensor(v.type) else v.type for v in old
        ]

    def _type(self, tensor: Tensor, old: Attribute) -> Attribute:
        return old if self.scope.tensor(old) == tensor else self.writer.type(tensor, old)

    def _other(self, value: SSAValue) -> SSAValue:
        return self.others.get(value) or self.writer.device(self.block)

    def _kept(self, step: Instruction, operands: Sequence[SSAValue], old: Operation) -> Operation:
        call, read = step.call, [owner.operands[index] for owner, index in slots_of(old)]
        operands = self.merged(read, operands)
        if old.regions:
            op = old.clone(dict(zip(read, operands, strict=True)))
        else:
            same = op_name(old) in (call.kind, f"ttnn.{call.kind}")
            op = (type(old) if same else OPS[f"ttnn.{call.kind}"]).create(
                operands=operands,
                result_types=self.types(old.results, call.results),
                properties=dict(old.properties),
                attributes=dict(old.attributes),
            )
            self.writer.change_attrs(op, attrs_of(old), call.attrs)
        op.attributes.pop(SHARDING, None)
        was = [self.scope.tensor(value.type) for value in self.tensors(old.results)]
        if "memory_config" in op.properties and was and was[0] != call.results[0]:
            config = memory_config(call.results[0], self.scope.syntax, self.scope.chip)
            op.properties["memory_config"] = config
        inherit(op, old)
        self.others.update(zip(old.results, op.results, strict=True))
        return op

    def _new(self, step: Instruction, operands: Sequence[SSAValue], served: Operation) -> Operation:
        call = step.call
        like = operands[0].type if operands else None
        types = [self.writer.type(tensor, like) for tensor in call.results]
        op = self.writer.write(call, operands, self.block, types)
        # A name of its own keeps the overrides for the op that it serves away from it.
        name, op.location = location_name(served), served.location
        if name and call.kind != DEALLOCATE and not isinstance(served, GroupOp | SendOp):
            suffix = call.kind.removeprefix("ttmesh.")
            # With no child: MLIR refuses one whose alias stands at the end of the file.
            op.location = NameLoc(StringAttr(f"{name}.{suffix}"), NoneAttr())
        if provenance := provenance_of(served):
            note(op, provenance._replace(names=()))
        return op
