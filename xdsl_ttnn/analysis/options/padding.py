"""Keeps ops from reading the hidden padding of a pool's result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.analysis.options.pricing import Option, Refusal
from xdsl_ttnn.graph.graph import Graph
from xdsl_ttnn.opmodel.pool.padding import HIDDEN_PADDING, POOLS, hidden_columns


def without_hidden_padding(graph: Graph, choices: Sequence[Choices]) -> list[Choices]:
    """Leaves a pool its options with the least padding. If there is some, its readers take tiles.

    An op that would be left with no option keeps them all, and the checker warns.
    """
    narrowed = list(choices)
    for index, op in enumerate(graph.ops):
        if op.call.kind not in POOLS:
            continue
        options = narrowed[index].options
        interleaved = (o for o in options if not o.call.results[0].placement.sharded)
        least = min((hidden_columns(o.call, o.answer) for o in interleaved), default=0)
        narrowed[index] = _only(narrowed[index], partial(_pads_at_most, least))
        for use in graph.values[op.results[0]].uses if least else ():
            narrowed[use.op] = _only(narrowed[use.op], partial(_reads_tiles, use.operand))
    return narrowed


def _pads_at_most(columns: int, option: Option) -> bool:
    return hidden_columns(option.call, option.answer) <= columns


def _reads_tiles(operand: int, option: Option) -> bool:
    return option.call.operands[operand].tiled


def _only(choices: Choices, is_safe: Callable[[Option], bool]) -> Choices:
    kept = tuple(filter(is_safe, choices.options))
    if len(kept) in (0, len(choices.options)):
        return choices
    unsafe = (option.call for option in choices.options if not is_safe(option))
    refused = (Refusal(call, f"a hazard: {HIDDEN_PADDING}") for call in unsafe)
    return choices._replace(options=kept, refusals=(*choices.refusals, *refused))
