"""Counts what each rewrite did. The prices wait until somebody asks for them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.plan import Fired
from xdsl_ttnn.rewrite.logical.choice import Chooser

Priced = tuple[Call, tuple[bool, ...]]  # a call, and which of its operands stay where they are


class Tally:
    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser
        self.counts: Counter[str] = Counter()
        self._removed: defaultdict[str, Counter[Priced]] = defaultdict(Counter)

    def record(self, name: str, removed: Iterable[Priced], added: Iterable[Priced] = ()) -> None:
        self.counts[name] += 1
        self._removed[name].update(removed)
        self._removed[name].subtract(added)

    def fired(self) -> tuple[Fired, ...]:
        """The rewrites that saved the most come first."""
        found = [self._fired(name, self._removed[name]) for name in self.counts]
        return tuple(sorted(found, key=lambda each: (-each.saved_us, each.name)))

    def _fired(self, name: str, calls: Counter[Priced]) -> Fired:
        saved = sum(n * self._chooser.best_us(*priced) for priced, n in calls.items() if n)
        return Fired(name, self.counts[name], calls.total(), saved)
