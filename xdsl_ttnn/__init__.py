"""Decides where every tensor of a neural network lives on a Tenstorrent chip."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xdsl_ttnn.analysis.settings import Settings
    from xdsl_ttnn.api import (
        Device,
        annotate,
        check,
        describe,
        from_torch,
        load,
        optimize,
        parse,
        partition,
        programs,
        report,
        save,
        simplify,
        strip_placement,
        to_python,
        to_text,
    )
    from xdsl_ttnn.errors import Diagnostic, TTNNError
    from xdsl_ttnn.graph.plan import Plan
    from xdsl_ttnn.mesh.model.sharding import Mesh
    from xdsl_ttnn.precision.request import set_precision
    from xdsl_ttnn.rewrite.builder import Builder
    from xdsl_ttnn.sim import compare, run
    from xdsl_ttnn.syntax import Document
    from xdsl_ttnn.targets.summary import explain, summary
    from xdsl_ttnn.transforms.pipeline import compile, run_pipeline
    from xdsl_ttnn.transforms.profiling import use_profile

__all__ = [
    "Builder",
    "Device",
    "Diagnostic",
    "Document",
    "Mesh",
    "Plan",
    "Settings",
    "TTNNError",
    "annotate",
    "check",
    "compare",
    "compile",
    "describe",
    "explain",
    "from_torch",
    "load",
    "optimize",
    "parse",
    "partition",
    "programs",
    "report",
    "run",
    "run_pipeline",
    "save",
    "set_precision",
    "simplify",
    "strip_placement",
    "summary",
    "to_python",
    "to_text",
    "use_profile",
]

# Names load on first use, so that importing a lower layer doesn't import xDSL. Most are in `api`.
_HOMES = {
    "Builder": "rewrite.builder",
    "Diagnostic": "errors",
    "Mesh": "mesh.model.sharding",
    "TTNNError": "errors",
    "compare": "sim",
    "run": "sim",
    "set_precision": "precision.request",
    "explain": "targets.summary",
    "summary": "targets.summary",
    "compile": "transforms.pipeline",
    "run_pipeline": "transforms.pipeline",
    "use_profile": "transforms.profiling",
}

if not TYPE_CHECKING:  # type checkers would take any misspelt name for an export

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
