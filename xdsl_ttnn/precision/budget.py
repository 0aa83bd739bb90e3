"""What a search by budget is given, checked before it starts, and the file that it leaves."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from xdsl_ttnn import api, sim
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.precision.reporting import described
from xdsl_ttnn.precision.retyping import Choices, Retyped, Retyper
from xdsl_ttnn.precision.rules import rule_line
from xdsl_ttnn.precision.search import FEWEST_RUNS, Budget, search
from xdsl_ttnn.precision.simulation import Simulation
from xdsl_ttnn.precision.spills import savings_in_spills
from xdsl_ttnn.sim.executable import TRACE, Executable
from xdsl_ttnn.sim.rounding import Array
from xdsl_ttnn.sim.running import complete_inputs, given_inputs
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.targets.files import read_arrays, write_files

Sample = api.FilePath | Mapping[str, Any]  # an .npz file, or its arrays


class Tuning:
    """Made before the module is taken apart, so that a bad request changes nothing."""

    def __init__(
        self,
        ir: api.IR,
        modules: Sequence[api.LiftedModule],
        budget: Budget,
        inputs: Sample | Sequence[Sample] | None,
        seeded: bool,
        save: api.FilePath | None,
    ) -> None:
        if not 0 < budget.min_pcc < 1:
            raise TTNNError(f"min-pcc must lie between 0 and 1, not {budget.min_pcc}")
        if not 0 <= budget.margin < 1:
            raise TTNNError(f"margin must be at least 0 and below 1, not {budget.margin}")
        if budget.max_runs < FEWEST_RUNS:
            raise TTNNError(f"max-runs must be at least {FEWEST_RUNS}, not {budget.max_runs}")
        document = ir if isinstance(ir, Document) else Document.of(ir)
        given = (
            [inputs] if isinstance(inputs, str | os.PathLike | Mapping) else list(inputs or [{}])
        )
        if save is not None:
            files = [each for each in given if not isinstance(each, Mapping)]
            _require_writable(os.fspath(save), [document.filename, *files])
        self._budget, self._save, self._executable = budget, save, _one_function(document)
        self._samples = [_sample(self._executable, each) for each in given]
        self._samples[0] = _completed(self._executable, self._samples[0], seeded)
        self._spills = savings_in_spills(next(module for module in modules if module.programs))

    def search(
        self,
        retyper: Retyper,
        pinned: Choices,
        report: PrecisionReport,
        progress: api.Progress | None,
    ) -> tuple[Retyped, PrecisionReport]:
        """The calls that it chose, and the report with their figures. It saves the choice."""
        progress = progress or (lambda *_: None)
        progress("computing the constants", 0, 0)
        simulation = Simulation(retyper, self._executable, self._samples)
        self._samples = []  # the raw weights are no longer needed
        found = search(retyper, simulation, pinned, self._budget, self._spills, progress)
        retyped = retyper.retyped(found.choices)
        report = report._replace(
            layers=tuple(described(retyper, retyped, found.pcc_costs)),
            min_pcc=self._budget.min_pcc,
            pcc=round(found.pcc, 9),
            runs=simulation.runs,
        )
        if self._save is not None:
            write_files({os.fspath(self._save): _choice_text(report, retyper, found.choices)})
        return retyped, report


def _choice_text(report: PrecisionReport, retyper: Retyper, choices: Choices) -> str:
    """A file that repeats the choice. Comments say what each line saves and costs."""
    lines = [f"# For min-pcc={report.min_pcc}. On the simulator, the PCC is {report.pcc:.5f}."]
    for layer, row in zip(retyper.layers, report.layers, strict=True):
        if choices[layer]:
            effect = f"saves {row.saved_us:,.1f} us, costs {row.pcc_cost:.6f} of PCC"
            lines.append(f"{rule_line(layer.name, choices[layer])}  # {effect}")
    return "".join(line + "\n" for line in lines)


def _require_writable(path: str, sources: Sequence[api.FilePath]) -> None:
    """A search takes minutes, so this is found out first."""
    real = os.path.realpath(path)
    if real in map(os.path.realpath, sources):
        raise TTNNError("save would overwrite the model or its inputs", Position(path))
    target = real if os.path.exists(real) else os.path.dirname(real)
    if os.path.isdir(real) or not os.access(target, os.W_OK):
        raise TTNNError("save cannot write this file", Position(path))


def _one_function(document: Document) -> Executable:
    functions = [each for module in api.lifted(document) for each in module.programs]
    if any(step.call.kind == TRACE for function in functions for step in function.steps):
        raise TTNNError("min-pcc cannot search inside a trace: unwrap it, or set precision by hand")
    if len(functions) != 1:
        count = f"the file has {len(functions)}"
        raise TTNNError(f"min-pcc needs one function that runs on every inference, and {count}")
    executable = sim.executable_of(document)
    if any(size > 1 for size in executable.mesh_shape):
        message = "min-pcc searches on one chip: search before partitioning"
        raise TTNNError(message, executable.entry.position)
    return executable


def _sample(executable: Executable, sample: Sample) -> dict[int, Array]:
    arrays = sample if isinstance(sample, Mapping) else read_arrays(os.fspath(sample))
    return given_inputs(executable, arrays)


def _completed(executable: Executable, given: dict[int, Array], seeded: bool) -> dict[int, Array]:
    entry = executable.entry
    missing = [index for index in range(len(entry.arguments)) if index not in given]
    if not missing:
        return given
    if not seeded:
        first = (executable.names and executable.names[missing[0]]) or f"arg{missing[0]}"
        message = f"min-pcc needs real values, and inputs= has none for '{first}'"
        message += f" and {len(missing) - 1:,} more" * (len(missing) > 1)
        note = "seeded weights bear rounding otherwise than trained ones; seeded=true accepts them"
        raise TTNNError(message, entry.position, (note,))
    listed = [given.get(index) for index in range(len(entry.arguments))]
    return dict(enumerate(complete_inputs(executable, listed, 0)))
