"""Names the values of one function: as the input did, and new ones with unused numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby

from xdsl.ir import Block, Operation, SSAValue

from xdsl_ttnn.dialects.provenance import provenance_of


def _group(name: str) -> str:
    """`%4` for `%4#1`."""
    return name.partition("#")[0]


class ValueNames:
    def __init__(self, scope: Operation) -> None:
        self._scope = scope
        self._names: dict[int, str] = {}
        self._visible: dict[str, None] = {}  # ordered, so that a region's names can be dropped
        self._counts = {"": 0, "arg": 0}

    def of(self, values: Sequence[SSAValue]) -> list[str]:
        return [self._names[id(value)] for value in values]

    @contextmanager
    def region(self) -> Iterator[None]:
        outside = len(self._visible)
        yield
        while len(self._visible) > outside:
            self._visible.popitem()

    def define_results(self, op: Operation) -> str:
        """What stands before the op's `=`."""
        names = self._kept(op, len(op.results))
        if names is None:
            name = self._fresh(op.results[0], "")
            count = len(op.results)
            names = [name] if count == 1 else [f"{name}#{index}" for index in range(count)]
        for value, name in zip(op.results, names, strict=True):
            self._define(value, name)
        if len(names) == 1:
            return names[0]
        groups = [(group, len(list(members))) for group, members in groupby(names, _group)]
        return ", ".join(group if size == 1 else f"{group}:{size}" for group, size in groups)

    def define_arguments(self, block: Block) -> list[str]:
        kept = self._kept(block, len(block.args))
        for index, value in enumerate(block.args):
            self._define(value, kept[index] if kept else self._fresh(value, "arg"))
        return self.of(block.args)

    def _define(self, value: SSAValue, name: str) -> None:
        self._names[id(value)] = name
        self._visible[_group(name)] = None

    def _kept(self, owner: Operation | Block, count: int) -> Sequence[str] | None:
        provenance = provenance_of(owner)
        if provenance is None or len(provenance.names) != count:
            return None
        for name in provenance.names:
            if _group(name) in self._visible:
                return None
        return provenance.names

    @cached_property
    def _reserved(self) -> set[str]:
        """The input's names, those further down included."""
        owners: list[Operation | Block] = [*self._scope.walk(), *self._scope.walk_blocks()]
        found = (provenance_of(owner) for owner in owners)
        names = {_group(name) for each in found if each is not None for name in each.names}
        # An input's number stays retired even if its op is gone, as reports may mention it.
        numbers = [int(name[1:]) for name in names if name[1:].isdigit() and len(name) < 18]
        self._counts[""] = max(numbers, default=-1) + 1
        return names

    def _fresh(self, value: SSAValue, stem: str) -> str:
        reserved = self._reserved
        name = f"%{value.name_hint}" if value.name_hint else ""
        while not name or name in reserved or name in self._visible:
            name = f"%{stem}{self._counts[stem]}"
            self._counts[stem] += 1
        return name
