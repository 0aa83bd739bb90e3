"""Turns a problem and a choice for each of its nodes into the program that every device runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.mesh.local import MAIN, Instruction, Local
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.model.subaxes import simplest
from xdsl_ttnn.mesh.pricing.objective import Objective
from xdsl_ttnn.mesh.program.node import emit_node, local_results, outside_l1
from xdsl_ttnn.mesh.resharding.transfer import reshard
from xdsl_ttnn.mesh.search.problem import (
    ARGUMENT,
    CONSTRAINT,
    ENTER,
    FORK,
    LEAVE,
    RESULT,
    Choice,
    Node,
    PartitionProblem,
)
from xdsl_ttnn.ops.program import Handle


class Signature(NamedTuple):
    arguments: list[Handle]
    results: list[Handle]


class PerDevice(NamedTuple):
    arguments: list[tuple[Handle, Part]]
    instructions: list[Instruction]
    results: list[tuple[Handle, Part]]
    traces: dict[int, Signature]  # of each traced function, by its home


def per_device(
    problem: PartitionProblem, choices: Sequence[Choice], objective: Objective
) -> PerDevice:
    emitter = _Emitter(objective)
    for node, choice in zip(problem.nodes, choices, strict=True):
        emitter.emit(node, choice)
    return emitter.program


class _Held:
    """The forms in which the devices hold one global tensor."""

    def __init__(self, sharding: Sharding, value: Handle, source: int | None) -> None:
        self.sharding, self.value = sharding, value
        self.source = source  # the op that made it, after which its collectives are named
        self.copies: dict[int, dict[Sharding, Handle]] = {}  # by home


class _Emitter:
    def __init__(self, objective: Objective) -> None:
        self.objective, self.local = objective, Local()
        self.program = PerDevice([], self.local.instructions, [], {})
        self.held: dict[int, _Held] = {}
        self.copied: list[_Held] = []
        # What crosses a trace's signature, as it is outside and inside.
        self.crossing: dict[int, tuple[Handle, Handle]] = {}

    def emit(self, node: Node, choice: Choice) -> None:
        step = node.step
        operands = [self._operand(node, choice, index) for index in range(len(step.operands))]
        if step.call.kind == RESULT:
            part = Part(simplest(node.needs(choice, 0)), step.call.operands[0].shape)
            self.program.results.append((operands[0], part))
        elif step.call.kind == FORK:
            self.held[step.results[0]] = self.held[step.operands[0]]
        elif node.trace:
            self._trace(node)
        else:
            source = None if step.call.kind in (ARGUMENT, ENTER) else step.source
            for index, value in enumerate(self._results(node, choice, operands)):
                self.held[step.results[index]] = _Held(node.gives(choice, index), value, source)
        if node.written:  # copies made so far may be stale now
            while self.copied:
                self.copied.pop().copies.clear()

    def _operand(self, node: Node, choice: Choice, index: int) -> Handle:
        held, tensor = self.held[node.step.operands[index]], node.step.call.operands[index]
        wanted, home = node.needs(choice, index), node.home_of(index)
        if index in node.written and wanted != held.sharding:
            raise TTNNError(
                f"{node.step.call.kind} may update operand {index} in place, "
                "which it cannot do as that tensor is split",
                node.position,
                ("annotate the tensor as whole, or split it along a dimension that the op allows",),
            )
        forms = {held.sharding: held.value} | held.copies.get(home, {})
        if wanted not in forms:
            local, objective = self.local, self.objective
            local.source = node.step.source if held.source is None else held.source
            local.home = home
            form = min(forms, key=lambda each: objective.reshard(outside_l1(tensor), each, wanted))
            forms[wanted] = reshard(
                local, objective.search, forms[form], tensor.shape, form, wanted
            )
            held.copies[home] = forms
            self.copied.append(held)
        return forms[wanted]

    def _results(self, node: Node, choice: Choice, operands: list[Handle]) -> Sequence[Handle]:
        step = node.step
        if step.call.kind == CONSTRAINT:
            return operands
        if not node.is_marker:
            results = emit_node(self.local, self.objective.search, node, choice, operands)
            for index, prepare in node.prepares.items():
                self.crossing[prepare.results[0]] = operands[index], operands[index]
            return results
        (tensor,) = local_results(node, choice)
        if step.call.kind == ENTER:
            value = operands[0]._replace(tensor=tensor)
            self.crossing[step.results[0]] = operands[0], value
        elif step.call.kind == LEAVE:
            value = self.local.value(tensor)
            self.crossing[step.results[0]] = value, operands[0]
        else:
            value = self.local.value(tensor)
            part = Part(simplest(node.gives(choice, 0)), step.call.results[0].shape)
            self.program.arguments.append((value, part))
        return [value]

    def _trace(self, node: Node) -> None:
        """Adds the call of a traced function, whose body has been written."""
        assert node.trace is not None
        inputs, outputs = (
            [self.crossing.get(number) or (self.held[number].value,) * 2 for number in side]
            for side in (node.trace.inputs, node.trace.outputs)
        )
        inside = ([inner for _, inner in side] for side in (inputs, outputs))
        self.program.traces[node.trace.home] = Signature(*inside)
        operands, results = ([outer for outer, _ in side] for side in (inputs, outputs))
        self.local.source, self.local.home = node.step.source, MAIN
        self.local.append(node.step.call.kind, node.step.call.attrs, operands, results, kept=True)
