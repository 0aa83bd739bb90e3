"""Gives a function its per-device body, and its const-eval functions theirs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.provenance import inherit, note, provenance_of
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.local import MAIN, Instruction, runs_once, with_deallocations
from xdsl_ttnn.mesh.model.record import Part, Recorded, drop_annotations, mark_presharded, record
from xdsl_ttnn.mesh.program.spmd import PerDevice
from xdsl_ttnn.mesh.program.traces import reshape_wrappers
from xdsl_ttnn.mesh.program.writing import BlockWriter, retype
from xdsl_ttnn.mesh.reading.source import Source
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.rewrite.lift import body_of
from xdsl_ttnn.rewrite.scope import Scope


class FunctionWriter:
    """`grid` is the 2-D shape that the device is given."""

    def __init__(self, source: Source, program: PerDevice, scope: Scope, grid: Shape) -> None:
        self.source, self.program, self.scope, self.grid = source, program, scope, grid
        self.homes: dict[int, list[Instruction]] = {MAIN: []}
        self.readers: dict[int, set[int]] = {v.number: {MAIN} for v, _ in program.results}
        for step in program.instructions:
            self.homes.setdefault(step.home, []).append(step)
            for number in step.operands:
                self.readers.setdefault(number, set()).add(step.home)

    def write(self, machine: Shape) -> list[tuple[FuncOp, Operation]]:
        """Returns each new const-eval function with its call. They bear their originals' names."""
        function, program = self.source.function, self.program
        old, _, terminator = body_of(function)
        main = self._entry(old, [value for value, _ in program.arguments])
        cached = [self._const_eval(home, main) for home in sorted(self.homes) if runs_once(home)]
        freed = {program.arguments[index][0].number for index in self.source.freed_arguments}
        arguments = self._parts(old.args, [part for _, part in program.arguments])
        results = self._parts(terminator.operands, [part for _, part in program.results])
        self._replace_body(function, main, MAIN, freed, [value for value, _ in program.results])
        record(function, Recorded(machine, arguments, results))
        mark_presharded(function, self.scope.syntax)
        for home, traced in self.source.traces.items():
            inner, signature = traced.function, program.traces[home]
            out = self._entry(inner.body.block, signature.arguments)
            self._replace_body(inner, out, home, set(), signature.results)
            drop_annotations(inner)
            mark_presharded(inner, self.scope.syntax)
            reshape_wrappers(traced, self.scope)
        return cached

    def _replace_body(
        self, function: FuncOp, out: BlockWriter, home: int, freed: set[int], results: list[Handle]
    ) -> None:
        old, _, terminator = body_of(function)
        returned = [value.number for value in results]
        self._fill(out, home, freed, returned)
        end = ReturnOp(*out.merged(terminator.operands, [out.values[n] for n in returned]))
        inherit(end, terminator)
        out.block.add_op(end)
        function.body.detach_block(old)
        function.body.add_block(out.block)
        retype(function)

    def _entry(self, old: Block, values: Sequence[Handle]) -> BlockWriter:
        main = BlockWriter(Block(), self.scope, self.grid)
        for argument, type in zip(
            old.args, main.types(old.args, (v.tensor for v in values)), strict=True
        ):
            new = main.others[argument] = main.block.insert_arg(type, argument.index)
            new.location, new.name_hint = argument.location, argument.name_hint
        if provenance := provenance_of(old):
            note(main.block, provenance)
        main.values = dict(
            zip((v.number for v in values), main.tensors(main.block.args), strict=True)
        )
        return main

    def _parts(self, values: Sequence[SSAValue], parts: list[Part]) -> tuple[Part | None, ...]:
        rest = iter(parts)
        return tuple(next(rest) if self.scope.tensor(value.type) else None for value in values)

    def _fill(self, out: BlockWriter, home: int, freed: set[int], returned: Sequence[int]) -> None:
        steps = self.homes.get(home, [])
        if self.scope.explicit_frees:
            made = {number for step in steps for number in step.results}
            steps = with_deallocations(steps, (made | freed).difference(returned))
        for step in steps:
            out.block.add_op(out.make(step, self.source.ops[step.source]))

    def _const_eval(self, home: int, main: BlockWriter) -> tuple[FuncOp, Operation]:
        steps, (index, callee) = self.homes[home], self.source.cached[home]
        made = dict.fromkeys(number for step in steps for number in step.results)
        inputs = list(dict.fromkeys(n for step in steps for n in step.operands if n not in made))
        outputs = [number for number in made if self.readers.get(number, set()) - {home}]
        operands = [main.values[number] for number in inputs]
        out = BlockWriter(Block(arg_types=[v.type for v in operands]), self.scope, self.grid)
        out.values = dict(zip(inputs, out.block.args, strict=True))
        self._fill(out, home, set(), outputs)
        out.block.add_op(end := ReturnOp(*(out.values[number] for number in outputs)))
        signature = out.block.arg_types, end.operand_types
        function = FuncOp(callee.sym_name.data, signature, Region(out.block), callee.sym_visibility)
        function.attributes = dict(callee.attributes)
        inherit(function, callee)
        old = self.source.ops[index]
        call = type(old).create(
            operands=operands,
            result_types=end.operand_types,
            properties=dict(old.properties),
            attributes={k: v for k, v in old.attributes.items() if not k.startswith("ttmesh.")},
        )
        inherit(call, old)
        main.block.add_op(call)
        main.values.update(zip(outputs, call.results, strict=True))
        return function, call


def insert_const_evals(user: FuncOp, cached: Sequence[tuple[FuncOp, Operation]]) -> None:
    """Puts them before their user. A name that is still taken gets a number."""
    siblings = user.parent.ops if user.parent else ()
    taken = {op.get_attr_or_prop("sym_name") for op in siblings}
    for function, call in cached:
        stem = function.sym_name.data
        names = (StringAttr(f"{stem}_{number}" if number else stem) for number in count())
        function.sym_name = next(name for name in names if name not in taken)
        taken.add(function.sym_name)
        call.properties["callee"] = SymbolRefAttr(function.sym_name)
        Rewriter.insert_op(function, InsertPoint.before(user))
