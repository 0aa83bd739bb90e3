"""The exceptions to the record of real kernels: what the input has, and what the user forces."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import Gate


def preferring_admitted(choices: Choices, admits: Gate) -> Choices:
    """An override gets an unproven call only if no proven one meets it."""
    if not choices.override:
        return choices
    admitted = (o for o in choices.options if unruled.has_rules(o.call) and admits(o.call))
    return choices._replace(options=tuple(admitted) or choices.options)


def move_gate(program: Program, choices: Sequence[Choices], admits: Gate) -> Gate:
    """Also admits the input's own moves, and those of the tensors of an overridden op."""
    calls = (step.call for step in program.steps if step.call.kind in unruled.MOVES)
    given = {(call.operands, call.results) for call in calls}
    overridden = (option.call for each in choices if each.override for option in each.options)
    forced = {
        t for call in overridden for t in (*call.operands, *call.results) if t.placement.shard
    }

    def admitted(move: Call) -> bool:
        ends = move.operands, move.results
        return admits(move) or ends in given or not forced.isdisjoint(ends[0] + ends[1])

    return admitted
