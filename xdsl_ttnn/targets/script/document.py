"""Puts the script together: the plan, the start-up, the configs, the helpers and the signature."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.hardware.chip import L1_SMALL_BYTES
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh.model.record import Part
from xdsl_ttnn.ops.calls import constants
from xdsl_ttnn.ops.calls.code import INDENT, WIDTH, Expression, Unwritable, invoke, statement
from xdsl_ttnn.ops.calls.constants import Constants
from xdsl_ttnn.sim.executable import LOAD_CACHED, Executable
from xdsl_ttnn.sim.seeding import Need, needs_of
from xdsl_ttnn.targets.script.bundle import Bundle
from xdsl_ttnn.targets.script.functions import Functions
from xdsl_ttnn.targets.script.splits import Split, recorded_split

_RUNTIME = "xdsl_ttnn.targets.script.runtime"
_HELPER_MODULES = "tensors", "meshes", "traces", "session"
_CALLED = re.compile(r"(?<![\w.])(\w+)[(.]")
_HEADER = '''\
"""Performs a placement plan with Tenstorrent's ttnn library. Written by ttnn-opt.

    python script.py --dry-run           check every call on a mock device, with no card
    python script.py                     run on a card, with random inputs
    python script.py --inputs in.npz --output out.npz --runs 10

The plan comes first, from `forward` on; the configs that it names follow `import ttnn`.
The code that wrote this script has been tried on a mock device and on ttsim, never on a card.
"""

from __future__ import annotations'''
_START = """\
if __name__ == "__main__":
    OPTIONS = start(MACHINE)  # the library reads its environment on import

import ttnn"""
_FINISH = """\
if __name__ == "__main__":
    main(OPTIONS, MACHINE, forward, ARGUMENTS, RESULTS)"""


def python_script(executable: Executable) -> str:
    named, bundle = Constants(), Bundle()
    functions = Functions(executable, named)
    plan = functions.texts()
    signature = "\n".join(_signature(functions))
    configs = "\n".join(named.lines())
    start_up = bundle.take(f"{_RUNTIME}.start_up", ["start"])
    machine = "\n".join(statement("MACHINE = ", _machine(functions)))
    lines = "\n".join([*plan, configs, signature, _FINISH]).splitlines()
    code = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    used = [*dict.fromkeys(_CALLED.findall(code))]
    helpers = [bundle.take(f"{_RUNTIME}.{module}", used) for module in _HELPER_MODULES]
    parts = [
        f"{_HEADER}\n\n{bundle.imports()}",
        *(_rule("The plan"), *plan),
        *(_rule("Options, and the mock device"), start_up, machine, _START),
        *(_rule("Helpers"), *helpers),
        *(_rule("Memory configs, op configs and constants"), configs),
        *(_rule("The arguments and results of `forward`"), signature, _FINISH),
    ]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _rule(title: str) -> str:
    return f"# ---- {title} ".ljust(WIDTH, "-")


def _machine(functions: Functions) -> Expression:
    chip, shape = functions.executable.model.chip, functions.executable.mesh_shape
    if len(shape) > 2:
        message = f"a script can open a mesh of two axes, and this one has {len(shape)}"
        raise TTNNError(message, functions.executable.entry.position)
    calls = (step.call for program in functions.programs.values() for step in program.steps)
    return invoke(
        "Machine",
        chip.arch,
        rows=chip.rows,
        columns=chip.columns,
        l1_small=L1_SMALL_BYTES,
        mesh=(1, 1, *shape)[-2:],
        ring=any(call.attrs.get("topology") == "ring" for call in calls),
    )


def _signature(functions: Functions) -> Iterator[str]:
    executable = functions.executable
    entry, record = executable.entry, executable.record
    prepared = {v for s in entry.steps if s.call.kind in LOAD_CACHED for v in s.operands}
    weights, numbers = prepared | entry.constant_arguments, range(len(entry.arguments))
    extents = _extents(functions, numbers, record.arguments if record else ())
    yield "ARGUMENTS = ["
    for number, extent, need in zip(numbers, extents, _needs(executable), strict=True):
        try:
            form = _form(entry.arguments[number], functions.named, need, number in weights)
        except Unwritable as reason:
            message = f"arg{number} cannot be written as Python: {reason}"
            raise TTNNError(message, entry.position) from None
        name = executable.names[number] if executable.names else ""
        yield from _item(invoke("Argument", f"arg{number}", extent, **form, known_as=name or None))
    yield "]\nRESULTS = ["
    for extent in _extents(functions, entry.returned, record.results if record else ()):
        yield from _item(extent)
    yield "]"


def _needs(executable: Executable) -> list[Need]:
    try:
        return needs_of(executable)
    except (IndexError, KeyError, TypeError):  # no verifier has seen a hoisted op
        raise TTNNError("a hoisted function is malformed", executable.entry.position) from None


def _form(tensor: Tensor, named: Constants, need: Need, weight: bool) -> dict[str, Any]:
    needed = {key: value for key, value in need._asdict().items() if value != getattr(Need(), key)}
    return {
        "dtype": constants.dtype(tensor.dtype),
        "layout": constants.pages(tensor.placement),
        "memory": named.memory(tensor.placement),
        "need": invoke("Need", **needed) if needed else None,
        "weight": (weight and not tensor.placement.in_l1) or None,
    }


def _extents(
    functions: Functions, values: Sequence[int], recorded: Sequence[Part | None]
) -> Iterator[Expression]:
    entry, devices = functions.executable.entry, math.prod(functions.executable.mesh_shape)
    tensors, parts = entry.tensors(), iter([part for part in recorded if part])
    for value in values:
        split: Split | None = functions.splits.get((entry.name, value))
        shape = tensors[value].shape
        if part := next(parts, None):
            shape, split = part.shape, recorded_split(part, devices)
        if split is None:
            yield invoke("Extent", shape)
        else:
            spans = functions.named.named("SPANS", invoke("tuple", list(split[1])))
            yield invoke("Extent", shape, piece=split[0], spans=spans)


def _item(value: Expression) -> list[str]:
    *lines, last = statement("", value, INDENT)
    return [*lines, f"{last},"]
