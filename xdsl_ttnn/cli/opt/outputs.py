"""Everything that ttnn-opt can write, by the argument that asks for it."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl_ttnn import api
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.targets.report import report_html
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


def _report(pieces: Sequence[Compiled], arguments: Namespace) -> str:
    device = device_of(arguments.passes)
    replays = (api.replayed(document, outcome.plans, device) for document, outcome in pieces)
    return report_html([function for functions in replays for function in functions])


# The main output, by the value of --target.
TARGETS: dict[str, Callable[[Compiled, Namespace], str]] = {"mlir": _mlir, "python": _python}

# Files about the plans, by the argument that names them. A failed check doesn't withhold them.
VIEWS: dict[str, Callable[[Sequence[Compiled], Namespace], str]] = {
    "stats": _statistics,
    "report": _report,
}
