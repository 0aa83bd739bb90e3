"""Reads a function, with those that it calls or traces, into a problem."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from itertools import count

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_ttnn.dialects.plain import is_known, op_name, written_operands
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore import LoadCachedBase
from xdsl_ttnn.dialects.ttmesh import ShardingConstraintOp
from xdsl_ttnn.dialects.ttnn import DeviceType
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import FIRST_TRACE, MAIN, Instruction, runs_once
from xdsl_ttnn.mesh.model.annotations import annotation_of, annotations_in, resolve
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.program.node import outside_l1
from xdsl_ttnn.mesh.reading.refining import (
    find_fused_parts,
    mark_aliases,
    mark_residents,
    trim_rotaries,
    without_moves,
)
from xdsl_ttnn.mesh.reading.source import TRACE, Source, hoisted_functions
from xdsl_ttnn.mesh.rules import rule_for
from xdsl_ttnn.mesh.rules.convolution import PREPARES
from xdsl_ttnn.mesh.rules.hoisted import Hoisted, shape_of
from xdsl_ttnn.mesh.rules.rule import Rule
from xdsl_ttnn.mesh.search.problem import (
    ARGUMENT,
    CONSTRAINT,
    ENTER,
    LEAVE,
    RESULT,
    Node,
    PartitionProblem,
    Trace,
    marker,
    with_forks,
)
from xdsl_ttnn.ops import view
from xdsl_ttnn.rewrite.call_graph import traced_call
from xdsl_ttnn.rewrite.lift import body_of, lift
from xdsl_ttnn.rewrite.scope import Scope

_CACHE_MARK = "ttcore.kv_cache"


def read(function: FuncOp, scope: Scope) -> Source:
    return _Reader(function, scope).read()


class _Reader:
    def __init__(self, function: FuncOp, scope: Scope) -> None:
        self.scope, self.source = scope, Source(function, PartitionProblem([], []))
        self.nodes: list[Node] = []
        self.makers: dict[int, Node] = {}
        self.numbers = count()
        self.stack: list[FuncOp] = []
        self.absorbed: set[int] = set()  # values that a reader's node makes for itself
        self.rule_for, self.hoisted = cache(self._rule_for), hoisted_functions(scope)

    def read(self) -> Source:
        function = self.source.function
        block, _, terminator = body_of(function)
        ends = self._noted(terminator)
        program, arguments = lift(function, self.scope), []
        for tensor, sharding, marks in self._signature(function, ARGUMENT, block.args):
            arguments.append(number := next(self.numbers))
            self._add(node := marker(ARGUMENT, tensor, (), (number,), ends), sharding)
            node.role = "parameter" if number in program.constant_arguments else "input"
            node.role = "cache" if _CACHE_MARK in marks else node.role
        returned = self._body(function, program, arguments, MAIN)
        results = self._signature(function, RESULT, terminator.operands)
        for value, (tensor, sharding, _) in zip(returned, results, strict=True):
            self._add(node := marker(RESULT, tensor, (value,), (), ends), sharding)
            node.role = "output"
        mark_aliases(self.nodes)
        nodes = without_moves(self.nodes)
        unread = self.absorbed | trim_rotaries(nodes)
        unread -= {value for node in nodes for value in node.step.operands}
        nodes = [node for node in nodes if unread.isdisjoint(node.step.results)]
        mark_residents(nodes)
        find_fused_parts(nodes)
        self.source.problem.nodes = with_forks(nodes)
        return self.source

    def _signature(
        self, function: FuncOp, role: str, values: Sequence[SSAValue]
    ) -> list[tuple[Tensor, Sharding | None, Collection[str]]]:
        """Each tensor with its annotation, and the keys of its attributes."""
        found: list[tuple[Tensor, Sharding | None, Collection[str]]] = []
        entries = function.arg_attrs if role == ARGUMENT else function.res_attrs
        for index, attribute in enumerate(annotations_in(entries, len(values))):
            sharding = self._resolved(attribute, values[index], function, f"{role} {index}")
            if (tensor := self.scope.tensor(values[index].type)) is not None:
                found.append((tensor, sharding, entries.data[index].data if entries else ()))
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

    def _inlined(self, function: FuncOp, arguments: Sequence[int], home: int) -> list[int]:
        """The annotations in its signature hold as constraints."""
        block, _, terminator = body_of(function)

        def bound(role: str, values: Sequence[SSAValue], numbers: Sequence[int]) -> list[int]:
            pairs = zip(self._signature(function, role, values), numbers, strict=True)
            return [
                self._passed(CONSTRAINT, n, tensor, terminator, home, fixed) if fixed else n
                for (tensor, fixed, _), n in pairs
            ]

        arguments = bound(ARGUMENT, block.args, arguments)
        returned = self._body(function, lift(function, self.scope), arguments, home)
        return bound(RESULT, terminator.operands, returned)

    def _passed(
        self,
        kind: str,
        value: int,
        tensor: Tensor,
        op: Operation,
        home: int,
        fixed: Sharding | None = None,
        result: Tensor | None = None,
    ) -> int:
        """The value behind a node at which its sharding may change."""
        number = next(self.numbers)
        self._add(marker(kind, tensor, (value,), (number,), self._noted(op), home, result), fixed)
        return number

    def _body(
        self, function: FuncOp, program: Program, arguments: Sequence[int], home: int
    ) -> list[int]:
        values = dict(enumerate(arguments))
        self.source.uses_l1 |= any(t.placement.in_l1 for t in program.tensors().values())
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
        return self._passed(CONSTRAINT, results[0], step.call.results[0], op, home, sharding)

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
        if op_name(op) == TRACE:
            return self._traced(step, op, operands, home)
        if callee := self._inlinable(op, operands, home):
            self.source.inlined.append(callee)
            if isinstance(op, LoadCachedBase):
                return self._cached(step, op, operands, callee)
            return self._inlined(callee, operands, home)
        self.source.called += filter(None, [self.scope.callee(op)])
        results = tuple(next(self.numbers) for _ in step.results)
        instruction = Instruction(step.call, operands, results, self._noted(op), home)
        node = None if step.origin and step.origin.pinned else self._ruled(instruction)
        node = node or Node(instruction, Rule.whole(step.call), ruled=False)
        # An op that we don't know, and that returns nothing, can only work in place.
        blind = not op.results and (not is_known(op) or isinstance(op, CallOp))
        node.written = tuple(range(len(operands))) if blind else written_operands(op)
        self._add(node)
        return results

    def _cached(
        self, step: Step, op: Operation, operands: Sequence[int], callee: FuncOp
    ) -> list[int]:
        """Each result passes a last node in the const-eval function, to be resharded just once."""
        home = len(self.source.cached)
        self.source.cached.append((self._noted(op), callee))
        for node in map(self.makers.__getitem__, operands):
            node.role = "parameter" if node.role == "input" else node.role
        pairs = zip(self._inlined(callee, operands, home), step.call.results, strict=True)
        return [
            value if self._is_prepared(value) else self._passed(CONSTRAINT, value, tensor, op, home)
            for value, tensor in pairs
        ]

    def _traced(self, step: Step, op: Operation, operands: Sequence[int], home: int) -> list[int]:
        """The traced function gets a home of its own. Only the shapes of its signature change."""
        traced, scope = traced_call(op, self.scope), self.scope
        alone = traced and len(scope.callers[traced.wrappers[0]]) == 1 and home == MAIN
        if not (traced and alone) or len(traced.function.args) != len(operands):
            message = "a trace can be partitioned only if it runs one function of tensors, once"
            raise TTNNError(message, position_of(op), ("compile the model without tracing",))
        home = FIRST_TRACE - len(self.source.traces)
        self.source.traces[home], (block, _, end) = traced, body_of(traced.function)
        inner = [scope.tensor(argument.type) for argument in block.args]
        inputs = [
            v if self._is_prepared(v) else self._passed(ENTER, v, outside, op, MAIN, result=inside)
            for v, outside, inside in zip(operands, step.call.operands, inner, strict=True)
        ]
        returned = zip(self._inlined(traced.function, inputs, home), step.call.results, strict=True)
        outputs = [self._passed(LEAVE, value, tensor, end, home) for value, tensor in returned]
        call = step.call._replace(operands=(), results=())
        node = Node(Instruction(call, (), (), self._noted(op)), Rule.whole(call))
        node.trace = Trace(home, tuple(inputs), tuple(outputs))
        self._add(node)
        return outputs

    def _is_prepared(self, value: int) -> bool:
        return self.makers[value].step.call.kind in PREPARES

    def _is_argument(self, value: int) -> bool:
        return self.makers[value].step.call.kind == ARGUMENT

    def _inlinable(self, op: Operation, operands: Sequence[int], home: int) -> FuncOp | None:
        callee = self.scope.callee(op) if isinstance(op, CallOp | LoadCachedBase) else None
        if callee is None or callee in self.stack:
            return None
        if isinstance(op, LoadCachedBase):
            early = (self._is_argument(v) or runs_once(self.makers[v].step.home) for v in operands)
            if home != MAIN or not all(early):
                return None
        inner = (r for each in callee.body.ops for r in each.results if r.type != DeviceType())
        values = (*op.operands, *op.results, *inner)
        return callee if all(self.scope.tensor(value.type) for value in values) else None

    def _rule_for(self, call: Call) -> Rule | None:
        if call.kind == CallOp.name and (found := self.hoisted.get(call.attrs["callee"])):
            hoisted = Hoisted(found[1])
            shapes = map(shape_of, (*hoisted.arguments, *hoisted.results))
            matches = list(shapes) == [tensor.shape for tensor in call.operands + call.results]
            return hoisted.rule(call) if matches else None
        return rule_for(call)

    def _ruled(self, step: Instruction) -> Node | None:
        """A prepared weight is tied to its reader, so the reader's node takes the raw one."""
        operands, tensors, prepares = list(step.operands), list(step.call.operands), {}
        for index, value in enumerate(step.operands if step.call.kind == "conv2d" else ()):
            if self._is_prepared(value):
                maker = prepares[index] = self.makers[value].step
                operands[index], tensors[index] = maker.operands[0], maker.call.operands[0]
        sides = (tuple(map(outside_l1, side)) for side in (tensors, step.call.results))
        step = step._replace(
            call=Call(step.call.kind, step.call.attrs, *sides), operands=tuple(operands)
        )
        if (rule := self.rule_for(step.call)) is None:
            return None
        self.absorbed.update(each.results[0] for each in prepares.values())
        return Node(step, rule, prepares=prepares)
