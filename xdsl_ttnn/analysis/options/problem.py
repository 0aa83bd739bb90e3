"""Everything that a policy needs to plan one function."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl_ttnn.analysis.options.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.options.pricing import Option
from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.graph import Graph, Op, Use
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel import unruled


@dataclass(frozen=True)
class PlanningProblem:
    graph: Graph
    choices: tuple[Choices, ...]  # one for each op; equal ops share theirs
    router: Router
    settings: Settings
    reconfigured: frozenset[Use] = frozenset()  # operands that the user wants a move for

    @property
    def chip(self) -> Chip:
        return self.router.pricer.chip

    def is_barrier(self, op: int) -> bool:
        return self.choices[op].options[0].barrier

    def overrides_near(self, position: Position | None) -> list[str]:
        """Notes for a fault: the overrides of the ops at its position, and of their producers."""
        ops, values = self.graph.ops, self.graph.values
        faulty = [index for index, op in enumerate(ops) if op.origin.position == position]
        near = [*faulty, *(values[v].producer for index in faulty for v in ops[index].operands)]
        stated = dict.fromkeys(self.choices[index].override for index in near if index is not None)
        return [f"it is constrained by {override}" for override in stated if override]


def fixed_operands(graph: Graph, op: Op) -> tuple[bool, ...]:
    """Which operands are read where they are: a weight, a cache, a host or L1-small tensor."""
    return tuple(
        value.constant or value.mutable or value.tensor.placement.memory not in ("dram", "l1")
        for value in map(graph.values.__getitem__, op.operands)
    )


def choices_for(graph: Graph, op: Op, legal: LegalCalls) -> Choices:
    fixed = fixed_operands(graph, op)
    choices = legal.choices(op.call, fixed, op.origin.pinned)
    mutable = [index for index, value in enumerate(op.operands) if graph.values[value].mutable]
    if not mutable or (choices.kept and op.call.kind not in unruled.COLLECTIVES):
        return choices

    def leaves_in_place(option: Option) -> bool:
        # A result that became a view of an updated tensor would see the update.
        return all(
            option.call.operands[index] == op.call.operands[index]
            and index not in option.answer.buffers
            for index in mutable
        )

    if options := tuple(filter(leaves_in_place, choices.options)):
        return choices._replace(options=options)
    return legal.choices(op.call, fixed, "it reads a tensor that is updated in place")
