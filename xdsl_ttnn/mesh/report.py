"""What partitioning decided for one function, as plain data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl_ttnn.dialects.plain import op_name
from xdsl_ttnn.dialects.provenance import argument_name, location_name, position_of, ssa_name
from xdsl_ttnn.errors import Position
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.local import Instruction, runs_once
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.mesh.model.subaxes import simplest
from xdsl_ttnn.mesh.pricing.by_time import Estimate, Time, summed
from xdsl_ttnn.mesh.program.spmd import per_device
from xdsl_ttnn.mesh.reading.source import Source
from xdsl_ttnn.mesh.rules.rule import Split
from xdsl_ttnn.mesh.search.choosing import alone
from xdsl_ttnn.mesh.search.memory import peak_bytes
from xdsl_ttnn.mesh.search.problem import ARGUMENT, RESULT, Choice, Node
from xdsl_ttnn.mesh.solving import Solved
from xdsl_ttnn.rewrite.scope import Scope


class SplitTensor(NamedTuple):
    """An argument or a result."""

    name: str
    ssa_name: str
    role: str
    part: Part
    annotated: bool


class OpSplit(NamedTuple):
    operands: list[Part]
    results: list[Part]
    estimate: Estimate


class SplitOp(NamedTuple):
    op: str
    name: str
    ssa_name: str
    position: Position | None
    has_rule: bool
    chosen: OpSplit
    others: list[OpSplit]  # the fastest first
    added: list[str]  # the collectives that are named after it


class PartitionReport:
    """Times are the search's estimates: each op in its best placement, and no moves between."""

    def __init__(
        self, source: Source, solved: Solved, time: Time, machine: Shape, scope: Scope
    ) -> None:
        """Made before the function is rewritten."""
        self._source, self._solved, self._time, self._chip = source, solved, time, scope.chip
        self.function, self.machine = source.function.sym_name.data, machine
        self.position, self.dram_bytes = position_of(source.function), solved.dram_bytes
        self.tensors = list(self._tensors(scope))

    @cached_property
    def on_mesh(self) -> Estimate:
        return self._estimate(self._solved.program.instructions)

    @cached_property
    def on_one_chip(self) -> Estimate:
        return self._estimate(self._unsplit)

    @cached_property
    def fits_one_chip(self) -> bool:
        return peak_bytes(self._unsplit, self._chip) <= self._chip.dram_capacity

    @cached_property
    def collectives(self) -> Counter[str]:
        """The mesh-level ops of one inference that send anything."""
        return Counter(map(_short, filter(self._sends, self._solved.program.instructions)))

    @cached_property
    def unruled(self) -> Counter[str]:
        """The ops of one inference that run whole because they have no sharding rule."""
        nodes = (n for n in self._source.problem.nodes if not runs_once(n.step.home))
        return Counter(n.step.call.kind for n in nodes if not n.is_marker and not n.ruled)

    def ops_named(self, name: str) -> Iterator[SplitOp]:
        """By location name, or by SSA name in the input."""
        for index, node in enumerate(self._source.problem.nodes):
            op = self._source.ops[node.step.source]
            ssa = ssa_name(op.results[0]).partition("#")[0] if op.results else ""
            by_ssa = name == ssa and not runs_once(node.step.home)
            if name and not node.is_marker and (by_ssa or name == location_name(op)):
                names = op_name(op), location_name(op), ssa
                yield SplitOp(*names, node.position, node.ruled, *self._decision(index, node))

    def _decision(self, index: int, node: Node) -> tuple[OpSplit, list[OpSplit], list[str]]:
        search, choices, program, _ = self._solved
        others = [self._split(node, c) for c in search.considered(index) if c != choices[index]]
        legal = [each for each in others if not each.estimate.refused]
        legal.sort(key=lambda each: each.estimate)
        own = (step for step in program.instructions if step.source == node.step.source)
        return self._split(node, choices[index]), legal, [_short(s) for s in own if self._sends(s)]

    @cached_property
    def _unsplit(self) -> list[Instruction]:
        problem, whole = self._source.problem, Split(self._source.problem.meshes[0])
        choices = [Choice(whole, whole)] * len(problem.nodes)
        return per_device(problem, choices, self._time).instructions

    def _split(self, node: Node, choice: Choice) -> OpSplit:
        call, steps = node.step.call, alone(node, choice, self._time).instructions
        return OpSplit(
            [Part(simplest(node.needs(choice, i)), t.shape) for i, t in enumerate(call.operands)],
            [Part(simplest(node.gives(choice, i)), t.shape) for i, t in enumerate(call.results)],
            self._estimate(steps),
        )

    def _estimate(self, steps: Sequence[Instruction]) -> Estimate:
        return summed(self._time.estimate(step) for step in steps if not runs_once(step.home))

    def _sends(self, step: Instruction) -> bool:
        each_time = not runs_once(step.home)
        return each_time and self._time.estimate(step).communicating_us > 0

    def _tensors(self, scope: Scope) -> Iterator[SplitTensor]:
        function, program = self._source.function, self._solved.program
        tensors = (argument for argument in function.args if scope.tensor(argument.type))
        names = [(argument_name(a), ssa_name(a) or f"%arg{a.index}") for a in tensors]
        names += (("", f"return{index}") for index in range(len(program.results)))
        nodes = (n for n in self._source.problem.nodes if n.step.call.kind in (ARGUMENT, RESULT))
        parts = (part for _, part in (*program.arguments, *program.results))
        for (name, ssa), node, part in zip(names, nodes, parts, strict=True):
            yield SplitTensor(name, ssa, node.role, part, node.fixed is not None)


def _short(step: Instruction) -> str:
    return step.call.kind.removeprefix("ttmesh.")
