"""Turns a function and a choice for each of its nodes into the program that every device runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import Instruction, Local, Value
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.mesh.model.sharding import Sharding
from xdsl_ttnn.mesh.resharding.reshard import price
from xdsl_ttnn.mesh.resharding.transfer import reshard
from xdsl_ttnn.mesh.rules.convolution import prepared
from xdsl_ttnn.mesh.rules.padding import masked
from xdsl_ttnn.mesh.rules.rule import Site
from xdsl_ttnn.mesh.search.problem import (
    ARGUMENT,
    CONSTRAINT,
    FORK,
    RESULT,
    Choice,
    Node,
    PartitionProblem,
)


class PerDevice(NamedTuple):
    arguments: list[tuple[Value, Part]]
    instructions: list[Instruction]
    results: list[tuple[Value, Part]]


def per_device(problem: PartitionProblem, choices: Sequence[Choice]) -> PerDevice:
    emitter = _Emitter()
    for node, choice in zip(problem.nodes, choices, strict=True):
        emitter.emit(node, choice)
    return emitter.program


def outside_l1(tensor: Tensor) -> Tensor:
    on_host = tensor.placement.memory == "system_memory"
    return tensor if on_host else tensor.at(dram(tensor.tiled))


class _Held:
    """The forms in which the devices hold one global tensor."""

    def __init__(self, sharding: Sharding, value: Value, source: int | None) -> None:
        self.first = {sharding: value}
        self.source = source  # the op that made it, after which its collectives are named
        self.copies: dict[int, dict[Sharding, Value]] = {}  # by home


class _Emitter:
    def __init__(self) -> None:
        self.local = Local()
        self.program = PerDevice([], self.local.instructions, [])
        self.held: dict[int, _Held] = {}
        self.copied: list[_Held] = []

    def emit(self, node: Node, choice: Choice) -> None:
        step, local = node.step, self.local
        operands = [self._operand(node, choice, index) for index in range(len(step.operands))]
        local.source, local.home = step.source, step.home
        if step.call.kind == RESULT:
            part = Part(node.needs(choice, 0), step.call.operands[0].shape)
            self.program.results.append((operands[0], part))
        elif step.call.kind == FORK:
            self.held[step.results[0]] = self.held[step.operands[0]]
        else:
            source = None if step.call.kind == ARGUMENT else step.source
            for index, value in enumerate(self._results(node, choice, operands)):
                self.held[step.results[index]] = _Held(node.gives(choice, index), value, source)
        if node.written:  # copies made so far may be stale now
            while self.copied:
                self.copied.pop().copies.clear()

    def _operand(self, node: Node, choice: Choice, index: int) -> Value:
        held, tensor = self.held[node.step.operands[index]], node.step.call.operands[index]
        wanted, home = node.needs(choice, index), node.home_of(index)
        if index in node.written and wanted not in held.first:
            raise TTNNError(
                f"{node.step.call.kind} may update operand {index} in place, "
                "which it cannot do as that tensor is split",
                node.position,
                ("annotate the tensor as whole, or split it along a dimension that the op allows",),
            )
        forms = held.first | held.copies.get(home, {})
        if wanted not in forms:
            self.local.source = node.step.source if held.source is None else held.source
            self.local.home = home
            source = min(forms, key=lambda form: price(tensor, form, wanted))
            forms[wanted] = reshard(self.local, forms[source], tensor.shape, source, wanted)
            held.copies[home] = forms
            self.copied.append(held)
        return forms[wanted]

    def _results(self, node: Node, choice: Choice, operands: list[Value]) -> Sequence[Value]:
        call, rule, split, local = node.step.call, node.rule, choice.split, self.local
        results = tuple(
            outside_l1(tensor)._replace(shape=rule.terms(split, index).local_shape(tensor.shape))
            for index, tensor in enumerate(call.results)
        )
        if call.kind == ARGUMENT:
            value = local.value(results[0])
            self.program.arguments.append((value, Part(rule.terms(split), call.results[0].shape)))
            return [value]
        if call.kind == CONSTRAINT:
            return operands
        if not rule.factors and not node.prepares:
            return self._as_it_was(node, operands)
        if call.kind == "to_memory_config" and results[0] == operands[0].tensor:
            return operands
        early = operands if choice.settled == split else operands[: rule.late_from]
        site = Site(local, call, rule, split, self._prepared(node, choice, early), results)
        values = rule.emit(_with_neutral_padding(site))
        if rule.epilogue is None or choice.settled == split:
            return values
        shape = call.results[0].shape
        total = reshard(local, values[0], shape, rule.terms(split), node.gives(choice, 0))
        return [rule.epilogue(local, call, total, operands[rule.late_from :])]

    def _as_it_was(self, node: Node, operands: Sequence[Value]) -> list[Value]:
        """An op without a rule may depend on its placements, so it keeps them."""
        call, local = node.step.call, self.local
        placed = [local.moved(x, t.placement) for x, t in zip(operands, call.operands, strict=True)]
        if any(placed[index] != operands[index] for index in node.written):
            raise TTNNError(f"{call.kind} may update a tensor in L1 in place", node.position)
        results = local.add(call.kind, call.attrs, placed, call.results, kept=True)
        return [local.moved(x, outside_l1(x.tensor).placement) for x in results]

    def _prepared(self, node: Node, choice: Choice, operands: Sequence[Value]) -> tuple[Value, ...]:
        local, found = self.local, list(operands)
        for index, step in node.prepares.items():
            if index < len(found):
                local.source, local.home = step.source, step.home
                found[index] = prepared(local, step.call, choice.split, found[index])
        local.source, local.home = node.step.source, node.step.home
        return tuple(found)


def _with_neutral_padding(site: Site) -> Site:
    rule = site.rule
    if rule.pads_harmlessly:
        return site
    operands = (
        masked(site, x, i, rule.reduced, rule.reduction) for i, x in enumerate(site.operands)
    )
    return replace(site, operands=tuple(operands))
