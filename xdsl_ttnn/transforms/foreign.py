"""Runs an xDSL pass from outside the package among this package's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, make_dataclass
from typing import Any, ClassVar, Self, get_type_hints

from xdsl.passes import ModulePass

from xdsl_ttnn import api
from xdsl_ttnn.dialects import new_context
from xdsl_ttnn.dialects.verification import verify
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass

_OPTION_TYPES = [t for plain in (str, int, float, bool) for t in (plain, plain | None)]


@dataclass(frozen=True)
class _ForeignPass(TTNNPass):
    apply_to: ClassVar[Callable[..., None]]  # takes a context, a module, and the options

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        for module in ir.modules if isinstance(ir, Document) else [ir]:
            type(self).apply_to(new_context(), module, **vars(self))
            try:
                verify(module)
            except TTNNError as error:
                _, message, position, notes = error.diagnostic
                raise TTNNError(message, position, (*notes, f"after --{self.name}")) from None
        return PipelineResult()

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> Self:
        for name, option in zip(cls.option_names(), fields(cls), strict=True):
            if option.default is MISSING and name not in options:
                raise TTNNError(f"{cls.name} needs the option {name}")
        return super().from_options(options)


def adapted(kind: type[ModulePass], apply_to: Callable[..., None]) -> type[TTNNPass]:
    """A pass of the same name, help and options, which verifies what `apply_to` leaves."""
    hints, options = get_type_hints(kind), list[Any]()
    for option in fields(kind):
        if (hint := hints[option.name]) not in _OPTION_TYPES:
            raise TTNNError(f"{kind.name}: {option.name} must be a str, int, float or bool")
        default = () if option.default is MISSING else (option.default,)
        options.append((option.name, hint, *default))
    names = {"name": kind.name, "__doc__": kind.__doc__, "apply_to": staticmethod(apply_to)}
    return make_dataclass(
        kind.__name__, options, bases=(_ForeignPass,), namespace=names, frozen=True, kw_only=True
    )
