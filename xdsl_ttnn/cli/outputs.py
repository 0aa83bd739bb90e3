"""Everything that ttnn-opt can write, by the argument that asks for it."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl_ttnn import api
from xdsl_ttnn.graph.plan import Plan
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.transforms.base import Outcome


class Compiled(NamedTuple):
    """One piece of the input after its passes. There are several with --split-input-file."""

    document: Document
    outcome: Outcome


def plans_of(pieces: Sequence[Compiled]) -> list[Plan]:
    return [plan for piece in pieces for plan in piece.outcome.plans]


def _mlir(piece: Compiled, arguments: Namespace) -> str:
    return api.to_text(piece.document)


def _statistics(pieces: Sequence[Compiled], arguments: Namespace) -> str:
    from xdsl_ttnn.targets.statistics import statistics_json

    return statistics_json(plans_of(pieces))


# The main output, by the value of --target.
TARGETS: dict[str, Callable[[Compiled, Namespace], str]] = {"mlir": _mlir}

# Files about the plans, by the argument that names them. A failed check doesn't withhold them.
VIEWS: dict[str, Callable[[Sequence[Compiled], Namespace], str]] = {"stats": _statistics}
