"""An op's einsum-like sharding rule, and what follows from giving mesh axes to its factors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.mesh.local import Local
from xdsl_ttnn.mesh.model.sharding import (
    Axes,
    Mesh,
    Parts,
    Sharding,
    has_gaps,
    named,
    parts_of,
    tidied,
    within_parts,
)
from xdsl_ttnn.mesh.resharding.reshard import TransferSearch
from xdsl_ttnn.mesh.resharding.window import Window
from xdsl_ttnn.ops.program import Handle
from xdsl_ttnn.ops.shapes import resized

Dims = tuple[tuple[str, ...], ...]  # each dimension's factors, the major one first
Spelling = str | Sequence[str]  # "b h . d": `.` is never split, and `a*b` has two factors

FUSED = "fused"  # the factor of a dimension that consists of parts; `fused#1` is its second part


def part(index: int) -> str:
    return f"{FUSED}#{index}"


class Split(NamedTuple):
    """The mesh axes of each factor that has any, sorted by factor."""

    mesh: Mesh
    factors: tuple[tuple[str, Axes], ...] = ()

    @staticmethod
    def of(mesh: Mesh, factors: Mapping[str, Axes]) -> Split:
        return Split(mesh, tuple(sorted((f, t) for f, a in factors.items() if (t := tidied(a)))))

    def axes(self, factors: Iterable[str]) -> Axes:
        given = dict(self.factors)
        return tuple(axis for factor in factors for axis in given.get(factor, ()))

    def count(self, factor: str) -> int:
        return self.mesh.size(self.axes([factor]))

    def without(self, factors: Iterable[str]) -> Split:
        return Split.of(self.mesh, dict(self.factors) | dict.fromkeys(factors, ()))

    def extended(self, factor: str, axes: Axes) -> Split:
        return Split.of(self.mesh, dict(self.factors) | {factor: self.axes([factor]) + axes})


@dataclass(frozen=True)
class Site:
    """An op as one device runs it. `call` has the global shapes, and the rest local ones."""

    local: Local
    search: TransferSearch
    call: Call
    rule: Rule
    split: Split
    operands: tuple[Handle, ...]
    results: tuple[Tensor, ...]

    def keep(self, **changes: Any) -> tuple[Handle, ...]:
        """The op itself on local tensors."""
        attrs = self.call.attrs.with_fields(**changes)
        return self.local.keep(self.call.kind, attrs, self.operands, self.results)

    def windows(self) -> Handle | None:
        """What each device reads through the rule's window, if that lies on a split dimension."""
        window = self.rule.window
        if window is None or not (axes := self.split.axes([window.factor])) or has_gaps(axes):
            return None
        dims = [tuple(map(_whole_factor, dim)) for dim in self.rule.operands[0]]
        groups = self.split.mesh.groups(axes)
        dim = next(i for i, factors in enumerate(dims) if window.factor in factors)
        majors = dims[dim][: dims[dim].index(window.factor)]
        ranges = math.prod(self.rule.exact[f] // self.split.count(f) for f in majors)
        if ranges == 1:
            return window.fetch(self.local, self.operands, dim, groups)
        x = self.operands[0]  # each of its ranges, such as the rows of an image, has a window
        apart = (math.prod(x.shape[:dim]) * ranges, x.shape[dim] // ranges, *x.shape[dim + 1 :])
        rows = window.fetch(self.local, [self.local.reshape(x, apart)], 1, groups)
        return self.local.reshape(rows, resized(x.shape, dim, ranges * rows.shape[1]))


Emitter = Callable[[Site], Sequence[Handle]]
Epilogue = Callable[[Local, Handle, Sequence[Handle]], Handle]


@dataclass(frozen=True, eq=False)
class Rule:
    """A factor that no result has is reduced, and splitting it leaves terms on the devices."""

    operands: tuple[Dims, ...]
    results: tuple[Dims, ...]
    sizes: Mapping[str, int]  # of the factors that are a whole dimension
    exact: Mapping[str, int] = field(default_factory=dict)  # sizes that a split must divide
    emit: Emitter = Site.keep
    reduction: str = "sum"
    normalized: tuple[str, ...] = ()  # split along these, `emit` exchanges statistics of each row
    # What must wait until the terms are reduced, and the operands from this index on that it takes.
    epilogue: Epilogue | None = None
    late_from: int = 2
    window: Window | None = None
    pads_harmlessly: bool = False  # padding never reaches the terms, so it needs no mask
    parts: Shape = ()  # the sizes of the parts of `FUSED`, in units that cannot be cut
    regrouped: tuple[str, ...] = ()  # exact factors that may be split within parts all the same
    heads: int = 0  # key heads, which are replicated where there are more devices

    @staticmethod
    def of(
        call: Call, operands: Iterable[Spelling], results: Iterable[Spelling], **options: Any
    ) -> Rule:
        """Spellings align with the last dimensions. A dimension of size 1 gets no factor."""
        read, made = (
            [(_dims(s, t.shape), t.shape) for s, t in zip(spellings, tensors, strict=False)]
            for spellings, tensors in ((operands, call.operands), (results, call.results))
        )
        pairs = (pair for dims, shape in read + made for pair in zip(dims, shape, strict=True))
        sizes = {dim[0]: size for dim, size in pairs if len(dim) == 1}
        return Rule(tuple(d for d, _ in read), tuple(d for d, _ in made), sizes, **options)

    @staticmethod
    def whole(call: Call) -> Rule:
        return Rule.of(call, [""] * len(call.operands), [""] * len(call.results))

    @cached_property
    def factors(self) -> tuple[str, ...]:
        return _factors((*self.operands, *self.results))

    @cached_property
    def reduced(self) -> tuple[str, ...]:
        kept = _factors(self.results) if self.results else self.factors
        return tuple(factor for factor in self.factors if factor not in (*kept, *self.normalized))

    @cached_property
    def communicating(self) -> tuple[str, ...]:
        """The factors whose split costs communication."""
        return *self.reduced, *self.normalized, *([self.window.factor] if self.window else [])

    def allows(self, split: Split) -> bool:
        return all(self._takes(split, factor, axes) for factor, axes in split.factors)

    def _takes(self, split: Split, factor: str, axes: Axes) -> bool:
        """A factor takes gaps only if the op treats all of its positions alike."""
        mesh, parts = split.mesh, parts_of(axes)
        counts = tuple(mesh.size([axis]) for axis in named(axes))
        if factor == FUSED and (parts or not self.window):
            return axes in self._by_part(mesh, named(axes))
        if not has_gaps(axes):
            return self.exact.get(factor, 0) % mesh.size(axes) == 0
        if factor in self.regrouped and parts:
            minors = (
                f for d in (*self.operands[0], *self.results[0]) if factor in d for f in d[1:]
            )
            return parts.divide(self.exact[factor], counts) and not split.axes(minors)
        if factor in (*self.exact, *self.communicating):
            return False
        if parts:
            return parts.divide(self.sizes[factor], counts)
        return self.sizes[factor] % mesh.span(axes) == 0 and not isinstance(axes[0], Parts)

    def variants(self, split: Split) -> Iterator[Split]:
        """The split, and the ways in which its axes can split each part of `FUSED` by itself."""
        yield split
        if self.parts and not has_gaps(axes := split.axes([FUSED])):
            rest = split.without([FUSED])
            yield from (rest.extended(FUSED, each) for each in self._by_part(split.mesh, axes))

    def _by_part(self, mesh: Mesh, axes: Axes) -> list[Axes]:
        """Along the last few axes, the smaller parts may be copied and not split."""
        count, largest, found = mesh.size(axes), max(self.parts), []
        for start in range(len(axes), 0, -1):
            copies = tuple(1 if n == largest else mesh.size(axes[start:]) for n in self.parts)
            if all(n * c % count == 0 for n, c in zip(self.parts, copies, strict=True)):
                found.append(within_parts(self.parts, copies, axes))
        return found

    def sharding(self, split: Split, dims: Dims) -> Sharding:
        """What the axes leave of a factor is a gap before the next one in its dimension."""

        def along(dim: tuple[str, ...]) -> Axes:
            if dim and (index := dim[0].partition("#")[2]):
                return split.mesh.part_axes(split.axes([FUSED]), int(index))
            axes: Axes = ()
            for major in dim[:-1]:
                axes += (*split.axes([major]), self.exact[major] // split.count(major))
            return tidied(axes + split.axes(dim[-1:]))

        return Sharding(split.mesh, tuple(map(along, dims)))

    def project(self, dims: Dims, sharding: Sharding) -> tuple[Split, list[Axes]]:
        """The split that a tensor's sharding implies, and the axes that no factor can take."""
        mesh, factors = sharding.mesh, {}
        left: list[Axes] = []
        for dim, axes in zip(dims, sharding.dims, strict=True):
            by_part = dim and dim[0] in self.factors and parts_of(axes)
            if by_part and self.allows(Split(mesh, ((dim[0], axes),))):
                factors[dim[0]] = axes
                continue
            for factor in map(_whole_factor, dim):
                size = self.exact.get(factor, 0)
                free = not size and factor not in (*self.communicating, FUSED)
                usable = axes if free else tuple(takewhile(lambda a: isinstance(a, str), axes))
                taken = max(n for n in range(len(usable) + 1) if size % mesh.size(axes[:n]) == 0)
                factors[factor], axes = axes[:taken], axes[taken:]
                rest = size // mesh.size(factors[factor])
                if rest > 1 and axes and isinstance(gap := axes[0], int) and gap % rest == 0:
                    axes = tidied((gap // rest, *axes[1:]))
                elif rest != 1:
                    break
            left += [named(axes)] if axes else []
        return Split.of(mesh, factors), left

    def terms(self, split: Split, result: int = 0) -> Sharding:
        """A result's sharding before any collective."""
        partial = _in_mesh_order(split.mesh, split.axes(self.reduced))
        dims = self.sharding(split, self.results[result]).dims
        return Sharding(split.mesh, dims, partial, self.reduction if partial else "")

    def row_statistic(self, split: Split, shape: Shape) -> tuple[Shape, Sharding]:
        """The global shape and the terms of one number for each normalized row of the input."""
        dims = self.operands[0]
        sizes = (
            1 if set(d) & set(self.normalized) else n for d, n in zip(dims, shape, strict=True)
        )
        rows = self.sharding(split.without(self.normalized), dims)
        partial = _in_mesh_order(split.mesh, split.axes(self.normalized))
        return tuple(sizes), rows._replace(partial=partial, reduction="sum" if partial else "")


RuleTable = dict[str, Callable[[Any], Rule | None]]  # each takes its op's spec


def numbered(rank: int, never: Iterable[int] = ()) -> list[str]:
    """A factor for each dimension, but for those that cannot be split."""
    fixed = {dim % max(rank, 1) for dim in never}
    return ["." if dim in fixed else f"d{dim}" for dim in range(rank)]


def leading(shape: Shape, factor: str, size: int) -> list[str]:
    """Gives a factor to the first dimension above 1, if it is the major part of that."""
    first = next((dim for dim, each in enumerate(shape) if each > 1), 0)
    fits = size > 1 and math.prod(shape[: first + 1]) % size == 0
    return [factor if fits and dim == first else "." for dim in range(len(shape))]


def _dims(spelling: Spelling, shape: Shape) -> Dims:
    words = ["."] * len(shape) + (spelling.split() if isinstance(spelling, str) else [*spelling])
    pairs = zip(words[len(words) - len(shape) :], shape, strict=True)
    return tuple(() if word == "." or size == 1 else tuple(word.split("*")) for word, size in pairs)


def _factors(tensors: Iterable[Dims]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_whole_factor(f) for dims in tensors for dim in dims for f in dim))


def _whole_factor(factor: str) -> str:
    return factor.partition("#")[0]


def _in_mesh_order(mesh: Mesh, axes: Axes) -> Axes:
    return tuple(axis for axis in mesh.axes if axis in axes)
