"""Everything that ttnn-opt can write, by the argument that asks for it."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl_ttnn import api
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.targets.report import ReplayedPlan, report_html
from xdsl_ttnn.transforms.base import PipelineResult
from xdsl_ttnn.transforms.pipeline import device_of


class Compiled(NamedTuple):
    """One piece of the input after its passes. There are several with --split-input-file."""

    document: Document
    outcome: PipelineResult


def plans_of(pieces: Sequence[Compiled]) -> list[Plan]:
    return [plan for piece in pieces for plan in piece.outcome.plans]


def _mlir(piece: Compiled, arguments: Namespace) -> str:
    return api.to_text(piece.document)


def _python(piece: Compiled, arguments: Namespace) -> str:
    return api.to_python(piece.document, function=arguments.function, module=arguments.module)


def _statistics(pieces: Sequence[Compiled], arguments: Namespace) -> str:
    from xdsl_ttnn.targets.statistics import statistics_json

    device = device_of(arguments.passes)
    traffic = [each for piece in pieces for each in api.collectives(piece.document, device=device)]
    return statistics_json(plans_of(pieces), traffic)


def _replayed(pieces: Sequence[Compiled], arguments: Namespace) -> list[ReplayedPlan]:
    device = device_of(arguments.passes)
    replays = (api.replayed(document, outcome.plans, device) for document, outcome in pieces)
    return [function for functions in replays for function in functions]


def _report(pieces: Sequence[Compiled], arguments: Namespace) -> str:
    return report_html(_replayed(pieces, arguments))


def diff_of(pieces: Sequence[Compiled], other: Document, arguments: Namespace) -> str:
    """From the output of the passes to the other file as it is, both priced alike."""
    from xdsl_ttnn.targets.diff import diff_text

    device, other.measurements = device_of(arguments.passes), pieces[0].document.measurements
    theirs = api.replayed(other, api.describe(other, device=device), device)
    changed = any(step.changes_ir for step in arguments.passes)
    names = "the output" if changed else pieces[0].document.filename, other.filename
    return diff_text(_replayed(pieces, arguments), theirs, names)


# The main output, by the value of --target.
TARGETS: dict[str, Callable[[Compiled, Namespace], str]] = {"mlir": _mlir, "python": _python}

# Files about the plans, by the argument that names them. A failed check doesn't withhold them.
VIEWS: dict[str, Callable[[Sequence[Compiled], Namespace], str]] = {
    "stats": _statistics,
    "report": _report,
}
