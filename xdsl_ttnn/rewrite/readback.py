"""Reads a rewritten function again, and holds it to the plan that was written into it."""

from __future__ import annotations

from itertools import zip_longest

from xdsl.dialects.func import FuncOp

from xdsl_ttnn.analysis.check.equivalence import compiler_fault
from xdsl_ttnn.graph.program import Program, Step
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.scope import Scope


def require_written(plan: Program, function: FuncOp, scope: Scope) -> None:
    """Raises `TTNNError` at the first op that is not the plan's step in that place."""
    written = lift(function, scope)
    subject = f"the IR written for @{plan.name} differs from its plan"
    numbers = {value: value for value in range(len(plan.arguments))}  # the plan's, to the IR's
    position = plan.position
    for step, found in zip_longest(plan.steps, written.steps):
        if step is None or found is None:
            raise compiler_fault(f"{subject} in its number of ops", position)
        position = step.origin.position if step.origin else position
        if part := _difference(step, found, numbers):
            raise compiler_fault(f"{subject} in the {part} of this {step.call.kind}", position)
        numbers.update(zip(step.results, found.results, strict=True))
    if tuple(map(numbers.get, plan.returned)) != written.returned:
        raise compiler_fault(f"{subject} in what it returns", plan.return_position)


def _difference(step: Step, found: Step, numbers: dict[int, int]) -> str:
    if step.call.kind != found.call.kind:
        return "kind"
    if tuple(map(numbers.get, step.operands)) != found.operands:
        return "operands"
    if step.call.results != found.call.results:
        return "results"
    return "attributes" if step.call.attrs != found.call.attrs else ""
