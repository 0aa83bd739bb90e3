"""Runs programs op by op, on every device of a mesh in step."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from xdsl_ttnn.analysis.check import checker
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.answer import Answer
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.ops import view
from xdsl_ttnn.sim import fidelity
from xdsl_ttnn.sim.collectives import COLLECTIVES
from xdsl_ttnn.sim.collectives.exchange import Exchange
from xdsl_ttnn.sim.collectives.ttnn import mesh_shard_inverse
from xdsl_ttnn.sim.executable import CALLS, LOAD_CACHED, TRACE, Executable
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, Shards
from xdsl_ttnn.sim.memory import Held
from xdsl_ttnn.sim.ops import KERNELS
from xdsl_ttnn.sim.rounding import BLOCK_FLOATS, Array, rounded

_DEVICE_HANDLES = frozenset({"get_device"})
_NO_ANSWER = Answer("unknown")
# Sees an op once it has run: its function, its index there, its operands and its results.
Watcher = Callable[[Program, int, Sequence[Held], Sequence[Held]], None]


class Interpreter:
    """Unchecked, it skips the memory checker; a freed tensor is gone all the same."""

    def __init__(
        self, executable: Executable, checked: bool = True, watcher: Watcher | None = None
    ) -> None:
        self.executable, self.checked, self.watcher = executable, checked, watcher
        self.devices = math.prod(executable.mesh_shape)
        self.dtypes: set[str] = set()  # of the results that were rounded
        self._running: list[str] = []

    def call(self, program: Program, arguments: Sequence[Held], planned: bool = True) -> list[Held]:
        """`planned` is false for a const-eval function, which the checker doesn't judge."""
        if program.name in self._running:
            raise Fault(f"cannot be simulated: @{program.name} calls itself")
        if planned and self.checked:
            self._check(program)
        self._running.append(program.name)
        with np.errstate(all="ignore"):
            results = _Frame(self, program, arguments, planned).run()
        self._running.pop()
        return results

    def _check(self, program: Program) -> None:
        replay = checker.check(program, self.executable.model, CostModel.default())
        errors = [*replay.errors, *self.executable.faults(program.name)]
        if errors:
            first = min(errors, key=lambda error: error.position.line if error.position else 0)
            raise TTNNError(first.message, first.position, first.notes)


class _Frame:
    def __init__(
        self, interpreter: Interpreter, program: Program, arguments: Sequence[Held], planned: bool
    ) -> None:
        self.interpreter, self.program, self.planned = interpreter, program, planned
        self.executable = interpreter.executable
        self.values = {number: held.alias() for number, held in enumerate(arguments)}
        self.deallocated: dict[int, str] = {}
        self.subject, self.position = "return", program.position

    def run(self) -> list[Held]:
        program = self.program
        last_use = {v: i for i, s in enumerate(program.steps) for v in (*s.results, *s.operands)}
        last_use |= dict.fromkeys(program.returned, -1)
        try:
            for index, step in enumerate(program.steps):
                self._step(index, step)
                for value in (*step.operands, *step.results):
                    if last_use[value] == index and value in self.values:
                        self.values.pop(value).drop()
            self.subject, self.position = f"the return of @{program.name}", program.position
            results = [self._read(value).alias() for value in program.returned]
        except Fault as fault:
            raise TTNNError(f"{self.subject} {fault}", self.position) from None
        for held in self.values.values():
            held.drop()
        return results

    def _step(self, index: int, step: Step) -> None:
        call = step.call
        self.subject = call.kind if "." in call.kind else f"ttnn.{call.kind}"
        self.position = step.origin.position if step.origin else self.position
        if call.kind == DEALLOCATE:
            self._deallocate(step)
        elif call.kind not in _DEVICE_HANDLES:
            operands = [self._read(value) for value in step.operands]
            results = (self._call if call.kind in CALLS else self._execute)(call, operands)
            self.values.update(zip(step.results, results, strict=True))
            if self.interpreter.watcher and call.kind not in CALLS:
                self.interpreter.watcher(self.program, index, operands, results)

    def _read(self, value: int) -> Held:
        if cause := self.deallocated.get(value) or self.values[value].buffer.freed_by:
            raise Fault(f"uses {self._name(value)} after it was freed by {cause}")
        return self.values[value]

    def _name(self, value: int) -> str:
        return self.program.value_names.get(value) or f"value {value}"

    def _deallocate(self, step: Step) -> None:
        """Unless forced, it gives up one name, and the buffer's other names stay valid."""
        for value in step.operands:
            if value in self.deallocated:
                raise Fault(f"frees {self._name(value)} a second time")
            self.deallocated[value] = _on_line(self.subject, self.position)
            if step.call.attrs.get("force"):
                self.values[value].buffer.free(self.deallocated[value])

    def _call(self, call: Call, operands: list[Held]) -> list[Held]:
        callee = self.executable.callee(call)
        if callee is None:
            raise Fault("cannot be simulated: the function that it calls has no TTNN or TTIR body")
        tensors = callee.tensors()
        declared = [t.shape for t in (*callee.arguments, *(tensors[v] for v in callee.returned))]
        if declared != [tensor.shape for tensor in (*call.operands, *call.results)]:
            raise Fault(f"does not match the arguments and results of @{callee.name}")
        if call.kind == TRACE:  # it copies inputs from the host into tensors of its own
            on_host = (tensor.placement.memory == "system_memory" for tensor in call.operands)
            operands = [Held(o.shards) if h else o for o, h in zip(operands, on_host, strict=True)]
        return self.interpreter.call(
            callee, operands, self.planned and call.kind not in LOAD_CACHED
        )

    def _execute(self, call: Call, operands: list[Held]) -> list[Held]:
        try:
            if call.kind in COLLECTIVES:
                return self._exchange(call, operands)
            if self.executable.fidelity and call.kind in fidelity.KERNELS:
                return self._compute(fidelity.KERNELS[call.kind], call, operands)
            if call.kind in KERNELS:
                return self._compute(KERNELS[call.kind], call, operands)
        except KeyError as key:
            raise Fault(f"cannot be simulated without its attribute {key}") from None
        except (ValueError, IndexError, TypeError, OverflowError) as error:
            raise Fault(f"cannot be simulated on these operands: {error}") from None
        raise Fault("cannot be simulated: the simulator does not implement this op")

    def _compute(self, kernel: Kernel, call: Call, operands: list[Held]) -> list[Held]:
        kept = {operand.dtype for operand in call.operands} if kernel.copies else set()
        self.interpreter.dtypes |= {result.dtype for result in call.results} - kept
        results = _on_every_device(kernel, call, operands, self.interpreter.devices)
        if updated := [operands[index] for index in view(call).written]:
            updated[0].write(results[0])
            return [updated[0].alias() for _ in call.results]
        answer = self.executable.model.ask(call) if unruled.has_rules(call) else _NO_ANSWER
        buffers = dict(enumerate(operand.buffer for operand in operands))
        viewed = dict(enumerate(answer.buffers))
        held = [Held(shards, buffers.get(viewed.get(i, -1))) for i, shards in enumerate(results)]
        for verb, number, _ in answer.events:
            if verb == "free" and number in buffers:
                buffers[number].free(_on_line(self.subject, self.position))
        return held

    def _exchange(self, call: Call, operands: list[Held]) -> list[Held]:
        collective, mesh_shape = COLLECTIVES[call.kind], self.executable.mesh_shape
        exchange = Exchange(call, tuple(operand.shards for operand in operands), mesh_shape)
        made = collective.compute(exchange)
        self.interpreter.dtypes.add(call.results[0].dtype)
        distinct = {id(array): array for array in made}
        stored = {key: _stored(array, call.results[0], False) for key, array in distinct.items()}
        shards = tuple(stored[id(array)] for array in made)
        if updated := [operands[index] for index in view(call).written]:
            updated[0].write(shards)
            return [updated[0].alias()]
        result = Held(shards)
        if inverse := mesh_shard_inverse(exchange):
            result.buffer.on_write = partial(_write_back, operands[0].alias(), inverse)
        return [result]


def _write_back(whole: Held, inverse: Exchange, shards: Shards) -> None:
    whole.write(tuple(COLLECTIVES[inverse.call.kind].compute(inverse._replace(inputs=(shards,)))))


def _on_every_device(
    kernel: Kernel, call: Call, operands: list[Held], devices: int
) -> list[Shards]:
    """Devices that hold the same arrays share the work, and the result."""
    declared = [call.operands[index] for index in view(call).written] or call.results
    copied = {tensor.dtype for tensor in call.operands} if kernel.copies else set()
    done: dict[tuple[int, ...], list[Array]] = {}
    by_device = []
    for device in range(devices):
        inputs = tuple([operand.shards[device] for operand in operands])
        key = tuple(map(id, inputs))
        if key not in done:
            made = kernel.compute(Op(call, inputs))
            arrays = made if isinstance(made, Sequence) else [made]
            pairs = zip(arrays, declared, strict=True)
            done[key] = [
                _stored(array, tensor, copied == {tensor.dtype}) for array, tensor in pairs
            ]
        by_device.append(done[key])
    return list(zip(*by_device, strict=True))


def _stored(array: Array, tensor: Tensor, exact: bool) -> Array:
    array = np.asarray(array)
    if array.size != math.prod(tensor.shape):
        raise Fault(f"gives a result of shape {array.shape}, but declares {tensor.shape}")
    array = np.asarray(array, order="C").reshape(tensor.shape)
    return array if exact and tensor.dtype not in BLOCK_FLOATS else rounded(array, tensor.dtype)


def _on_line(subject: str, position: Position | None) -> str:
    return f"{subject} on line {position.line}" if position and position.line else subject
