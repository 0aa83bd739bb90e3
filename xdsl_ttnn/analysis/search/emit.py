"""Writes the actions that led to a state as a program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from xdsl_ttnn.analysis.search.state import Free, State
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import RETURN, Graph
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.opmodel.unruled import CONSTANTS

SHARED_FREE = Record(force=False)  # a buffer lives on while a view of it does


def emit(graph: Graph, final: State) -> Program:
    source = graph.source
    numbers = {(value, tensor.placement): value for value, tensor in enumerate(source.arguments)}
    fresh = count(len(source.arguments))
    names = {value: source.value_names.get(value, "") for value in numbers.values()}
    steps: list[Step] = []
    relayouts: defaultdict[int, list[Step]] = defaultdict(list)  # by the weight that they read
    returned: tuple[int, ...] = ()
    for action in (action for state in final.history() for action in state.actions):
        if isinstance(action, Free):
            tensor = graph.values[action.value].tensor.at(action.placement)
            call = Call(DEALLOCATE, SHARED_FREE, (tensor,), ())
            steps.append(Step(call, (numbers.pop(action),), ()))
            continue
        call = action.option.made
        for value, rested, relaid in zip(
            action.operands, action.option.call.operands, call.operands, strict=True
        ):
            if rested != relaid and (value, relaid.placement) not in numbers:
                weight = numbers[value, rested.placement]
                numbers[value, relaid.placement] = copy = next(fresh)
                load = Call(CONSTANTS, EMPTY, (rested,), (relaid,))
                relayouts[weight].append(Step(load, (weight,), (copy,)))
        read = zip(action.operands, call.operands, strict=True)
        operands = tuple(numbers[value, tensor.placement] for value, tensor in read)
        if call.kind == RETURN:
            returned = operands
            continue
        results = tuple(next(fresh) for _ in action.results)
        for value, tensor, number in zip(action.results, call.results, results, strict=True):
            numbers[value, tensor.placement] = number
            name = source.value_names.get(value, "")
            names[number] = f"a copy of {name}" if name and action.op is None else name
        op = None if action.op is None else graph.ops[action.op]
        steps.append(Step(call, operands, results, op.origin if op and not op.added else None))
    if relayouts:
        steps = list(_with_relayouts(steps, relayouts, len(source.arguments)))
    return replace(
        source, steps=tuple(steps), returned=returned, explicit_frees=True, value_names=names
    )


def _with_relayouts(
    steps: list[Step], relayouts: dict[int, list[Step]], arguments: int
) -> Iterator[Step]:
    """A weight's new layout is loaded from const-eval as soon as the weight is there."""
    for number in range(arguments):
        yield from relayouts.get(number, ())
    for step in steps:
        yield step
        for number in step.results:
            yield from relayouts.get(number, ())
