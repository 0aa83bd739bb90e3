"""One run of an executable, from global inputs to global outputs."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.sim.distribution import assembled, split
from xdsl_ttnn.sim.executable import Executable
from xdsl_ttnn.sim.interpreter import Interpreter, Watcher
from xdsl_ttnn.sim.kernel import Fault, Shards
from xdsl_ttnn.sim.memory import Held
from xdsl_ttnn.sim.naming import argument_keys
from xdsl_ttnn.sim.rounding import INTEGERS, Array, rounded
from xdsl_ttnn.sim.seeding import needs_of, seeded

# By position, by `ttir.name`, or as `arg0`, `arg1` and so on.
# What is left out, or None, is seeded.
Inputs = Sequence[ArrayLike | None] | Mapping[str, ArrayLike]


class Outcome(NamedTuple):
    """Floats of every type are float32. Arguments count tensors only."""

    results: tuple[Array, ...]
    inputs: tuple[Array, ...]  # as they were given or seeded, rounded to their types
    updated: dict[int, Array]  # the arguments that were written in place, as they ended
    dtypes: frozenset[str]  # that the run computed in

    def outputs(self) -> dict[str, Array]:
        results = {f"result{index}": values for index, values in enumerate(self.results)}
        return results | {f"arg{index}": values for index, values in self.updated.items()}


def execute(
    executable: Executable,
    inputs: Sequence[Array],
    checked: bool = True,
    watcher: Watcher | None = None,
) -> Outcome:
    """`inputs` come from `complete_inputs`."""
    entry, record = executable.entry, executable.record
    parts = _parts(record.arguments if record else None, len(inputs))
    arguments = [Held(_shards(executable, i, values, parts[i])) for i, values in enumerate(inputs)]
    interpreter = Interpreter(executable, checked, watcher)
    returned = interpreter.call(entry, arguments)
    results = zip(returned, _parts(record.results if record else None, len(returned)), strict=True)
    written = (i for i, held in enumerate(arguments) if held.buffer.written and held.shards)
    return Outcome(
        tuple(_whole(executable, f"result{i}", *result) for i, result in enumerate(results)),
        tuple(inputs),
        {i: _whole(executable, f"arg{i}", arguments[i], parts[i]) for i in written},
        frozenset(interpreter.dtypes),
    )


def argument_shapes(executable: Executable) -> list[Shape]:
    """Of the global tensors, if the function was partitioned."""
    if executable.record:
        return [part.shape for part in executable.record.arguments if part]
    return [tensor.shape for tensor in executable.entry.arguments]


def complete_inputs(executable: Executable, given: Inputs | None, seed: int) -> list[Array]:
    """An array for each argument, rounded to its type."""
    if seed < 0:
        raise TTNNError("the seed cannot be negative")
    entry, shapes = executable.entry, argument_shapes(executable)
    accepted, needs = given_inputs(executable, given), needs_of(executable)
    return [
        accepted[index]
        if index in accepted
        else seeded(shapes[index], entry.arguments[index].dtype, needs[index], seed, index)
        for index in range(len(shapes))
    ]


def given_inputs(executable: Executable, given: Inputs | None) -> dict[int, Array]:
    """The arrays that are given, by their arguments' indices, and rounded to their types."""
    shapes = argument_shapes(executable)
    if not isinstance(given, Mapping):
        listed = enumerate(() if given is None else given)
        given = {f"arg{index}": values for index, values in listed if values is not None}
    keys = _keys(executable, given, len(shapes))
    _require_room(executable, shapes)
    return {i: _accepted(executable, i, given[keys[i]], shapes[i]) for i in sorted(keys)}


def _keys(executable: Executable, given: Collection[str], count: int) -> dict[int, str]:
    entry, names = executable.entry, executable.names or ("",) * count
    try:
        return argument_keys(given, names)
    except KeyError as error:
        key = error.args[0]
    if key and key in names:
        raise TTNNError(f"'{key}' is given twice: also as arg{names.index(key)}", entry.position)
    takes = f"its arguments are arg0 to arg{count - 1}" if count else "it has none"
    hint = did_you_mean(str(key), filter(None, names))
    raise TTNNError(f"@{entry.name} has no argument '{key}': {takes}{hint}", entry.position)


def _require_room(executable: Executable, shapes: Sequence[Shape]) -> None:
    """The system would let us allocate them, and then kill the process without a word."""
    needed = sum(map(math.prod, shapes)) * np.float32().itemsize
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if needed > memory:
        sizes = f"{needed / 1e9:,.1f} GB as float32, and this machine has {memory / 1e9:,.1f} GB"
        entry = executable.entry
        raise TTNNError(f"the inputs of @{entry.name} take {sizes}", entry.position)


def _accepted(executable: Executable, index: int, given: ArrayLike, shape: Shape) -> Array:
    values, entry = np.array(given), executable.entry
    dtype, devices = entry.arguments[index].dtype, math.prod(executable.mesh_shape)
    stacked = devices > 1 and not executable.record and values.shape == (devices, *shape)
    if not np.can_cast(values.dtype, np.float64):
        problem = f"holds {values.dtype}, not real numbers"
    elif values.shape != shape and not stacked:
        problem = f"has the shape {values.shape}, but @{entry.name} takes {shape}"
    elif dtype in INTEGERS and not np.array_equal(rounded(values, dtype), values):
        problem = f"holds values that its type {dtype} cannot"
    else:
        return rounded(values, dtype)
    raise TTNNError(f"the input arg{index} {problem}", entry.position)


def _parts(recorded: Sequence[Part | None] | None, count: int) -> list[Part | None]:
    return [None] * count if recorded is None else [part for part in recorded if part]


def _shards(executable: Executable, index: int, values: Array, part: Part | None) -> Shards:
    tensor, devices = executable.entry.arguments[index], math.prod(executable.mesh_shape)
    if part is None:
        return (values,) * devices if values.shape == tensor.shape else tuple(map(np.array, values))
    if max(part.sharding.mesh.devices) >= devices:
        raise TTNNError(f"arg{index} lies on a device outside the mesh", executable.entry.position)
    return split(values, part, tensor.dtype, devices)


def _whole(executable: Executable, name: str, held: Held, part: Part | None) -> Array:
    try:
        if part and max(part.sharding.mesh.devices) >= len(held.shards):
            raise Fault("lies on a device outside the mesh")
        return assembled(held.shards, part)
    except Fault as fault:
        entry = executable.entry
        raise TTNNError(f"{name} of @{entry.name} {fault}", entry.position) from None
