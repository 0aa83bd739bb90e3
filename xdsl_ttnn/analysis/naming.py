"""The names that users call ops by: a location's name, `%12`, or `@main%12`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xdsl_ttnn.graph.program import DEALLOCATE, Origin, Program

UNSPELLABLE = frozenset(" \t\n=,\"'{}\\")  # in a pass option


def names_of(origin: Origin, function: str) -> list[str]:
    names = [origin.name] if origin.name else []
    return [*names, origin.ssa_name, f"@{function}{origin.ssa_name}"] if origin.ssa_name else names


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
        """A name that stands for this op alone, or an empty string."""
        usable = (n for n in names_of(origin, function) if UNSPELLABLE.isdisjoint(n))
        return next((name for name in usable if self.counts[name] == 1), "")
