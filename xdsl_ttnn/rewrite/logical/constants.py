"""The ops that depend only on parameters: taken out of const-eval functions, and put back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from xdsl_ttnn.dialects import ttcore
from xdsl_ttnn.dialects.provenance import note_position
from xdsl_ttnn.dialects.ttcore import tt
from xdsl_ttnn.graph.program import DEALLOCATE
from xdsl_ttnn.rewrite.emit import const_eval_names, function_of
from xdsl_ttnn.rewrite.logical.choice import dense_bytes
from xdsl_ttnn.rewrite.logical.context import (
    DEVICE,
    Context,
    is_made_by,
    is_pure,
    is_unused,
    kind_of,
)
from xdsl_ttnn.rewrite.logical.frees import add_frees

_SMALL_BYTES = 1 << 16  # constants that grow by less than this need no room


class Constants:
    """One function's constant ops, in a block of their own. Its traces share them."""

    def __init__(self, function: FuncOp, parameters: set[SSAValue], context: Context) -> None:
        self.function, self.parameters, self.context = function, parameters, context
        self.block = Block()
        self.room = 0  # bytes of DRAM that new constants may take
        self._known: dict[tuple[object, ...], Operation] = {}

    def __contains__(self, value: SSAValue) -> bool:
        owner = value.owner
        return value in self.parameters if isinstance(owner, Block) else owner.parent is self.block

    def add(self, op: Operation) -> Operation:
        """Takes an op that is in no block. An equal one that is here already stands in for it."""
        self._use_own_device(op)
        if is_pure(op) and op not in self.context.frozen:
            key = self.context.key(op)
            if (known := self._known.get(key)) is not None and known.parent is self.block:
                for old, new in zip(op.results, known.results, strict=True):
                    old.replace_all_uses_with(new)
                op.erase()
                return known
            self._known[key] = op
        if kind_of(op) == DEVICE and self.block.first_op is not None:
            self.block.insert_op_before(op, self.block.first_op)
        else:
            self.block.add_op(op)
        return op

    def _use_own_device(self, op: Operation) -> None:
        for index, value in enumerate(op.operands):
            if is_made_by(value, DEVICE) and value not in self:
                op.operands[index] = self.add(cast(Operation, value.owner).clone()).results[0]

    def has_room(self, size: int) -> bool:
        return size <= max(self.room, _SMALL_BYTES)

    def growth(self, op: Operation) -> int:
        """The bytes that DRAM holds more if an op becomes a constant. Parameters stay there."""
        replaced = [v for v in op.operands if v not in self.parameters and v.has_one_use()]
        made, freed = (
            sum(map(dense_bytes, self.context.tensors(s))) for s in (op.results, replaced)
        )
        return max(made - freed, 0)

    def inline(self, load: Operation, callee: FuncOp, shared: bool) -> list[Operation]:
        """Puts a const-eval function's ops in place of its `load_cached`. They are in no block."""
        body = (callee.body.clone() if shared else callee.body).block
        for argument, value in zip(body.args, load.operands, strict=True):
            argument.replace_all_uses_with(value)
        *ops, terminator = list(body.ops)
        for result, value in zip(load.results, terminator.operands, strict=True):
            result.replace_all_uses_with(value)
        body.erase_op(terminator)
        cast(Block, load.parent).erase_op(load)
        for op in ops:
            body.detach_op(op)
            if kind_of(op) == DEALLOCATE:
                op.erase()
        return [op for op in ops if kind_of(op) != DEALLOCATE]

    def drop_unused(self) -> None:
        for op in reversed(list(self.block.ops)):
            if is_unused(op):
                self.block.erase_op(op)

    def outline(self) -> None:
        """Makes a const-eval function of each connected group of ops, and loads its results."""
        self.drop_unused()
        groups = self._groups()
        grouped = {op for group in groups for op in group}
        jobs = [(group, self._exported(group)) for group in groups]
        jobs += [
            ([], found)
            for op in self.block.ops
            if op not in grouped
            if (found := self._exported([op]))
        ]
        order = {op: index for index, op in enumerate(self.block.ops)}
        body, names = self.function.body.block, const_eval_names(self.function)
        first = cast(Operation, body.first_op)
        for (group, results), name in zip(jobs, names, strict=False):
            body.insert_op_before(self._outline(group, results, name, order), first)
        self.drop_unused()

    def _groups(self) -> list[list[Operation]]:
        """What reads no parameter joins no group: each function that needs it makes it again."""
        leaders: dict[object, Operation] = {}

        def leader(op: object) -> Operation:
            while (above := leaders[op]) is not op:
                leaders[op] = leaders[above]
                op = above
            return above

        for op in self.block.ops:
            sources = [value.owner for value in op.operands if value.owner in leaders]
            if sources or any(value in self.parameters for value in op.operands):
                leaders[op] = op
                leaders.update(dict.fromkeys(map(leader, sources), op))
        groups: defaultdict[Operation, list[Operation]] = defaultdict(list)
        for op in self.block.ops:
            if op in leaders:
                groups[leader(op)].append(op)
        return list(groups.values())

    def _exported(self, ops: Sequence[Operation]) -> list[SSAValue]:
        results = (result for op in ops for result in op.results)
        return [r for r in results if any(u.operation.parent is not self.block for u in r.uses)]

    def _outline(
        self,
        group: list[Operation],
        results: list[SSAValue],
        name: str,
        order: dict[Operation, int],
    ) -> Operation:
        """Writes one function, and returns its `load_cached`, which the results' users now read."""
        read = [value for op in group for value in op.operands]
        parameters = list(dict.fromkeys(value for value in read if value in self.parameters))
        syntax, types = self.context.scope.syntax, [value.type for value in results]
        load = (tt if syntax.namespace == "tt" else ttcore).LoadCachedOp.create(
            operands=parameters, result_types=types, properties={"callee": SymbolRefAttr(name)}
        )
        for old, new in zip(results, load.results, strict=True):
            old.replace_uses_with_if(new, lambda use: use.operation.parent is not self.block)
        block = Block(arg_types=[value.type for value in parameters])
        inside: dict[SSAValue, SSAValue] = dict(zip(parameters, block.args, strict=True))
        for op in sorted(self._needed([*read, *results], set(group)), key=order.__getitem__):
            block.add_op(copy := op.clone(inside))
            note_position(copy, op)
        for op in group:
            self.block.detach_op(op)
            if any(value in inside for value in op.operands):
                op.operands = [inside.get(value, value) for value in op.operands]
            block.add_op(op)
        returned = [inside.get(value, value) for value in results]
        function = function_of(name, block, returned, syntax, const_eval=True)
        if "tt.function_type" in self.function.attributes:
            function.attributes = {"tt.function_type": StringAttr("const_eval")}
        add_frees(block, self.context)
        cast(Block, self.function.parent).insert_op_before(function, self.function)
        return cast(Operation, load)

    def _needed(self, values: list[SSAValue], group: set[Operation]) -> set[Operation]:
        """The ops outside the group that the values come from."""
        found: set[Operation] = set()
        while values:
            op = values.pop().owner
            if isinstance(op, Operation) and op not in group and op not in found:
                found.add(op)
                values += op.operands
        return found
