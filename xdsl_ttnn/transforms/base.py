"""What the passes share: how they take options, and where they leave what they found."""

from __future__ import annotations

import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, ClassVar, Self, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec
from xdsl.utils.exceptions import DiagnosticException

from xdsl_ttnn.api import IR, Progress
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.graph.plan import Plan, Simplification
from xdsl_ttnn.graph.precision import PrecisionReport
from xdsl_ttnn.transforms.options import convert, unknown_name

if TYPE_CHECKING:
    from xdsl_ttnn.mesh.report import PartitionReport


@dataclass
class PipelineResult:
    """What a pipeline found. The plans are those of the functions as they now are, if any."""

    plans: list[Plan] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    simplifications: list[Simplification] = field(default_factory=list)
    partitions: list[PartitionReport] = field(default_factory=list)
    precisions: list[PrecisionReport] = field(default_factory=list)

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]


@dataclass(frozen=True)
class TTNNPass(ModulePass):
    """A subclass's fields are its options, and the first line of its docstring is its help."""

    option_help: ClassVar[Mapping[str, str]] = {}
    changes_ir: ClassVar[bool] = True

    @abstractmethod
    def run(self, ir: IR, progress: Progress | None) -> PipelineResult: ...

    def parts(self, ir: IR) -> Sequence[TTNNPass]:
        """The passes that it stands for."""
        return [self]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        try:
            outcome = self.run(op, None)
        except TTNNError as error:
            raise DiagnosticException(str(error)) from None
        if outcome.errors:
            raise DiagnosticException("\n".join(map(str, outcome.diagnostics)))
        for warning in outcome.diagnostics:
            print(warning, file=sys.stderr)

    @classmethod
    def option_names(cls) -> list[str]:
        return [option.name.replace("_", "-") for option in fields(cls)]

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> Self:
        hints, values = get_type_hints(cls), {}
        for option, text in options.items():
            if option not in cls.option_names():
                raise unknown_name(f"{cls.name} option", option, cls.option_names())
            name = option.replace("-", "_")
            values[name] = convert(option, text, hints[name])
        return cls(**values)

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        """Reads xdsl-opt's options as ttnn-opt reads its own: `1` is a number and a flag too."""
        given = {key.replace("_", "-"): values for key, values in spec.parameters.items()}
        return cls.from_options({key: ",".join(map(str, given[key])) for key in given})
