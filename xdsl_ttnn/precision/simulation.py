"""Runs a logical function on the simulator, op by op, with other calls in some ops' places."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from xdsl.ir import Operation, SSAValue

from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Origin, Program, Step
from xdsl_ttnn.precision.retyping import Node, Retyper, nodes_of
from xdsl_ttnn.precision.rules import WEIGHT_TYPES
from xdsl_ttnn.sim.executable import Executable
from xdsl_ttnn.sim.interpreter import Interpreter
from xdsl_ttnn.sim.memory import Held
from xdsl_ttnn.sim.rounding import Array, rounded

State = dict[SSAValue, Array]  # the values that are live. Arrays never change, so a copy is cheap


class Simulation:
    """The constants are computed once. `samples` hold arguments by index; the first has all."""

    def __init__(
        self, retyper: Retyper, executable: Executable, samples: Sequence[Mapping[int, Array]]
    ) -> None:
        function = retyper.function
        self.runs = 0
        self._interpreters = {
            flag: Interpreter(replace(executable, fidelity=flag), False) for flag in (False, True)
        }
        *self.nodes, terminator = retyper.nodes
        arguments = [a for a in function.block.args if function.context.scope.tensor(a.type)]
        outputs = *terminator.operands, *(a for a in arguments if a in function.mutable)
        dtypes = {value: function.context.tensor(value).dtype for value in outputs}
        self._outputs = [value for value in dtypes if dtypes[value] in WEIGHT_TYPES]
        self._last_reader = {v: node.op for node in self.nodes for v in _values_of(node)}
        self._last_reader |= dict.fromkeys(outputs, terminator.op)
        first: State = {arguments[index]: array for index, array in samples[0].items()}
        for number, sample in enumerate(samples[1:], 2):
            for index, array in sample.items():
                constant = arguments[index] in function.constants
                if constant and not np.array_equal(array, samples[0][index], equal_nan=True):
                    raise TTNNError(
                        f"input file {number} has other values for the weight arg{index}"
                    )
        start = self._with_constants(
            first, nodes_of(list(function.constants.block.ops), function, [])
        )
        self.starts = [start | {arguments[i]: each[i] for i in each} for each in samples]

    def _with_constants(self, state: State, nodes: Sequence[Node]) -> State:
        last = {value: node for node in nodes for value in _values_of(node)}
        for node in nodes:
            results = self.compute(node, node.call, [state[value] for value in node.operands])
            state.update(zip(node.results, results, strict=True))
            for value in _values_of(node):
                if last[value] is node and value not in self._last_reader:
                    state.pop(value, None)
        return state

    def run(self, calls: Mapping[Operation, Call], fidelity: bool) -> list[Array]:
        """The outputs of every sample. They go in step, so that each weight is rounded once."""
        states = [dict(start) for start in self.starts]
        self.runs += 1
        for node in self.nodes:
            call = calls.get(node.op, node.call)
            weight = weight_for(node, call, states[0])
            for state in states:
                self.advance(node, call, state, fidelity, weight)
        return [array for state in states for array in self.outputs(state)]

    def outputs(self, state: State) -> list[Array]:
        """The results and the updated arguments that are floats."""
        return [state[value] for value in self._outputs]

    def advance(
        self, node: Node, call: Call, state: State, fidelity: bool, weight: Array | None = None
    ) -> list[Array]:
        """Runs one op, and drops what nothing reads after it. Returns its results."""
        operands = operands_for(node, state, weight)
        results = self.compute(node, call, operands, fidelity)
        state.update(zip(node.results, results, strict=True))
        if weight is None:
            state.update(zip(node.operands, operands, strict=True))
        for value in _values_of(node):
            if self._last_reader[value] is node.op:
                state.pop(value, None)
        return results

    def compute(
        self, node: Node, call: Call, operands: list[Array], fidelity: bool = False
    ) -> list[Array]:
        """A call's results. An operand that it updates in place is replaced in `operands`."""
        read = tuple(range(len(operands)))
        made = tuple(range(len(read), len(read) + len(call.results)))
        step = Step(call, read, made, Origin(0, position_of(node.op)))
        given = [Held((array,)) for array in operands]
        returned = self._interpreters[fidelity].call(
            Program("", call.operands, (step,), made), given
        )
        results = [held.shards[0] for held in returned]
        for index, held in enumerate(given):
            if held.buffer.written:
                operands[index] = held.shards[0]
        for held in *given, *returned:
            held.drop()
        return results


def _values_of(node: Node) -> tuple[SSAValue, ...]:
    weight = (node.layer.weight,) if node.layer and node.layer.weight else ()
    return *node.operands, *node.results, *weight


def weight_for(node: Node, call: Call, state: State) -> Array | None:
    """The layer's weight as a cast in const-eval gives it, if the call takes another type."""
    if node.layer and node.layer.weight and call.operands[1] != node.call.operands[1]:
        return rounded(state[node.layer.weight], call.operands[1].dtype)
    return None


def operands_for(node: Node, state: State, weight: Array | None) -> list[Array]:
    operands = [state[value] for value in node.operands]
    return operands if weight is None else [operands[0], weight, *operands[2:]]


def loss(reference: Sequence[Array], found: Sequence[Array]) -> float | None:
    """One minus the lowest Pearson correlation. None if no output of the reference varies."""
    losses = (_loss(a, b) for a, b in zip(reference, found, strict=True))
    return max((each for each in losses if each is not None), default=None)


def _loss(reference: Array, found: Array) -> float | None:
    finite = np.isfinite(reference)
    a, b = (each[finite].astype(np.float64) for each in (reference, found))
    if not a.size or a.min() == a.max():
        return None
    if not np.isfinite(b).all() or b.min() == b.max():
        return 1.0
    a, b = a - a.mean(), b - b.mean()
    return max(1 - float(a @ b / np.sqrt((a @ a) * (b @ b))), 0.0)
