"""One function to partition, as a graph whose nodes each choose a split."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.local import MAIN, Instruction, runs_once
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding, has_gaps
from xdsl_ttnn.mesh.rules.elementwise import elementwise
from xdsl_ttnn.mesh.rules.rule import Rule, Split

# Nodes that compute nothing. A fork gives the readers of a value one sharding to share.
ARGUMENT, RESULT, CONSTRAINT, FORK = "argument", "result", "constraint", "fork"
ENTER, LEAVE = "trace argument", "trace result"
_MARKERS = (ARGUMENT, RESULT, CONSTRAINT, FORK, ENTER, LEAVE)


class Trace(NamedTuple):
    """The values that a traced function takes and gives."""

    home: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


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
    resident: tuple[bool, ...] = ()  # the operands that arrive in DRAM
    role: str = ""  # of an argument or a result: input, output, parameter or cache
    trace: Trace | None = None  # which it calls
    ruled: bool = True  # False: it has no sharding rule, and sees its tensors whole

    @property
    def tensor(self) -> Tensor:
        """What a marker stands for."""
        return (self.step.call.results or self.step.call.operands)[0]

    @property
    def is_marker(self) -> bool:
        return self.step.call.kind in _MARKERS or self.trace is not None

    def signature(self) -> Hashable:
        """All that decides which splits it has, and what each costs."""
        prepares = tuple((index, step.call) for index, step in self.prepares.items())
        homes = (self.step.home, *map(self.home_of, self.prepares))
        when = tuple((runs_once(home), home == MAIN) for home in homes)
        own = self.rule.factors, self.rule.parts, self.fixed, self.written, self.resident, self.role
        return self.step.call, prepares, when, own

    def home_of(self, operand: int) -> int:
        return self.prepares.get(operand, self.step).home

    def allows(self, split: Split) -> bool:
        """An annotation names axes, and leaves open whether they split within fused parts.

        The caller deals out one range for each device, but for the parts of a parameter.
        """
        rule, kind = self.rule, self.step.call.kind
        if not rule.allows(split):
            return False
        if self.prepares and self.step.home < MAIN:  # a trace takes the bias only as prepared
            return not split.axes(rule.reduced)
        if not self.fixed and kind not in (ARGUMENT, RESULT):
            return True
        sharding = rule.sharding(split, (*rule.operands, *rule.results)[0])
        if kind == CONSTRAINT or self.role == "parameter":
            sharding = sharding.without_parts()
        return sharding == self.fixed if self.fixed else not any(map(has_gaps, sharding.dims))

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
    free_mesh: Mesh | None = None  # over which every split is tried, annotated or not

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
    result: Tensor | None = None,
) -> Node:
    call = Call(kind, EMPTY, (tensor,) * len(operands), (result or tensor,) * len(results))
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
