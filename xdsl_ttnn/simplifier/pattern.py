"""A named rewrite, and the table of them all."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from importlib import import_module

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from xdsl_ttnn.ops import Spec, kinds_of
from xdsl_ttnn.simplifier.commit import commit
from xdsl_ttnn.simplifier.editor import Editor

# The value that takes the place of the op's result, or a new value for each of several old ones.
Replacement = SSAValue | Mapping[SSAValue, SSAValue]
Match = Callable[[Operation, Editor], Replacement | None]


class Stage(IntEnum):
    """A rewrite is tried from its stage on."""

    CLEAN = 0  # makes the graph smaller, and plainer for the other rewrites
    FUSE = 1  # joins several ops into one
    LATE = 2  # what would hide a fusion, and choices by cost between two finished forms


@dataclass(frozen=True)
class Rewrite:
    name: str
    kinds: tuple[str, ...]  # of the ops that it starts from
    stage: Stage
    match: Match


@dataclass(frozen=True)
class Pattern(RewritePattern):
    """A rewrite, applied to one function."""

    rewrite: Rewrite
    editor: Editor

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        found = self.rewrite.match(op, self.editor)
        if found is None or not commit(self.rewrite.name, op, found, self.editor, rewriter):
            self.editor.discard()


_REWRITES: list[Rewrite] = []


def rewrite(
    name: str, *roots: str | type[Spec], stage: Stage = Stage.CLEAN
) -> Callable[[Match], Match]:
    """Registers a function that is given each op of these kinds, and returns what replaces it.

    It returns None where its conditions don't hold, and the ops that it made are then dropped. So
    they are if the op model does not vouch for one of them. Several functions may share a name.
    """
    kinds = [k for root in roots for k in ([root] if isinstance(root, str) else kinds_of(root))]

    def register(match: Match) -> Match:
        _REWRITES.append(Rewrite(name, tuple(kinds), stage, match))
        return match

    return register


@cache
def rewrites() -> list[Rewrite]:
    """Those of every module under `patterns/`, in the order in which they are tried."""
    package = import_module(f"{__package__}.patterns")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return sorted(_REWRITES, key=lambda each: (each.stage, each.match.__module__))
