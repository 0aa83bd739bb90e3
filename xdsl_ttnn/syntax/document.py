"""A file's TTNN modules, and everything around them that must be written back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from xdsl_ttnn.syntax.aliases import Spellings, aliases_in

if TYPE_CHECKING:
    from xdsl_ttnn.opmodel.cost.measured import Measurements


class Alias(NamedTuple):
    name: str
    text: str


class Scope(NamedTuple):
    """Parts that share aliases: those, text that passes through, and indices of modules."""

    parts: list[Alias | str | int]
    spellings: Spellings


@dataclass
class Document:
    """Change the modules in place, or replace them in the list."""

    modules: list[ModuleOp]
    filename: str = "<module>"
    syntax: int | None = None  # the generation to write where a module doesn't tell
    scopes: list[Scope] = field(default_factory=list, repr=False)
    measurements: Measurements | None = field(default=None, repr=False)  # from `use_profile`

    def forget_spelling(self) -> None:
        """Drops the aliases and the text around the modules, once these are wholly new."""
        self.scopes = [Scope([index], Spellings()) for index in range(len(self.modules))]

    def forget_system_descriptions(self) -> None:
        """Drops their aliases once the modules have new ones, unless other text uses them."""
        for parts, spellings in self.scopes:
            used = aliases_in([*spellings.texts(), *(p for p in parts if isinstance(p, str))])
            parts[:] = [
                part
                for part in parts
                if not isinstance(part, Alias)
                or ".system_desc<" not in part.text
                or part.name in used
            ]

    @staticmethod
    def of(module: ModuleOp, syntax: int | None = None) -> Document:
        """A document for a module that was built in memory."""
        return Document([module], syntax=syntax, scopes=[Scope([0], Spellings())])
