"""Everything that a policy needs to plan one function."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl_ttnn.analysis.options.layouts import Choices, LegalCalls
from xdsl_ttnn.analysis.options.pricing import Option, Refusal
from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Graph, Op, Use
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.ops import view
from xdsl_ttnn.ops.attributes import NEWEST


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
        """Lists the overrides of the ops at a fault's position and of their producers, as notes."""
        ops, values = self.graph.ops, self.graph.values
        faulty = [index for index, op in enumerate(ops) if op.origin.position == position]
        near = [*faulty, *(values[v].producer for index in faulty for v in ops[index].operands)]
        stated = dict.fromkeys(self.choices[index].override for index in near if index is not None)
        return [f"it is constrained by {override}" for override in stated if override]


def fixed_operands(graph: Graph, op: Op) -> tuple[bool, ...]:
    """Marks the operands that are never moved: weights, caches, host and L1-small tensors."""
    return tuple(
        value.constant or value.mutable or value.tensor.placement.memory not in ("dram", "l1")
        for value in map(graph.values.__getitem__, op.operands)
    )


def choices_for(graph: Graph, op: Op, legal: LegalCalls) -> Choices:
    fixed = fixed_operands(graph, op)
    choices = legal.choices(op.call, fixed, op.origin.pinned)
    choices = _passed_on(choices, op.call, graph.source.generation or NEWEST)
    if not choices.options:
        return legal.choices(op.call, fixed, "it runs only with a config that tt-mlir would drop")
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


def _passed_on(choices: Choices, call: Call, generation: int) -> Choices:
    """Refuses the options that add an attribute which tt-mlir lacks in this generation.

    Its parser would drop the attribute in silence, and the op would not run as it was planned.
    """
    attributes = view(call).ATTRIBUTES
    lacking = [key for key, each in attributes.items() if generation not in each.generations]
    refusals = {
        option.call: Refusal(option.call, f"tt-mlir would drop its {key}")
        for key in lacking
        if key not in call.attrs
        for option in choices.options
        if key in option.call.attrs
    }
    if not refusals:
        return choices
    options = tuple(option for option in choices.options if option.call not in refusals)
    return choices._replace(options=options, refusals=(*choices.refusals, *refusals.values()))
