"""Gives a document the times that a card measured, for its plans and its reports."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from xdsl_ttnn import api
from xdsl_ttnn.analysis.profiling import measure
from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.opmodel.cost.measured import Measurements
from xdsl_ttnn.opmodel.cost.profile import Profile, read_profile
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.transforms.base import TTNNPass
from xdsl_ttnn.transforms.pipeline import device_of, run_passes


def use_profile(
    document: Document, path: api.FilePath, *, device: api.Device | None = None
) -> list[Diagnostic]:
    """Matches a profiler report to the plan that the document holds. Returns warnings.

    From then on, planning it uses the measured times, and its plans show them.
    """
    profile = read_profile(os.fspath(path))
    return _attach(document, profile, _measure(document, profile, device))


def use_profile_before(
    passes: Sequence[TTNNPass], document: Document, path: str, reread: Callable[[], Document]
) -> list[Diagnostic]:
    """As `use_profile`, for a report of either the document or what these passes make of it."""
    profile, device = read_profile(path), device_of(passes)
    changes = any(step.changes_ir for step in passes)
    found = None if changes and api.holds_ttir(document) else _measure(document, profile, device)
    if changes and (found is None or found.match.matched < found.match.planned):
        run_passes(planned := reread(), passes)
        other = _measure(planned, profile, device)
        if other and (found is None or other.match.matched > found.match.matched):
            found = other
    return _attach(document, profile, found)


def _measure(
    document: Document, profile: Profile, device: api.Device | None
) -> Measurements | None:
    """None if no module is for the report's chip."""
    modules = [
        module
        for module in api.lifted(document, device)
        if profile.chip_source == "assumed" or module.scope.chip.arch == profile.chip.arch
    ]
    programs = [p for m in modules if m.scope.chip == modules[0].scope.chip for p in m.programs]
    return measure(profile, programs, modules[0].model) if modules else None


def _attach(document: Document, profile: Profile, found: Measurements | None) -> list[Diagnostic]:
    place = Position(profile.name)
    if found is None:
        raise TTNNError(f"the report is of a {profile.chip.arch}, and the plan is not", place)
    document.measurements, match = found, found.match
    warnings = list(profile.warnings)
    if match.matched < match.planned or not match.matched:
        message = (
            f"the report has only {match.matched:,} of the plan's {match.planned:,} kernels; "
            "the others keep their estimates"
        )
        note = (
            f"{match.misplaced:,} more agree in kind and shapes, but ran in another memory or "
            "data type: is the report of another plan?"
        )
        warnings.append(Diagnostic("warning", message, place, (note,) if match.misplaced else ()))
    return warnings
