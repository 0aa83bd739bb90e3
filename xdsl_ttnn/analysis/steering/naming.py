"""The names that users call ops by: a location's name, `%12`, or `@main%12`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xdsl_ttnn.graph.program import DEALLOCATE, Origin, Program

UNSPELLABLE = frozenset(" =,\"'{}\\$`!")  # in a pass option, between a shell's double quotes


def names_of(origin: Origin, function: str) -> list[str]:
    """Lists an op's names, the most specific last. One with `%12#0` and `%12#1` is `%12`."""
    names, result = list(origin.names), origin.ssa_name.partition("#")[0]
    return [*names, result, f"@{function}{result}"] if result else names


class Names:
    """The names of all ops in a module's planned functions."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self.counts = Counter(
            name
            for program in programs
            for step in program.steps
            if step.origin and step.call.kind != DEALLOCATE
            for name in names_of(step.origin, program.name)
        )

    def unique(self, origin: Origin, function: str) -> str:
        """Returns a name that stands for this op alone, or an empty string."""
        names = names_of(origin, function)
        usable = (name for name in names if name.isprintable() and UNSPELLABLE.isdisjoint(name))
        return next((name for name in usable if self.counts[name] == 1), "")
