"""Takes a module's functions apart into logical form, and puts them together again."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from typing import cast

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.dialects.plain import to_plain
from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.rewrite.lift import body_of
from xdsl_ttnn.rewrite.logical.constants import Constants
from xdsl_ttnn.rewrite.logical.context import Context, kind_of
from xdsl_ttnn.rewrite.logical.frees import add_frees
from xdsl_ttnn.rewrite.logical.function import LogicalFunction
from xdsl_ttnn.rewrite.logical.legalize import legalize
from xdsl_ttnn.rewrite.logical.stripping import remember, strip
from xdsl_ttnn.rewrite.logical.traces import Trace
from xdsl_ttnn.rewrite.logical.writes import Writes, find_writes, may_write
from xdsl_ttnn.rewrite.scope import Scope


class LogicalModule:
    """The module is not valid IR until `legalize` has run, and the scope is stale afterwards.

    `parameters` are arguments that are constant although the module does not mark them.
    """

    def __init__(
        self,
        scope: Scope,
        pricer: Pricer,
        parameters: Collection[SSAValue] = (),
    ) -> None:
        self.context = Context(scope, pricer)
        self.functions: list[LogicalFunction] = []
        self._had_frees, self._named = scope.explicit_frees, parameters
        self._traces: dict[Operation, Trace] = {}
        self._writes: dict[FuncOp, Writes] = {}
        functions = scope.inference_functions()
        for op in [op for function in functions for op in body_of(function)[1]]:
            if kind_of(op) == "capture_or_execute_trace" and (trace := Trace.of(op, scope)):
                self._traces[op] = trace
        traced = {trace.body for trace in self._traces.values()}
        self._callers = {f: len(scope.callers[f]) for f in scope.functions}
        self._constants = [self._take_apart(f) for f in functions if f not in traced]

    def legalize(self) -> None:
        """Gives each op operands that the library takes, and adds const-eval and frees."""
        for function in self.functions:
            function.constants.drop_unused()
        legalize(self.functions)
        for constants in self._constants:
            constants.outline()
        for trace in self._traces.values():
            trace.pass_in()
        for function in self.functions:
            add_frees(function.block, self.context, partial(self._owns, function))

    def _owns(self, function: LogicalFunction, value: SSAValue) -> bool:
        """Whether the function may free a value: it did before, or an op that we know made it."""
        op = value.owner
        if not isinstance(op, Operation) or isinstance(op, LoadCachedBase):
            return value in function.freed
        foreign = op in self.context.signatures or kind_of(op) == unruled.MESH_SHARD
        return not foreign or not self._had_frees or value in function.freed

    def _writes_of(self, function: FuncOp) -> Writes:
        if function not in self._writes:
            self._writes[function] = find_writes(function.body.block, self._written)
            self.context.frozen |= self._writes[function].early
        return self._writes[function]

    def _written(self, op: Operation) -> Sequence[SSAValue]:
        if (trace := self._traces.get(op)) is None:
            return may_write(op, self.context)
        mutable = self._writes_of(trace.body).mutable
        return [value for value, argument in trace.pairs() if argument in mutable]

    def _take_apart(self, function: FuncOp) -> Constants:
        context, writes = self.context, self._writes_of(function)
        # Only a function that is called from outside the module can load constants of its own.
        hoists = not self._callers[function]
        parameters = self._parameters(function) - writes.mutable if hoists else set()
        constants = Constants(function, parameters, context)
        traces = [self._traces[op] for op in function.body.ops if op in self._traces]
        own = [LogicalFunction(function, constants, writes, hoists)]
        own += [LogicalFunction(t.body, constants, self._writes_of(t.body), hoists) for t in traces]
        for each in own:
            remember(each.block.ops, context)
        for op in list(function.body.ops):
            if isinstance(op, LoadCachedBase) and hoists and self._can_inline(op, own[0]):
                self._inline(op, constants)
        for trace, inner in zip(traces, own[1:], strict=True):
            pairs = enumerate(trace.pairs())
            trace.take_out({i for i, (v, a) in pairs if v in constants and a not in inner.mutable})
            remember([trace.op], context)
        strip(constants.block, own[0])
        for each in own:
            strip(each.block, each)
        constants.room = (context.scope.chip.dram_capacity - _resident_bytes(own)) // 2
        self.functions += own
        return constants

    def _parameters(self, function: FuncOp) -> set[SSAValue]:
        attributes = function.arg_attrs or [DictionaryAttr({})] * len(function.args)
        return {
            argument
            for argument, entries in zip(function.args, attributes, strict=True)
            if argument in self._named
            or any(isinstance(use.operation, LoadCachedBase) for use in argument.uses)
            or any(
                key.endswith(".argument_type") and to_plain(role) in ("parameter", "constant")
                for key, role in entries.data.items()
            )
        }

    def _can_inline(self, load: Operation, function: LogicalFunction) -> bool:
        callee = self.context.scope.callee(load)
        return (
            callee is not None
            and len(callee.body.blocks) == 1
            and not load.attributes
            and all(value in function.constants for value in load.operands)
            and function.mutable.isdisjoint(load.results)
            and not any(op.regions or may_write(op, self.context) for op in callee.body.ops)
        )

    def _inline(self, load: Operation, constants: Constants) -> None:
        callee = cast(FuncOp, self.context.scope.callee(load))
        self._callers[callee] -= 1
        ops = constants.inline(load, callee, shared=self._callers[callee] > 0)
        remember(ops, self.context)
        for op in ops:
            constants.add(op)
        if not self._callers[callee]:
            cast(Block, callee.parent).erase_op(callee)


def _resident_bytes(functions: Sequence[LogicalFunction]) -> int:
    """Of the arguments and constants that ops read on this chip."""
    context = functions[0].context
    values = {
        value
        for function in functions
        for op in function.block.ops
        if kind_of(op) != unruled.MESH_SHARD
        for value in op.operands
        if isinstance(value.owner, Block) or value in function.constants
    }
    return sum(tensor.bytes for tensor in context.tensors(list(values)))
