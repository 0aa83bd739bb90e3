"""The arguments that the user says are the same on every inference."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, SSAValue

from xdsl_ttnn.dialects.provenance import argument_name, ssa_name
from xdsl_ttnn.errors import TTNNError, did_you_mean


def named_parameters(functions: Sequence[FuncOp], globs: Sequence[str]) -> set[SSAValue]:
    """The arguments whose `ttir.name`, `argN` or SSA name matches a glob. Each must match one."""
    names = {a: _names(a) for f in functions for a in f.args} if globs else {}
    found: set[SSAValue] = set()
    for glob in globs:
        matches = {a for a in names if any(n == glob or fnmatchcase(n, glob) for n in names[a])}
        if not matches:
            hint = did_you_mean(glob, (name for each in names.values() for name in each))
            raise TTNNError(f"constants: no argument is named '{glob}'{hint}")
        found |= matches
    return found


def _names(argument: BlockArgument) -> list[str]:
    return list(filter(None, (argument_name(argument), f"arg{argument.index}", ssa_name(argument))))
