"""Copies definitions out of this package into a script, with all that they depend on.

So the script needs nothing of ours at run time, and what it shares with the simulator and the
library back end is written once. Imports among the copied modules must be `from ... import name`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from importlib.util import resolve_name
from typing import NamedTuple

_PACKAGE = __name__.partition(".")[0]
_LIBRARY = "ttnn"  # the script imports it itself, once the scene is set


class _Definition(NamedTuple):
    text: str
    uses: tuple[str, ...] = ()
    is_import: bool = False


class _Module(NamedTuple):
    definitions: dict[str, _Definition]
    borrowed: dict[str, str]  # the module of ours that each of these names comes from


class Bundle:
    def __init__(self) -> None:
        self._taken: dict[str, _Definition] = {}

    def take(self, module: str, names: Iterable[str]) -> str:
        """Those of the names that the module has, less whatever was taken before."""
        found: list[_Definition] = []
        for name in names:
            self._visit(module, name, found)
        texts = dict.fromkeys(each.text for each in found if not each.is_import)
        return "".join(_spaced(texts)).strip("\n")

    def imports(self) -> str:
        lines = {each.text for each in self._taken.values() if each.is_import}
        return "\n".join(sorted(lines, key=lambda line: (line.startswith("from"), line)))

    def _visit(self, module: str, name: str, found: list[_Definition]) -> None:
        definitions, borrowed = _read(module)
        if name in borrowed and name != _LIBRARY:
            self._visit(borrowed[name], name, found)
        elif definition := definitions.get(name):
            if name in self._taken:
                assert self._taken[name] == definition, f"two definitions of {name}"
                return
            self._taken[name] = definition
            for used in definition.uses:
                self._visit(module, used, found)
            found.append(definition)


def _spaced(texts: Iterable[str]) -> Iterable[str]:
    """Two blank lines around functions and classes, and none between assignments."""
    was_block = False
    for text in texts:
        is_block = any(line.startswith(("def ", "class ")) for line in text.splitlines())
        yield ("\n\n\n" if is_block or was_block else "\n") + text
        was_block = is_block


@cache
def _read(module: str) -> _Module:
    path = files(_PACKAGE).joinpath(module.partition(".")[2].replace(".", "/") + ".py")
    lines = path.read_text(encoding="utf-8").splitlines()
    read = _Module({}, {})
    for node in ast.parse("\n".join(lines)).body:
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                read.definitions[name] = _Definition(f"import {ast.unparse(alias)}", (), True)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (alias.name for alias in node.names):
                if source.startswith(_PACKAGE):
                    read.borrowed[name] = source
                else:
                    read.definitions[name] = _Definition(f"from {source} import {name}", (), True)
        else:
            read.definitions.update(dict.fromkeys(_defined(node), _definition(node, lines)))
    return read


def _defined(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return [each.id for each in names if each in targets]


def _definition(node: ast.stmt, lines: list[str]) -> _Definition:
    """With its decorators, and the comment above it."""
    first = node.lineno - 1
    while first and lines[first - 1].startswith(("#", "@")):
        first -= 1
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.arg)]
    local = {each.arg for each in names if isinstance(each, ast.arg)}
    read = (each.id for each in names if isinstance(each, ast.Name) and each.id not in local)
    return _Definition("\n".join(lines[first : node.end_lineno]), tuple(dict.fromkeys(read)))
