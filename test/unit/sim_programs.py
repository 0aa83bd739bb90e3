"""Small plain programs for the simulator's tests."""

import numpy as np

from xdsl_ttnn import sim
from xdsl_ttnn.errors import Position
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import Origin, Program, Step
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor


class Sketch:
    """Unlike the builder, it verifies nothing and frees nothing. Step n stands on line n."""

    def __init__(self, *arguments, name="main"):
        self.name, self.arguments = name, arguments
        self.tensors, self.steps = list(arguments), []

    def op(self, kind, operands, *results, **attrs):
        """The number of its first result."""
        first, line = len(self.tensors), len(self.steps) + 1
        self.tensors += results
        call = Call(kind, Record(**attrs), tuple(self.tensors[v] for v in operands), results)
        made = tuple(range(first, len(self.tensors)))
        self.steps.append(Step(call, tuple(operands), made, Origin(line, Position("f", line, 1))))
        return first

    def returning(self, *values):
        return Program(self.name, self.arguments, tuple(self.steps), values)


def tensor_like(values):
    return Tensor(values.shape, "f32" if values.dtype.kind == "f" else "si32")


def run_op(kind, inputs, results, mesh_shape=(1, 1), **attrs):
    """One op's outputs. On a mesh, the inputs' first dimension runs over the devices."""
    local = inputs if mesh_shape == (1, 1) else [values[0] for values in inputs]
    sketch = Sketch(*map(tensor_like, local))
    first = sketch.op(kind, range(len(inputs)), *results, **attrs)
    program = sketch.returning(*range(first, first + len(results)))
    outcome = sim.run(sim.of_program(program, mesh_shape=mesh_shape), inputs, checked=False)
    return list(outcome.outputs().values())


_RANDOM = np.random.default_rng(0)


def normal(*shape):
    return _RANDOM.standard_normal(shape, np.float32)


def integers(*values):
    return np.array(values, np.int32)
