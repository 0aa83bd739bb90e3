"""Runs TTNN programs with NumPy, on one simulated chip or a mesh."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from xdsl_ttnn.graph.program import Program
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.sim.comparison import Comparison, compare_executables
from xdsl_ttnn.sim.executable import Executable, model_of
from xdsl_ttnn.sim.loading import executable_of
from xdsl_ttnn.sim.running import Inputs, Outcome, complete_inputs, execute
from xdsl_ttnn.syntax import Document

__all__ = ["Comparison", "Outcome", "compare", "executable_of", "of_program", "run"]

Runnable = Document | ModuleOp | Program | Executable


def run(
    code: Runnable,
    inputs: Inputs | None = None,
    *,
    seed: int = 0,
    function: str | None = None,
    checked: bool = True,
    fidelity: bool = False,
) -> Outcome:
    """Runs a function once. Arguments that `inputs` leaves out are drawn from the seed.

    With `fidelity`, matmuls and convolutions make the errors of their fidelity and accumulation.
    """
    executable = replace(_executable(code, function), fidelity=fidelity)
    return execute(executable, complete_inputs(executable, inputs, seed), checked)


def compare(
    first: Runnable,
    second: Runnable,
    inputs: Inputs | None = None,
    *,
    seed: int = 0,
    function: str | None = None,
    tolerance: float | None = None,
    checked: bool = True,
) -> Comparison:
    """True if both give the same values: bit for bit, unless one is partitioned or simplified."""
    a, b = _executable(first, function), _executable(second, function)
    return compare_executables(a, b, inputs, seed, tolerance, checked)


def of_program(
    program: Program,
    callees: Iterable[Program] = (),
    chip: Chip = WORMHOLE,
    mesh_shape: Shape = (1, 1),
) -> Executable:
    """For a plain program that calls others, or is not for one Wormhole."""
    return Executable(program, {each.name: each for each in callees}, model_of(chip), mesh_shape)


def _executable(code: Runnable, function: str | None) -> Executable:
    if isinstance(code, Executable):
        return code
    if isinstance(code, Program):
        return of_program(code)
    return executable_of(code if isinstance(code, Document) else Document.of(code), function)
