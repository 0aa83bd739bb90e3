"""From a document to text."""

from __future__ import annotations

from xdsl_ttnn.syntax.aliases import Speller, aliases_in
from xdsl_ttnn.syntax.document import Alias, Document, Scope
from xdsl_ttnn.syntax.op_printer import print_module


def write(document: Document) -> str:
    """What did not change is spelled as it was read."""
    return "".join(_write_scope(document, scope) for scope in document.scopes)


def _write_scope(document: Document, scope: Scope) -> str:
    taken = (part.name for part in scope.parts if isinstance(part, Alias))
    speller = Speller(scope.spellings, taken)
    parts: list[Alias | str] = []
    for part in scope.parts:
        if isinstance(part, int):
            printed = print_module(document.modules[part], speller)
            fresh = sorted(speller.fresh, key=lambda alias: _order(*alias))
            speller.fresh.clear()
            parts += [*(Alias(*alias) for alias in fresh), printed]
        elif isinstance(part, Alias):
            if not part.text.startswith("loc"):
                speller.declare(*part)
            parts.append(part)
        else:
            parts.append(speller.verbatim(part))
    dead = _dead_aliases(parts, speller.used(), scope)
    return "".join(
        part if isinstance(part, str) else f"{part.name} = {part.text}\n"
        for part in parts
        if isinstance(part, str) or part.name not in dead
    )


def _order(name: str, spelled: str) -> str:
    """As MLIR has them: by name, but layouts last and in the order of their first use."""
    return "~" if spelled.startswith("#ttnn.ttnn_layout") else name


def _dead_aliases(parts: list[Alias | str], used: set[str], scope: Scope) -> set[str]:
    """The aliases that the input used and the output doesn't. Locations all stay."""
    aliases = [part for part in parts if isinstance(part, Alias) and "loc(" not in part.text[:4]]
    unused = [alias for alias in aliases if alias.name not in used]
    if not unused:
        return set()
    once_used = aliases_in([*scope.spellings.texts(), *(alias.text for alias in aliases)])
    dead = set()
    for name, spelled in reversed(aliases):
        if name in used or name not in once_used:
            used |= aliases_in([spelled])
        else:
            dead.add(name)
    return dead
