"""Everything that a policy needs to plan one function."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl_ttnn.analysis.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.pricing import Option
from xdsl_ttnn.analysis.routes import Router
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.graph.graph import Graph, Op, Use
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel import unruled


@dataclass(frozen=True)
class Problem:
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


def choices_for(graph: Graph, op: Op, legal: LegalCalls) -> Choices:
    values = [graph.values[value] for value in op.operands]
    resting = tuple(
        value.constant or value.mutable or value.tensor.placement.memory == "system_memory"
        for value in values
    )
    choices = legal.choices(op.call, resting, op.origin.pinned)
    mutable = [index for index, value in enumerate(values) if value.mutable]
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
    return legal.choices(op.call, resting, "it reads a tensor that is updated in place")
