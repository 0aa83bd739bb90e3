"""Reads an annotated function, with the functions that it calls, into a problem."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_ttnn.dialects.plain import is_known, op_name, written_operands
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore import LoadCachedBase
from xdsl_ttnn.dialects.ttmesh import ShardingConstraintOp
from xdsl_ttnn.dialects.ttnn import DeviceType
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.program import DEALLOCATE, Step
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import MAIN, Instruction
from xdsl_ttnn.mesh.model.annotations import annotation_of, annotations_in, resolve
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.rules import rule_for
from xdsl_ttnn.mesh.rules.convolution import PREPARES
from xdsl_ttnn.mesh.rules.rule import Rule
from xdsl_ttnn.mesh.search.problem import (
    ARGUMENT,
    CONSTRAINT,
    RESULT,
    Node,
    PartitionProblem,
    marker,
    with_forks,
)
from xdsl_ttnn.ops import view
from xdsl_ttnn.rewrite.lift import body_of, lift
from xdsl_ttnn.rewrite.scope import Scope

_MAY_ALIAS = (CONSTRAINT, "reshape")


@dataclass
class Source:
    """A function as it was read. Instructions point into `ops`, and homes into `cached`."""

    function: FuncOp
    problem: PartitionProblem
    ops: list[Operation] = field(default_factory=list)
    cached: list[tuple[int, FuncOp]] = field(default_factory=list)  # a call's op, and its callee
    inlined: list[FuncOp] = field(default_factory=list)
    called: list[FuncOp] = field(default_factory=list)  # and not inlined
    freed_arguments: set[int] = field(default_factory=set)  # counting tensors only


def read(function: FuncOp, scope: Scope) -> Source:
    return _Reader(function, scope).read()


class _Reader:
    def __init__(self, function: FuncOp, scope: Scope) -> None:
        self.scope, self.source = scope, Source(function, PartitionProblem([], []))
        self.nodes: list[Node] = []
        self.makers: dict[int, Node] = {}
        self.numbers = count()
        self.stack: list[FuncOp] = []

    def read(self) -> Source:
        function = self.source.function
        block, _, terminator = body_of(function)
        ends = self._noted(terminator)
        arguments = []
        for tensor, sharding in self._signature(ARGUMENT, block.args):
            arguments.append(next(self.numbers))
            self._add(marker(ARGUMENT, tensor, (), (arguments[-1],), ends), sharding)
        returned = self._body(function, arguments, MAIN)
        results = self._signature(RESULT, terminator.operands)
        for value, (tensor, sharding) in zip(returned, results, strict=True):
            self._add(marker(RESULT, tensor, (value,), (), ends), sharding)
        self._mark_aliases()
        self.source.problem.nodes = with_forks(self._without_absorbed_prepares())
        return self.source

    def _signature(
        self, role: str, values: Sequence[SSAValue]
    ) -> list[tuple[Tensor, Sharding | None]]:
        function, found = self.source.function, []
        entries = function.arg_attrs if role == ARGUMENT else function.res_attrs
        for index, attribute in enumerate(annotations_in(entries, len(values))):
            sharding = self._resolved(attribute, values[index], function, f"{role} {index}")
            if (tensor := self.scope.tensor(values[index].type)) is not None:
                found.append((tensor, sharding))
        return found

    def _resolved(
        self, attribute: Attribute | None, value: SSAValue, owner: Operation, what: str
    ) -> Sharding | None:
        return None if attribute is None else resolve(attribute, value.type, owner, what)

    def _noted(self, op: Operation) -> int:
        self.source.ops.append(op)
        return len(self.source.ops) - 1

    def _add(self, node: Node, fixed: Sharding | None = None) -> None:
        node.fixed, node.position = fixed, position_of(self.source.ops[node.step.source])
        if fixed and fixed.mesh not in self.source.problem.meshes:
            self.source.problem.meshes.append(fixed.mesh)
        self.nodes.append(node)
        self.makers |= dict.fromkeys(node.step.results, node)

    def _body(self, function: FuncOp, arguments: Sequence[int], home: int) -> list[int]:
        program, values = lift(function, self.scope), dict(enumerate(arguments))
        self.stack.append(function)
        for step, op in zip(program.steps, body_of(function)[1], strict=True):
            operands = tuple(values[number] for number in step.operands)
            results = self._op(step, op, operands, home)
            if (attribute := annotation_of(op)) is not None:
                results = (self._constrained(attribute, step, op, results, home),)
                if isinstance(op, ShardingConstraintOp) and op.result.first_use is None:
                    values[step.operands[0]] = results[0]  # as in Shardy, it binds its operand
            values.update(zip(step.results, results, strict=True))
        self.stack.pop()
        return [values[number] for number in program.returned]

    def _constrained(
        self, attribute: Attribute, step: Step, op: Operation, results: Sequence[int], home: int
    ) -> int:
        if len(op.results) != 1:
            message = "only an op with one result takes an annotation"
            raise TTNNError(f"{message}: use ttmesh.sharding_constraint", position_of(op))
        sharding = resolve(attribute, op.results[0].type, op, f"the result of {op_name(op)}")
        value, source = next(self.numbers), self._noted(op)
        node = marker(CONSTRAINT, step.call.results[0], tuple(results), (value,), source, home)
        self._add(node, sharding)
        return value

    def _op(self, step: Step, op: Operation, operands: tuple[int, ...], home: int) -> Sequence[int]:
        if view(step.call).family == "collective":
            message = f"{op_name(op)} shows that the function already runs on a mesh"
            raise TTNNError(f"{message}: only single-device IR can be partitioned", position_of(op))
        if step.call.kind == DEALLOCATE:
            if home == MAIN:
                self.source.freed_arguments.update(filter(self._is_argument, operands))
            return ()
        if step.call.kind == "get_device" or isinstance(op, ShardingConstraintOp):
            return operands
        if callee := self._inlinable(op, operands, home):
            self.source.inlined.append(callee)
            if isinstance(op, LoadCachedBase):
                home = len(self.source.cached)
                self.source.cached.append((self._noted(op), callee))
            return self._body(callee, operands, home)
        self.source.called += filter(None, [self.scope.callee(op)])
        results = tuple(next(self.numbers) for _ in step.results)
        instruction = Instruction(step.call, operands, results, self._noted(op), home)
        node = None if step.origin and step.origin.pinned else self._ruled(instruction)
        node = node or Node(instruction, Rule.whole(step.call))
        # An op that we don't know, and that returns nothing, can only work in place.
        blind = not op.results and (not is_known(op) or isinstance(op, CallOp))
        node.written = tuple(range(len(operands))) if blind else written_operands(op)
        self._add(node)
        return results

    def _is_argument(self, value: int) -> bool:
        return self.makers[value].step.call.kind == ARGUMENT

    def _inlinable(self, op: Operation, operands: Sequence[int], home: int) -> FuncOp | None:
        callee = self.scope.callee(op) if isinstance(op, CallOp | LoadCachedBase) else None
        if callee is None or callee in self.stack:
            return None
        if isinstance(op, LoadCachedBase):
            early = (self._is_argument(v) or self.makers[v].step.home != MAIN for v in operands)
            if home != MAIN or not all(early):
                return None
        inner = (r for each in callee.body.ops for r in each.results if r.type != DeviceType())
        values = (*op.operands, *op.results, *inner)
        return callee if all(self.scope.tensor(value.type) for value in values) else None

    def _ruled(self, step: Instruction) -> Node | None:
        """A prepared weight is tied to its reader, so the reader's node takes the raw one."""
        operands, tensors, prepares = list(step.operands), list(step.call.operands), {}
        for index, value in enumerate(step.operands):
            if (maker := self.makers[value].step).call.kind in PREPARES:
                operands[index], tensors[index] = maker.operands[0], maker.call.operands[0]
                prepares[index] = maker
        if step.call.kind == "conv2d":
            call = step.call._replace(operands=tuple(tensors))
            step = step._replace(call=call, operands=tuple(operands))
        else:
            prepares = {}
        rule = rule_for(step.call)
        return None if rule is None else Node(step, rule, prepares=prepares)

    def _without_absorbed_prepares(self) -> list[Node]:
        read = {value for node in self.nodes for value in node.step.operands}
        absorbed = {step.results[0] for node in self.nodes for step in node.prepares.values()}
        unread = absorbed - read
        return [node for node in self.nodes if unread.isdisjoint(node.step.results)]

    def _mark_aliases(self) -> None:
        """An update must reach the tensor that its operand is a view of, so that gets no copy."""
        for node in reversed(self.nodes):
            for maker in (self.makers[node.step.operands[index]] for index in node.written):
                if maker.step.call.kind in _MAY_ALIAS:
                    maker.written = (0,)
