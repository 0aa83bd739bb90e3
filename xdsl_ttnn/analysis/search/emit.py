"""Writes the actions that led to a state as a program."""

from __future__ import annotations

from dataclasses import replace
from itertools import count

from xdsl_ttnn.analysis.search.state import Free, State
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import RETURN, Graph
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.graph.record import Record

SHARED_FREE = Record(force=False)  # a buffer lives on while a view of it does


def emit(graph: Graph, final: State) -> Program:
    source = graph.source
    numbers = {(value, tensor.placement): value for value, tensor in enumerate(source.arguments)}
    fresh = count(len(source.arguments))
    names = {value: source.value_names.get(value, "") for value in numbers.values()}
    steps: list[Step] = []
    returned: tuple[int, ...] = ()
    for action in (action for state in final.history() for action in state.actions):
        if isinstance(action, Free):
            tensor = graph.values[action.value].tensor.at(action.placement)
            call = Call(DEALLOCATE, SHARED_FREE, (tensor,), ())
            steps.append(Step(call, (numbers.pop(action),), ()))
            continue
        call = action.option.call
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
    return replace(
        source, steps=tuple(steps), returned=returned, explicit_frees=True, value_names=names
    )
