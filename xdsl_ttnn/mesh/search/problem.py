"""One function to partition, as a graph whose nodes each choose a split."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import MAIN, Instruction
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, has_gaps
from xdsl_ttnn.mesh.resharding.reshard import SEND_LAUNCHES, Effort, price, price_of
from xdsl_ttnn.mesh.rules.elementwise import elementwise
from xdsl_ttnn.mesh.rules.rule import Rule, Split

# Nodes that compute nothing. A fork gives the readers of a value one sharding to share.
ARGUMENT, RESULT, CONSTRAINT, FORK = "argument", "result", "constraint", "fork"
_WORK = 2.0**-16  # of a whole op: among equal plans, the one that divides the work best wins


class Choice(NamedTuple):
    split: Split
    settled: Split  # of the result and the epilogue, once the terms are reduced


@dataclass(eq=False)
class Node:
    step: Instruction  # on global tensors
    rule: Rule
    position: Position | None = None
    fixed: Sharding | None = None
    written: tuple[int, ...] = ()  # operands that it updates in place, or passes on to one that is
    prepares: dict[int, Instruction] = field(default_factory=dict)  # by operand

    def home_of(self, operand: int) -> int:
        return self.prepares.get(operand, self.step).home

    def allows(self, split: Split) -> bool:
        """The caller deals in one range for each device, so a signature has no gaps."""
        outer = self.step.call.kind in (ARGUMENT, RESULT)
        return self.rule.allows(split) and not (outer and has_gaps(split.axes(self.rule.factors)))

    def choices(self, split: Split) -> list[Choice]:
        """An epilogue runs after an all-reduce, or after a reduce-scatter along any factor."""
        rule, settled = self.rule, split.without(self.rule.reduced)
        if rule.epilogue is None or settled == split:
            return [Choice(split, split)]
        axes = rule.terms(split).partial
        scattered = (settled.extended(f, axes) for f in rule.factors if f not in rule.reduced)
        return [Choice(split, each) for each in (settled, *filter(rule.allows, scattered))]

    def needs(self, choice: Choice, operand: int) -> Sharding:
        split = choice.settled if operand >= self.rule.late_from else choice.split
        return self.rule.sharding(split, self.rule.operands[operand])

    def gives(self, choice: Choice, result: int) -> Sharding:
        return self.rule.terms(choice.settled, result)

    def own_price(self, choice: Choice) -> float:
        """Of the collectives inside the op."""
        rule, call, split = self.rule, self.step.call, choice.split
        total = _WORK / math.prod(split.mesh.size(axes) for _, axes in split.factors)
        if choice.settled != split:
            total += price(call.results[0], rule.terms(split), self.gives(choice, 0))
        if rule.statistics:
            shape, terms = rule.row_statistic(split, call.operands[0].shape)
            statistic = call.operands[0]._replace(shape=shape)
            total += rule.statistics * price(statistic, terms, terms.reduced())
        if rule.window and (count := split.count(rule.window.factor)) > 1:
            held = rule.sharding(split, rule.operands[0]).local_shape(call.operands[0].shape)
            row = math.prod(held) * len(split.mesh.devices) // rule.window.sizes[0]  # of all groups
            rows = rule.window.rows_received(count)
            total += price_of(Effort(rows * row, SEND_LAUNCHES * bool(rows)), call.operands[0])
        return total


class Edge(NamedTuple):
    producer: int
    result: int
    consumer: int
    operand: int


@dataclass
class PartitionProblem:
    """Nodes stand in running order, from the arguments to the results."""

    nodes: list[Node]
    meshes: list[Mesh]

    def edges(self) -> list[Edge]:
        made = {
            value: (index, result)
            for index, node in enumerate(self.nodes)
            for result, value in enumerate(node.step.results)
        }
        return [
            Edge(*made[value], index, operand)
            for index, node in enumerate(self.nodes)
            for operand, value in enumerate(node.step.operands)
        ]


def marker(
    kind: str,
    tensor: Tensor,
    operands: tuple[int, ...],
    results: tuple[int, ...],
    source: int,
    home: int = MAIN,
) -> Node:
    call = Call(kind, EMPTY, (tensor,) * len(operands), (tensor,) * len(results))
    return Node(Instruction(call, operands, results, source, home), elementwise(call))


def with_forks(nodes: list[Node]) -> list[Node]:
    """A value that is updated in place gets none: its readers must see each update."""
    mutable = {node.step.operands[index] for node in nodes for index in node.written}
    readers = Counter((v, n.home_of(i)) for n in nodes for i, v in enumerate(n.step.operands))
    unused = 1 + max((value for node in nodes for value in node.step.results), default=0)
    forks: dict[tuple[int, int], int] = {}
    found = []
    for node in nodes:
        step, operands = node.step, list(node.step.operands)
        for index, value in enumerate(step.operands):
            key = value, node.home_of(index)
            if readers[key] > 1 and value not in mutable:
                if key not in forks:
                    forks[key] = unused + len(forks)
                    tensor = step.call.operands[index]
                    found.append(marker(FORK, tensor, (value,), (forks[key],), step.source, key[1]))
                operands[index] = forks[key]
        node.step = step._replace(operands=tuple(operands))
        found.append(node)
    return found
